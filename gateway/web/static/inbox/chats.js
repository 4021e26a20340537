import { call, get, watch } from "../api.js";
import { fill, h, keepScrolledToEnd, keyedList } from "../dom.js";
import { moment } from "../formats.js";
import { overview } from "../overview.js";
import { badge, button, composer, empty, field, form, select, submit, toast } from "../parts.js";
import { icon, initial } from "../pictures.js";
import { cardList, propose } from "./card.js";
import { MODES } from "./modes.js";

const MOST_LISTED = 200;

const folded = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

export async function chats(signal) {
  let all = [];
  const list = h("ul.panel.rows");
  const show = keyedList(list, row, () => h("li", empty("chat", "No chats", "A chat is listed once a round has read it.")));
  const filter = () => show(all.filter((chat) => folded(chat.title).includes(folded(search.value.trim()))).slice(0, MOST_LISTED));
  const search = h("input", { type: "search", placeholder: "Find a chat", "aria-label": "Find a chat", oninput: filter });
  await watch("/api/whatsapp/chats", signal, (latest) => {
    all = latest.chats;
    filter();
  });
  return h("div.stack", search, list);
}

function row({ id, title, last, mode }) {
  return h("li.linked", h("a.entry", { href: `#/inbox/chats/${id}` }, initial(title), h("div.grow",
    h("div.row", h("h3.grow.one-line", h("bdi", title)), mode && badge(MODES[mode][0]), h("time", moment(last.seen_at))),
    h("p.muted.one-line", last.text),
  )));
}

export async function oneChat(id, signal) {
  const path = `/api/whatsapp/chats/${id}`;
  const [bubbles, more, cards] = [h("div.bubbles"), h("div.row"), h("div.stack")];
  const log = h("div.log", { tabindex: 0, role: "log", "aria-label": "Messages" }, h("div.column", more, bubbles, cards));
  const [showMessages, showCards] = [keyedList(bubbles, bubble), cardList(cards, () => refreshCards())];
  const messages = new Map();
  let chat;

  function take(page, isEarliest) {
    for (const message of page.messages) messages.set(message.id, message);
    showMessages([...messages.values()].sort((one, other) => one.id - other.id));
    if (isEarliest) fill(more, page.before && button("Earlier messages", async () => take(await get(`${path}?before=${page.before}`), true)));
  }

  const [refreshCards] = await Promise.all([
    watch("/api/whatsapp/cards", signal, (all) =>
      keepScrolledToEnd(log, () => showCards(all.cards.filter((card) => card.chat.id === id)))),
    watch(path, signal, (page) => {
      keepScrolledToEnd(log, () => take(page, !chat));
      chat = page;
    }),
  ]);
  const draft = async (text) => {
    await propose(id, text);
    await refreshCards();
    log.scrollTop = log.scrollHeight;
  };
  const back = h("a.button.square.quiet", { href: "#/inbox/chats", "aria-label": "All chats" }, icon("back"));
  return h("div.thread",
    h("header.thread-head", back, initial(chat.title), h("h1.one-line.grow", h("bdi", chat.title)), handling(path, chat)),
    log,
    h("div.column.foot", composer("Write an answer", draft, "Review before sending")),
  );
}

function bubble({ author, text, quoted, time, seen_at }) {
  const by = { owner: "You · ", deskhand: `${overview.name} · ` }[author] ?? "";
  return h(author === "contact" ? "div.bubble" : "div.bubble.own",
    quoted && h("blockquote", quoted),
    h("p", { dir: "auto" }, text),
    h("small", { title: `Read ${moment(seen_at)}` }, by + (time ?? moment(seen_at))),
  );
}

function handling(path, chat) {
  const names = Object.entries(MODES).map(([id, [name]]) => [id, name]);
  const mode = select({ "": "Same as all chats", ...Object.fromEntries(names) }, chat.mode);
  const note = h("textarea", { rows: 3, maxlength: 1000, value: chat.note });
  const save = async () => {
    await call("PATCH", path, { mode: mode.value || null, note: note.value.trim() });
    dialog.close();
    toast("Saved");
  };
  const dialog = h("dialog", { "aria-label": "Mode and note" }, form(save,
    h("h2", "How to handle ", h("bdi", chat.title)),
    field("Mode", mode, "Chats with the same name share it."),
    field("Note", note, "The assistant reads it before it answers here, and may repeat it. Keep secrets out."),
    h("div.row", submit("Save"), button("Cancel", () => dialog.close(), "quiet")),
  ));
  return [button("Mode and note", () => dialog.showModal()), dialog];
}

// One chat beside the list: its messages, its cards and a box to write in.

import { call, get, watch } from "../api.js";
import { fill, h, keepScrolledToEnd, keyedList } from "../dom.js";
import { fullDate, timeOfDay } from "../formats.js";
import { t } from "../language.js";
import { overview } from "../overview.js";
import { button, composer, field, form, select, submit } from "../parts.js";
import { icon, initial } from "../pictures.js";
import { kept, setTyped, typed } from "../typing.js";
import { cardList, propose, strandedEdits } from "./card.js";
import { openChatSettings } from "./modes.js";

function heading(tab, title, subtitle, ...tools) {
  const back = h("a.button.square.quiet", { href: `#/inbox/${tab}`, "aria-label": t("Back to the list") }, icon("back"));
  return h("header.thread-head", back, initial(title), h("div.grow", h("h2.one-line", h("bdi", title)), subtitle && h("small.one-line", subtitle)), tools);
}

/** `waiting` has the inbox's `items`, `refresh`, and a "changed" event. */
export async function conversation(id, tab, waiting, signal) {
  const path = `/api/whatsapp/chats/${id}`;
  const [bubbles, more, cards, stranded] = [h("div.bubbles"), h("div.row"), h("div.stack"), h("div.stack")];
  const log = h("div.log", { tabindex: 0, role: "log", "aria-label": t("Messages") }, h("div.column", more, bubbles, cards, stranded));
  const [showMessages, showCards] = [keyedList(bubbles, bubble), cardList(cards, waiting.refresh)];
  const messages = new Map();
  const own = () => waiting.items.filter((item) => item.chat.id === id);
  let chat;

  function take(page, isEarliest) {
    // By position, because a message that is edited gets a new id.
    for (const message of page.messages) messages.set(message.position, message);
    showMessages(withDates([...messages.values()].sort((one, other) => one.position - other.position)));
    if (isEarliest) fill(more, page.before && button(t("Earlier messages"), async () => take(await get(`${path}?before=${page.before}`), true)));
  }

  const showStranded = keyedList(stranded, (key) => {
    const finish = () => {
      setTyped(key, null);
      showWaiting();
    };
    return h("div.card",
      h("p.status", t("You typed this for a card that has closed. It was not sent.")),
      h("p.literal", { dir: "auto" }, typed(key)),
      h("div.row", button(t("Use this answer"), () => write(typed(key)).then(finish)), button(t("Discard"), finish, "quiet")));
  });

  /** A card that was sent adds nothing to its bubble, unless it still has a button. */
  const isOnlyABubble = ({ card, entry }) =>
    !entry && card?.actions.length === 0 &&
    [...messages.values()].some(({ author, text, seen_at }) => author === "deskhand" && text === card.proposal && seen_at >= card.raised_at);

  function showWaiting() {
    keepScrolledToEnd(log, () => {
      showCards(own().filter((item) => !isOnlyABubble(item)).sort((one, other) => one.isOpen - other.isOpen));
      showStranded(strandedEdits(id, waiting.items));
    });
  }

  async function write(text) {
    // A chat has one open card, so a second message joins the first instead of replacing it.
    await waiting.refresh();
    const first = own().find(({ card }) => card?.owners_words && !card.written_by && card.actions.includes("edit"));
    await propose(id, first ? `${first.card.proposal}\n${text}` : text);
    await waiting.refresh().catch(() => {});
    log.scrollTop = log.scrollHeight;
  }

  await watch(path, signal, (page) => {
    keepScrolledToEnd(log, () => take(page, !chat));
    chat = page;
    showWaiting();
  });
  if (!messages.size && !own().length) return firstMessage(chat.title, chat.phone, tab, signal);
  waiting.addEventListener("changed", showWaiting, { signal });
  const number = chat.number && !chat.title.replace(/\D/g, "").includes(chat.number) && `+${chat.number}`;
  const node = h("section.thread",
    heading(tab, chat.title, number, button(t("Mode and note"), () => openChatSettings(path, node))),
    log,
    h("div.column.foot", composer(t("Write an answer"), write, t("Review before sending"), `chat:${id}`)),
  );
  return node;
}

/** WhatsApp shows only a time on a bubble. For a message from before the day it was read, the day is unknown. */
function withDates(messages) {
  let shown;
  return messages.flatMap((message) => {
    const date = fullDate(message.written_at ?? message.seen_at);
    const label = message.earlier_day && !message.written_at ? t("Before {date}", { date }) : date;
    return label === shown ? [message] : [{ date: (shown = label), above: message.position }, message];
  });
}

function bubble({ date, words_by, staff, text, quoted, time, written_at, seen_at }) {
  if (date) return h("p.date", date);
  const { name } = overview;
  const approved = staff ? t("{name}, approved by {staff}", { name, staff }) : t("{name}, approved by you", { name });
  const by = { owner: staff ?? t("You"), deskhand: name, approved }[words_by];
  return h(words_by === "contact" ? "div.bubble" : "div.bubble.own",
    quoted && h("blockquote", quoted),
    h("p", { dir: "auto" }, text),
    h("small", by && `${by} · `, time ?? timeOfDay(written_at ?? seen_at)),
  );
}

/** For a number, or a chat that no round has read. There is no card to review, so the button names the recipient. */
export async function firstMessage(title, phone, tab, signal) {
  const to = await get(`/console/recipient?${new URLSearchParams({ to: title, phone: phone ?? "" })}`);
  const key = `first:${to.address}`;
  const from = select(Object.fromEntries(to.phones.map((name) => [name, name])), to.phones[0]);
  const box = kept(key, h("textarea", { rows: 4, required: true, dir: "auto" }));
  const sent = h("div.bubbles");
  const send = async () => {
    // The answer to a request may be lost. With the same id, pressing again sends nothing twice.
    if (typed(`${key}:id`) === null) setTyped(`${key}:id`, crypto.getRandomValues(new Uint32Array(4)).join("-"));
    const text = box.value;
    const { id } = await call("POST", "/console/sends", { to: to.address, phone: from.value, text, id: typed(`${key}:id`) });
    setTyped(`${key}:id`, null);
    if (box.value === text) box.value = "";
    setTyped(key, box.value || null);
    const status = h("small");
    sent.append(h("div.bubble.own", h("p", { dir: "auto" }, text), status));
    await watch(`/console/sends/${id}`, signal, (now) => fill(status, now.status));
  };
  return h("section.thread", heading(tab, to.title), h("div.log", h("div.column", sent, form(send,
    to.phones.length > 1 && field(t("From"), from),
    field(t("Message"), box),
    h("div.row", submit(t("Send to {name}", { name: to.title }))),
  ))));
}

import { call } from "/static/api.js";
import { fill, h, keepScrolledToEnd, keyedList } from "/static/dom.js";
import { badge, button, composer } from "/static/parts.js";

const NEWCOMER = "Alex Rivera";
const SUGGESTIONS = ["Where are you?", "Do you deliver?"];

let chosen = NEWCOMER;

export function whatsapp(refresh) {
  let latest;
  const [activity, bubbles, people] = [h("span"), h("div.bubbles"), h("div.people", { role: "group", "aria-label": "Write as" })];
  const log = h("div.log", { tabindex: 0, role: "log", "aria-label": "WhatsApp messages" }, bubbles);

  async function write(text) {
    await call("POST", "/demo/whatsapp", { chat: chosen, text });
    await refresh();
  }

  function choose(title) {
    chosen = title;
    show(latest);
    log.scrollTop = log.scrollHeight;
    box.firstChild.focus();
  }

  const showPeople = keyedList(people, ([title, unread, isChosen]) =>
    h("button", { type: "button", "aria-pressed": String(isChosen), onclick: () => choose(title) }, title, unread && h("span.count", String(unread))));
  const showMessages = keyedList(
    bubbles,
    ([, , { direction, text }]) => h(direction === "in" ? "p.bubble" : "p.bubble.own", { dir: "auto" }, text),
    () => h("div.empty", h("p", "You are a new customer. Ask the bakery something."), h("div.row", SUGGESTIONS.map((text) => button(text, () => write(text))))),
  );

  function show(state) {
    latest = state;
    const chats = new Map(state.chats.map((chat) => [chat.title, chat]));
    const titles = new Set([NEWCOMER, ...[...chats.keys()].sort((one, other) => other.localeCompare(one))]);
    showPeople([...titles].map((title) => [title, chats.get(title)?.unread, title === chosen]));
    keepScrolledToEnd(log, () => showMessages(chats.get(chosen)?.messages.map((message, place) => [chosen, place, message]) ?? []));
    fill(activity, state.in_whatsapp ? badge("Deskhand is tapping", "live") : badge("Idle"));
    box.firstChild.placeholder = `Write as ${chosen}`;
  }

  const box = composer("Write as a customer", write);
  const head = h("header.row.spread", h("h2", "The bakery’s WhatsApp"), activity);
  return { show, node: h("section.panel.device", { "aria-label": "WhatsApp" }, head, people, log, box) };
}

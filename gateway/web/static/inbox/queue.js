// Messages that have not gone yet: those for later, those that are held, and those that wait for the phone.

import { call, watch } from "../api.js";
import { h, keyedList } from "../dom.js";
import { t } from "../language.js";
import { button, empty } from "../parts.js";
import { initial } from "../pictures.js";

export async function queue(signal, waiting) {
  const list = h("div.stack");
  const refreshAll = () => Promise.all([refresh(), waiting.refresh()]);
  const draw = ({ title, ...message }) => unsent({ ...message, chat: { title } }, refreshAll);
  const show = keyedList(list, draw, () => empty("check", t("Nothing is waiting to be sent."), t("Messages for later appear here.")));
  const refresh = await watch("/api/whatsapp/queue", signal, (latest) => show(latest.queue));
  return list;
}

export function unsent({ id, chat, text, status, is_held }, refresh) {
  const press = (action) => () => call("POST", `/api/whatsapp/queue/${id}/${action}`).finally(refresh);
  const name = h("bdi", chat.title);
  return h(`article.card.${is_held ? "open" : "approved"}`, { tabindex: -1, "aria-label": chat.title },
    h("header.row", initial(chat.title), h("h2.one-line", chat.id ? h("a", { href: `#/inbox/waiting/${chat.id}` }, name) : name)),
    h("div.proposal", h("h3", t("Your message:")), h("p.literal", { dir: "auto" }, text)),
    h("p.status", is_held ? t("Held for you: it was late, or the chat has new messages.") : status),
    h("div.row", is_held && button(t("Send"), press("send"), "primary"), button(t("Withdraw"), press("withdraw"))),
  );
}

// The list of chats, and the search.

import { get, watch } from "../api.js";
import { h, keyedList } from "../dom.js";
import { moment } from "../formats.js";
import { t } from "../language.js";
import { badge, empty, toast } from "../parts.js";
import { initial } from "../pictures.js";
import { MODES } from "./modes.js";

const MAX_LISTED = 200;
const TYPING_MS = 200;
const WHOLE_NUMBER = /^(\+|00)[\d ().-]{7,}$/;

export async function chats(signal) {
  const list = h("ul.panel.rows");
  const show = keyedList(list, row, () => h("li", empty("chat", t("No chats"), t("A chat is listed once a round has read it."))));
  await watch("/api/whatsapp/chats", signal, (all) => show(all.chats.slice(0, MAX_LISTED)));
  return list;
}

/** The search box, and the list that it fills. The list is hidden while the box is empty. */
export function search() {
  const list = h("ul.panel.rows.found", { hidden: true });
  const show = keyedList(list, row, () => h("li", empty("chat", t("Nothing found"), t("To write to a new number, type it with + and its country code."))));
  const box = h("input", { type: "search", maxlength: 200, placeholder: t("Name, number or words"), "aria-label": t("Search") });
  let timer;
  async function look() {
    const wanted = box.value.trim();
    const found = wanted ? await get(`/api/whatsapp/chats?q=${encodeURIComponent(wanted)}`) : { chats: [], only_named: [] };
    if (wanted !== box.value.trim()) return;
    const number = WHOLE_NUMBER.test(wanted) ? [{ title: wanted }] : [];
    show([...[...found.chats, ...found.only_named].slice(0, MAX_LISTED), ...number]);
    list.hidden = !wanted;
  }
  box.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(() => look().catch((error) => toast(error.message, "bad")), TYPING_MS);
  });
  return [box, list];
}

function row({ id, title, phone = "", last, mode }) {
  const address = last ? id : `new/${encodeURIComponent(title)}/${encodeURIComponent(phone)}`;
  return h("li.linked", { "data-chat": id }, h("a.entry", { href: `#/inbox/chats/${address}` }, initial(title), h("div.grow",
    h("div.row", h("h3.grow.one-line", h("bdi", title)), mode && badge(MODES[mode][0]), last && h("time", moment(last.seen_at))),
    h("p.muted.one-line", last ? last.text : t("Write a message")),
  )));
}

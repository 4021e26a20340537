import { watch } from "../api.js";
import { h } from "../dom.js";
import { empty } from "../parts.js";
import { cardList } from "./card.js";

export async function waiting(signal) {
  const list = h("div.stack.roomy");
  const nobody = () => empty("check", "Nothing to decide", "Cards appear here and on Telegram. What was only passed on, such as a voice note, is under Rounds.");
  const show = cardList(list, () => refresh(), nobody);
  const refresh = await watch("/api/whatsapp/cards", signal, ({ cards }) => show(cards));
  return list;
}

import { watch } from "../api.js";
import { h } from "../dom.js";
import { empty } from "../parts.js";
import { cardList } from "./card.js";

export async function waiting(signal) {
  const list = h("div.stack.roomy");
  const nobody = () => empty("check", "Nobody is waiting", "When a message needs your decision, it appears here and on Telegram.");
  const show = cardList(list, () => refresh(), nobody);
  const refresh = await watch("/api/whatsapp/cards", signal, ({ cards }) => show(cards));
  return list;
}

import { call, download, watch } from "../api.js";
import { h, keyedList } from "../dom.js";
import { moment } from "../formats.js";
import { chatLink } from "../inbox/card.js";
import { t } from "../language.js";
import { badge, button, empty, toast } from "../parts.js";

const STATES = { accepted: [t("To be made"), "warn"], ready: [t("Ready"), "good"], cancelled: [t("Cancelled")] };

export async function orders(signal) {
  const list = h("ul.panel.rows");
  const show = keyedList(list, (each) => order(each, () => refresh()),
    () => h("li", empty("shop", t("No orders yet"), t("An order is listed once you have accepted it in the inbox."))));
  const refresh = await watch("/console/orders", signal, (all) => show(all.orders));
  return [list, h("div.row", button(t("Export as CSV"), saveAll))];
}

async function saveAll() {
  const href = URL.createObjectURL(await download("/console/orders.csv"));
  h("a", { href, download: "orders.csv" }).click();
  URL.revokeObjectURL(href);
}

function order({ id, chat, state, accepted_at, items_text, details, total }, refresh) {
  const title = t("Order #{number}", { number: id });
  const close = async (state, question) => {
    // The list moves when an order closes, so a second click could reach another order.
    if (!confirm(question)) return;
    toast((await call("POST", `/console/orders/${id}/${state}`)).remark);
    await refresh();
  };
  const values = { number: id, name: chat.title };
  return h("li.stack", { "aria-label": title },
    h("div.row", h("h3", `${title} · `, chatLink(chat, "chats")), badge(...(STATES[state] ?? [state])), h("time", moment(accepted_at))),
    h("div", h("p", h("bdi", items_text), " · ", h("strong", total)), details && h("p.muted.literal", { dir: "auto" }, details)),
    state === "accepted" && h("div.row",
      button(t("Ready: tell them"), () => close("ready", t("Tell {name} that order #{number} is ready?", values)), "primary"),
      button(t("Cancel the order"), () => close("cancelled", t("Cancel order #{number}? {name} is not told.", values)), "quiet")),
  );
}

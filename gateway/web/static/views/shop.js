import { t } from "../language.js";
import { page, tabs } from "../parts.js";
import { bookings } from "../shop/bookings.js";
import { facts } from "../shop/facts.js";
import { files } from "../shop/files.js";
import { hours } from "../shop/hours.js";
import { orders } from "../shop/orders.js";

const TABS = { files: t("Files"), facts: t("Facts"), orders: t("Orders"), bookings: t("Bookings"), hours: t("Hours") };

export const shop = {
  id: "shop",
  title: t("Shop"),
  icon: "shop",
  async draw([named, ...rest], signal) {
    const tab = Object.hasOwn(TABS, named) ? named : "files";
    const content = await { files, facts, orders, bookings, hours }[tab](signal, ...rest);
    return page(t("Shop"), t("What customers may be told, order and book."), null, tabs(t("Shop"), "shop", TABS, tab), content);
  },
};

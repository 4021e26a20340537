// One day's bookings. Times are the shop's, as Deskhand writes them, whatever this browser's time zone.

import { call, get, watch } from "../api.js";
import { fill, h, keyedList } from "../dom.js";
import { day as dayName } from "../formats.js";
import { t } from "../language.js";
import { badge, button, empty, field, form, iconButton, select, submit, tick, toast } from "../parts.js";
import { keptTogether, typed } from "../typing.js";

export const ofPhone = (path, phone = "", more = {}) => `/console/${path}?${new URLSearchParams({ phone, ...more })}`;

export const phoneMenu = (phones, phone, tab) => phones.length > 1 && h("div.row",
  select(Object.fromEntries(phones.map((name) => [name, name])), phone ?? phones[0], {
    "aria-label": t("Phone"),
    onchange: ({ target }) => (location.hash = `#/shop/${tab}/${encodeURIComponent(target.value)}`),
  }));

export const daysAfter = (day, count) => new Date(Date.parse(day) + count * 86_400_000).toISOString().slice(0, 10);

export async function bookings(signal, phone) {
  const [list, next] = [h("ul.panel.rows"), h("div.row")];
  const showDay = (value) => {
    day.value = value;
    return refresh();
  };
  const day = h("input.day", { type: "date", "aria-label": t("Day"), onchange: () => day.value && refresh().catch((error) => toast(error.message, "bad")) });
  const change = async (method, path, body, tell = false) => {
    const { start, told } = await call(method, ofPhone(path, phone, { tell }), body);
    await showDay(start.slice(0, 10));
    return told;
  };
  const show = keyedList(list, (each) => booking(each, change), () => h("li.muted", t("No bookings on this day.")));
  let diary;
  const refresh = await watch(() => get(ofPhone("bookings", phone, { day: day.value })), signal, (latest) => {
    diary = latest;
    day.value ||= diary.day;
    show(diary.bookings);
    fill(next, diary.next_day && button(t("Next booking: {day}", { day: dayName(diary.next_day) }), () => showDay(diary.next_day)));
  });
  const services = Object.keys(diary.setup.services);
  return [
    phoneMenu(diary.phones, phone, "bookings"),
    h("div.row",
      iconButton("back", t("The day before"), () => showDay(daysAfter(diary.day, -1)), "plain"), day,
      iconButton("next", t("The day after"), () => showDay(daysAfter(diary.day, 1)), "plain")),
    list,
    next,
    services.length ? newBooking(services, change) : empty("work", t("Nothing can be booked yet"), t("Add your hours and a service under Hours.")),
  ];
}

function timeBoxes(value) {
  const [start, anyway] = [h("input", { type: "datetime-local", required: true, value }), h("input", { type: "checkbox" })];
  return [field(t("Start"), start), tick(t("Even if it is closed or busy then"), anyway), () => ({ start: start.value, anyway: anyway.checked })];
}

function newBooking(services, change) {
  const service = select(Object.fromEntries(services.map((name) => [name, name])), services[0]);
  const name = h("input", { maxlength: 60 });
  const [start, anyway, time] = timeBoxes();
  const typing = keptTogether("booking", { name, start: start.querySelector("input") });
  const add = async () => {
    await change("POST", "bookings", { service: service.value, name: name.value, ...time() });
    typing.reset();
  };
  return h("section.panel.padded", { "aria-label": t("Add a booking") }, form(add,
    h("h2", t("Add a booking")), h("div.thirds", field(t("Name"), name), field(t("Service"), service), start), anyway, h("div.row", submit(t("Add")))));
}

function booking({ id, start, end, service, name, state, chat }, change) {
  const moving = h("div.stack");
  const tell = h("input", { type: "checkbox", checked: true });
  const apply = async (method, body) => {
    const told = await change(method, `bookings/${id}`, body, tell.checked);
    toast(told ? t("I am telling the customer.") : chat ? t("Saved. The customer has not been told.") : t("Saved"));
  };
  const move = () => {
    const [box, anyway, time] = timeBoxes(start.slice(0, 16));
    const typing = keptTogether(`move:${id}`, { start: box.querySelector("input") });
    const close = () => {
      typing.reset();
      fill(moving);
    };
    fill(moving, form(() => apply("PATCH", time()).then(close), box, anyway, h("div.row", submit(t("Save")), button(t("Cancel"), close, "quiet"))));
  };
  if (![null, start.slice(0, 16)].includes(typed(`move:${id}:start`))) move();
  const cancel = () => confirm(t("Cancel this booking?")) && apply("DELETE");
  const who = chat ? h("a", { href: `#/inbox/chats/${chat}` }, h("bdi", name || t("Chat"))) : h("bdi", name);
  return h("li.stack",
    h("div.row",
      h("div.grow", h("h3", `${start.slice(11, 16)}–${end.slice(11, 16)} `, who), h("p.muted", service)),
      state === "held" ? badge(t("Asked you"), "warn") : [button(t("Move"), move), button(t("Cancel booking"), cancel, "quiet")]),
    Boolean(chat) && state !== "held" && tick(t("Tell the customer if I move or cancel it"), tell),
    moving);
}

// When and what customers may book.

import { call, watch } from "../api.js";
import { fill, h, keyedList } from "../dom.js";
import { locale, t } from "../language.js";
import { button, field, form, guarded, submit, tick, toast } from "../parts.js";
import { kept, keptTogether, setTyped, typed } from "../typing.js";
import { daysAfter, ofPhone, phoneMenu } from "./bookings.js";

const DATE = new Intl.DateTimeFormat(locale, { dateStyle: "medium", timeZone: "UTC" });

export async function hours(signal, phone) {
  const outside = h("div.stack");
  let diary = { setup: {} };
  const send = async (method, path, body) => {
    const { outside_hours = [] } = await call(method, ofPhone(path, phone), body);
    fill(outside, outside_hours.map((booking) => h("p.notice.warn", t("Now outside the hours, and still booked: {booking}", { booking }))));
    outside.firstChild?.scrollIntoView({ block: "nearest" });
    await refresh();
    toast(t("Saved"));
  };
  const change = (body) => send("PATCH", "bookings/setup", body);
  const parts = [week(change, phone, () => diary.setup), services(change), closedDays(change), calendars(send)];
  const refresh = await watch(ofPhone("bookings", phone), signal, (latest) => {
    diary = latest;
    for (const { show } of parts) show(diary);
  });
  return [phoneMenu(diary.phones, phone, "hours"), outside, parts.map(({ node }) => node)];
}

/** It saves only the boxes that were edited. */
function week(change, phone, setup) {
  const stored = { hours: () => setup().hours, notice: () => String(setup().notice_minutes), ahead: () => String(setup().days_ahead) };
  const key = (name) => `hours:${phone ?? ""}:${name}`;
  const box = (name, attributes) => kept(key(name), h("input", { required: true, ...attributes }), stored[name]);
  const boxes = { hours: box("hours", { placeholder: "mon-fri 09:00-13:00 15:00-19:00, sat 09:00-13:00" }), notice: box("notice", { type: "number" }), ahead: box("ahead", { type: "number" }) };
  const reminders = h("input", { type: "checkbox" });
  const remind = guarded(change);
  reminders.addEventListener("change", () => {
    const wanted = reminders.checked;
    reminders.checked = setup().reminders;
    remind({ reminders: wanted });
  });
  function show() {
    for (const [name, each] of Object.entries(boxes)) if (typed(key(name)) === null) each.value = stored[name]();
    reminders.checked = setup().reminders;
  }
  async function save() {
    const edited = Object.keys(boxes).filter((name) => typed(key(name)) !== null);
    await change(Object.fromEntries(edited.map((name) => [name, boxes[name].value])));
    for (const name of edited) setTyped(key(name), null);
    show();
  }
  const node = h("div.panel.padded", form(save,
    field(t("Opening hours"), boxes.hours),
    h("div.halves", field(t("Least notice, in minutes"), boxes.notice), field(t("Days ahead that can be booked"), boxes.ahead)),
    h("div.row.spread", submit(t("Save")), tick(t("Remind customers the day before"), reminders))));
  return { node, show };
}

/** A list with a form to add to it. `rows` gives {text, detail, id} for each, and `remove` takes that id.
 * `typing` keeps the form's text. */
function listPanel(title, rows, add, remove, fields, typing) {
  const list = h("ul.stack");
  const show = keyedList(list, ({ text, detail, id }) =>
    h("li.row", h("p.grow", h("bdi", text), " ", h("small", detail)), button(t("Remove"), () => remove(id), "quiet")));
  const adding = h("form.inline", { onsubmit: guarded(() => add().then(() => adding.reset()).then(typing.reset)) }, fields, h("button", t("Add")));
  return { node: h("section.panel.padded.stack", { "aria-label": title }, h("h2", title), list, adding), show: (diary) => show(rows(diary)) };
}

function services(change) {
  const [name, minutes] = [h("input", { required: true, maxlength: 60 }), h("input", { type: "number", required: true })];
  return listPanel(t("Services"),
    ({ setup }) => Object.entries(setup.services).map(([text, length]) => ({ text, detail: `${length} min`, id: text })),
    () => change({ service: { name: name.value, minutes: minutes.valueAsNumber } }),
    (remove) => change({ remove }),
    [field(t("Name"), name), field(t("Minutes"), minutes)],
    keptTogether("service", { name, minutes }));
}

function closedDays(change) {
  const [first, last] = [h("input", { type: "date", required: true }), h("input", { type: "date" })];
  const rows = ({ setup, today }) => {
    const spans = [];
    for (const day of setup.closed.filter((each) => each >= today)) {
      if (spans.at(-1)?.[1] === daysAfter(day, -1)) spans.at(-1)[1] = day;
      else spans.push([day, day]);
    }
    return spans.map((id) => ({ id, text: DATE.formatRange(...id.map(Date.parse)) }));
  };
  return listPanel(t("Closed days"), rows,
    () => change({ close: [first.value, last.value] }),
    (reopen) => change({ reopen }),
    [field(t("First day"), first), field(t("Last day"), last)],
    keptTogether("closed", { first, last }));
}

function calendars(send) {
  const off = { autocomplete: "off" };
  const boxes = { address: h("input", { required: true, ...off }), user: h("input", off), password: h("input", { type: "password", autocomplete: "new-password" }), name: h("input", off) };
  return listPanel(t("Calendars that block time"),
    (diary) => diary.calendars.map(({ id, label, status }) => ({ id, text: label, detail: status !== "ok" && status })),
    () => send("POST", "calendars", Object.fromEntries(Object.entries(boxes).map(([name, box]) => [name, box.value]))),
    (id) => confirm(t("Stop using this calendar?")) && send("DELETE", `calendars/${id}`),
    [field(t("Address"), boxes.address), field(t("CalDAV user"), boxes.user), field(t("Password"), boxes.password), field(t("Calendar"), boxes.name)],
    // The address and the password are secrets, so the browser does not keep them.
    keptTogether("calendar", { user: boxes.user, name: boxes.name }));
}

// The pieces that views are made of.

import { fill, h } from "./dom.js";
import { t } from "./language.js";
import { icon } from "./pictures.js";
import { kept, setTyped } from "./typing.js";

export const toasts = h("div.toasts", { role: "status" });

export function toast(text, tone = "plain") {
  const node = h(`p.toast.${tone}`, text);
  fill(toasts, node);
  setTimeout(() => node.remove(), tone === "bad" ? 9000 : 3000);
}

/** Wrap a listener, so that it never runs twice at once and its error is shown. */
export function guarded(work) {
  let isBusy = false;
  return async (event) => {
    if (event?.type === "submit") event.preventDefault();
    if (isBusy) return;
    isBusy = true;
    try {
      await work(event);
    } catch (error) {
      toast(error.message, "bad");
    } finally {
      isBusy = false;
    }
  };
}

export function button(label, work, look = "plain") {
  return h(`button.${look}`, { type: "button", onclick: guarded(work) }, label);
}

export function iconButton(name, label, work, look = "quiet") {
  return h(`button.square.${look}`, { type: "button", "aria-label": label, title: label, onclick: guarded(work) }, icon(name));
}

export const badge = (text, tone = "plain") => h(`span.badge.${tone}`, text);
export const submit = (label) => h("button.primary", { type: "submit" }, label);
export const form = (work, ...children) => h("form.fields", { onsubmit: guarded(work) }, children);

export function page(title, lead, tools, ...content) {
  return h("div.page", h("header.page-head", h("div", h("h1", title), h("p.lead", lead)), tools), content);
}

export function empty(picture, title, text) {
  return h("div.empty", h("span.picture", icon(picture)), h("h2", title), h("p", text));
}

export function bar(share) {
  const node = h("span.bar");
  node.style.setProperty("--share", share || 0);
  return node;
}

export function tabs(label, base, names, current) {
  const link = ([id, name]) => h("a", { href: `#/${base}/${id}`, "aria-current": id === current && "page" }, name);
  return h("nav.tabs", { "aria-label": label }, Object.entries(names).map(link));
}

let hints = 0;

export function field(label, control, hint) {
  const id = `hint-${++hints}`;
  if (hint) control.setAttribute("aria-describedby", id);
  return h("div.field", h("label", h("span", label), control), hint && h("small", { id }, hint));
}

export function select(options, value, attributes = {}) {
  return h("select", { ...attributes, value }, Object.entries(options).map(([id, name]) => h("option", { value: id }, name)));
}

export const tick = (label, box) => h("label.tick", box, label);

/** A message box. Enter sends, except on a touch screen, whose keyboard has no other way to start a line.
 * With a `key`, its text is kept until it is sent. */
export function composer(label, send, sendLabel = t("Send"), key = null) {
  const box = h("textarea", { rows: 1, placeholder: label, "aria-label": label, dir: "auto" });
  if (key) kept(key, box);
  const go = h("button.square.primary", { type: "submit", "aria-label": sendLabel, title: sendLabel }, icon("up"));
  const node = h("form.composer", box, go);
  node.addEventListener("submit", guarded(async () => {
    const text = box.value.trim();
    if (!text || (await send(text)) === false) return;
    // They may have gone on typing meanwhile.
    if (box.value.trim().startsWith(text)) box.value = box.value.trimStart().slice(text.length).trimStart();
    if (key) setTyped(key, box.value || null);
  }));
  box.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || matchMedia("(pointer: coarse)").matches) return;
    event.preventDefault();
    node.requestSubmit();
  });
  return node;
}

import { h, svg } from "./dom.js";

const ICONS = {
  inbox: "M3 13l3-8h12l3 8v6H3zM3 13h5l1.5 2.5h5L16 13h5",
  chat: "M4 5h16v11h-9l-4.5 4v-4H4z",
  shop: "M5 8h14l1 12H4zM9 11V7a3 3 0 016 0v4",
  work: "M12 3a9 9 0 100 18 9 9 0 000-18zM12 7v5l3.5 2",
  usage: "M5 20v-8M12 20V4M19 20V9",
  health: "M3 12h4l3-7 4 14 3-7h4",
  settings: "M4 7h9M17 7h3M4 17h3M11 17h9M15 5a2 2 0 100 4 2 2 0 000-4zM9 15a2 2 0 100 4 2 2 0 000-4z",
  phone: "M7 3h10v18H7zM11 18h2",
  check: "M5 12.5l4.5 4.5L19 7.5",
  up: "M12 19V5M6 11l6-6 6 6",
  down: "M12 5v14M6 13l6 6 6-6",
  back: "M15 5l-7 7 7 7",
  next: "M9 5l7 7-7 7",
  close: "M6 6l12 12M18 6L6 18",
  plus: "M12 5v14M5 12h14",
  stop: "M6 6h12v12H6z",
  out: "M10 4H5v16h5M15 8l4 4-4 4M19 12H9",
  bin: "M4 7h16M10 4h4M6.5 7l1 13h9l1-13",
};

// icons/ has each as the installed app's icon.
export const AVATARS = {
  pebble: ["#5bb8a0", "M24 6c12 0 20 8 20 20 0 10-8 16-20 16S4 37 4 26C4 15 11 6 24 6z"],
  sprout: ["#9cc45c", "M24 12c0-5 3-8 9-9 0 4-2 7-5 9 8 1 14 7 14 16 0 10-8 15-18 15S6 38 6 28s8-16 18-16z"],
  ember: ["#f0935c", "M26 3c1 8 15 12 15 25 0 10-7 16-17 16S7 38 7 28c0-6 3-10 6-13 1 2 2 3 3 3 0-7 4-12 10-15z"],
  tide: ["#6db0ee", "M24 3c7 8 17 15 17 25 0 9-7 16-17 16S7 37 7 28C7 18 17 11 24 3z"],
  plum: ["#bd92e4", "M16 7h16c7 0 11 4 11 11v13c0 7-4 11-11 11H16C9 42 5 38 5 31V18C5 11 9 7 16 7z"],
  moon: ["#ecc558", "M24 5a19 19 0 100 38 19 19 0 000-38z"],
};

export function icon(name) {
  return svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": true }, svg("path", { d: ICONS[name] }));
}

export function avatar(name) {
  const [fill, d] = AVATARS[name];
  const eyes = svg("path", { class: "eyes", d: "M18 24v4M30 24v4" });
  return svg("svg", { class: "avatar", viewBox: "0 0 48 48", "aria-hidden": true }, svg("path", { fill, d }), eyes);
}

/** A contact's first letter, in a colour that stays theirs. */
export function initial(name) {
  const node = h("span.initial", { "aria-hidden": "true" }, name.match(/\p{L}/u)?.[0].toUpperCase() ?? "#");
  node.style.setProperty("--hue", [...name].reduce((hue, letter) => (hue * 31 + letter.codePointAt(0)) % 360, 0));
  return node;
}

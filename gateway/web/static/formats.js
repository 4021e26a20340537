import { locale } from "./language.js";

const DAY = new Intl.DateTimeFormat(locale, { month: "short", day: "numeric" });
const TIME = new Intl.DateTimeFormat(locale, { timeStyle: "short" });
const COMPACT = new Intl.NumberFormat(locale, { notation: "compact", maximumFractionDigits: 1 });

export function moment(seconds) {
  const then = new Date(seconds * 1000);
  const isToday = then.toDateString() === new Date().toDateString();
  return isToday ? TIME.format(then) : `${DAY.format(then)}, ${TIME.format(then)}`;
}

export function duration(seconds) {
  if (seconds < 1) return "under a second";
  const [size, unit] = [[86400, "day"], [3600, "hour"], [60, "minute"]].find(([size]) => seconds >= size) ?? [1, "second"];
  return counted(Math.floor(seconds / size), unit);
}

export const day = (isoDate) => DAY.format(new Date(`${isoDate}T12:00`));
export const compact = (number) => COMPACT.format(number);
export const dollars = (amount) => `$${amount.toFixed(amount > 0 && amount < 0.1 ? 4 : 2)}`;
export const counted = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;
export const sentence = (code) => code.charAt(0).toUpperCase() + code.slice(1).replaceAll("_", " ");

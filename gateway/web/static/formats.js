import { locale, t } from "./language.js";
import { overview } from "./overview.js";

const DAY = new Intl.DateTimeFormat(locale, { month: "short", day: "numeric" });
const COMPACT = new Intl.NumberFormat(locale, { notation: "compact", maximumFractionDigits: 1 });

const formatsByZone = new Map();

function formatsIn(timeZone) {
  const format = (parts) => new Intl.DateTimeFormat(locale, { ...parts, timeZone });
  const time = { hour: "numeric", minute: "2-digit", timeZoneName: "short" };
  const dated = { ...time, month: "short", day: "numeric" };
  return { day: format({}), date: format({ dateStyle: "full" }), clock: format({ timeStyle: "short" }), year: format({ year: "numeric" }), today: format(time), thisYear: format(dated), whole: format({ ...dated, year: "numeric" }) };
}

function formatsFor(zone) {
  if (!formatsByZone.has(zone)) {
    try {
      formatsByZone.set(zone, formatsIn(zone));
    } catch {
      // This browser does not know the zone. The time is still right, since it names the zone that it is in.
      formatsByZone.set(zone, formatsIn(undefined));
    }
  }
  return formatsByZone.get(zone);
}

export const fullDate = (seconds) => formatsFor(overview.zone).date.format(seconds * 1000);
export const timeOfDay = (seconds) => formatsFor(overview.zone).clock.format(seconds * 1000);

/** A time in the owner's zone, which may not be the browser's. The zone is named. */
export function moment(seconds, zone = overview.zone) {
  const { day, year, today, thisYear, whole } = formatsFor(zone);
  const then = new Date(seconds * 1000);
  const isNow = (format) => format.format(then) === format.format(new Date());
  return (isNow(day) ? today : isNow(year) ? thisYear : whole).format(then);
}

export function duration(seconds) {
  if (seconds < 1) return t("under a second");
  const [size, unit] = [[86400, "day"], [3600, "hour"], [60, "minute"]].find(([size]) => seconds >= size) ?? [1, "second"];
  return Math.floor(seconds / size).toLocaleString(locale, { style: "unit", unit, unitDisplay: "long" });
}

const CHANNELS = {
  web: t("Console"),
  cli: t("Terminal"),
  api: "API",
  telegram: "Telegram",
  whatsapp: "WhatsApp",
  routine: t("Routines"),
  group: t("Rooms"),
  a2a: t("Between agents"),
  guest: t("Guests"),
};

export const channelName = (channel) => CHANNELS[channel] ?? sentence(channel);
export const day = (isoDate) => DAY.format(new Date(`${isoDate}T12:00`));
export const compact = (number) => COMPACT.format(number);
export const dollars = (amount) => `$${amount.toFixed(amount > 0 && amount < 0.1 ? 4 : 2)}`;
export const sentence = (code) => code.charAt(0).toUpperCase() + code.slice(1).replaceAll("_", " ");

import { watch } from "../api.js";
import { fill, h } from "../dom.js";
import { duration, moment, sentence } from "../formats.js";
import { t } from "../language.js";
import { badge, empty, page } from "../parts.js";
import { icon } from "../pictures.js";

const NAMES = {
  whatsapp: "WhatsApp", mcp: t("MCP servers"), config: t("Configuration"), web: t("Web tools"), models: t("Models"),
  memory: t("Memory"), team: t("Team"), routines: t("Routines"), storage: t("Storage"),
};
const TROUBLES = {
  link: [t("Unreachable"), "bad"],
  app: [t("WhatsApp cannot be controlled"), "bad"],
  account: [t("Account restricted"), "bad"],
  worker: [t("A round broke"), "bad"],
  model: [t("No model answers"), "bad"],
  lock: [t("Locked"), "warn"],
  use: [t("In use"), "warn"],
};

export const health = {
  id: "health",
  title: t("Health"),
  icon: "health",
  async draw(_, signal) {
    const [lead, verdict, phones, rest] = [h("span"), h("div"), h("ul.panel.rows"), h("ul.panel.rows")];
    let shown;
    await watch("/api/health", signal, ({ ok, version, uptime_seconds, parts }) => {
      fill(lead, t("Version {version}, running for {time}.", { version, time: duration(uptime_seconds) }));
      if (shown === JSON.stringify(parts)) return;
      shown = JSON.stringify(parts);
      const known = Object.entries(parts.whatsapp.phones ?? {});
      fill(verdict, ok ? badge(t("All is well"), "good") : badge(t("Needs attention"), "bad"));
      fill(phones, known.length
        ? known.map(([name, state]) => phone(name, state, parts.whatsapp.troubles.filter((each) => each.phone === name)))
        : h("li", empty("phone", t("No phone yet"), t("Run deskhand setup to connect one."))));
      fill(rest, Object.entries(parts).sort(([, one], [, other]) => one.ok - other.ok).map(part));
    });
    return page(t("Health"), lead, verdict, h("section", h("h2.caption", t("Phones")), phones), h("section", h("h2.caption", t("Everything else")), rest));
  },
};

function phone(name, { rounds, working, last_round_at }, troubles) {
  const states = troubles.map(({ subject }) => TROUBLES[subject] ?? [sentence(subject), "warn"]);
  if (!states.length) states.push(working ? [t("Working"), "live"] : [t("Idle"), "good"]);
  return h("li.entry", h("span.picture", icon("phone")), h("div.grow",
    h("div.row.spread", h("h3", name), h("div.row", states.map((state) => badge(...state)))),
    h("p.muted", last_round_at ? t("Last round: {time} · Rounds since the start: {rounds}", { time: moment(last_round_at), rounds }) : t("No round yet")),
    troubles.map(({ detail, remedy }) => [detail && h("p", detail), advice(remedy)]),
  ));
}

function part([name, { ok, detail, remedy }]) {
  return h("li",
    h("div.row.spread", h("h3", NAMES[name] ?? sentence(name)), ok ? badge(t("OK"), "good") : badge(t("Problem"), "bad")),
    detail !== "ok" && h("p.muted", withCommands(detail)),
    advice(remedy),
  );
}

/** Commands come between backticks. */
const withCommands = (words) => words.split("`").map((text, place) => (place % 2 ? h("code", text) : text));
const advice = (remedy) => remedy && h("p", h("strong", t("What to do:")), " ", withCommands(remedy));

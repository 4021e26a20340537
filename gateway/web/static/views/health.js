import { watch } from "../api.js";
import { fill, h } from "../dom.js";
import { counted, duration, moment, sentence } from "../formats.js";
import { badge, empty, page } from "../parts.js";
import { icon } from "../pictures.js";

const NAMES = { whatsapp: "WhatsApp", mcp: "MCP servers", config: "Configuration", web: "Web tools" };
const TROUBLES = {
  link: ["Unreachable", "bad"],
  app: ["WhatsApp cannot be controlled", "bad"],
  account: ["Account restricted", "bad"],
  worker: ["A round broke", "bad"],
  model: ["No model answers", "bad"],
  lock: ["Locked", "warn"],
  use: ["In use", "warn"],
};

export const health = {
  id: "health",
  title: "Health",
  icon: "health",
  async draw(_, signal) {
    const [lead, verdict, phones, rest] = [h("span"), h("div"), h("ul.panel.rows"), h("ul.panel.rows")];
    let shown;
    await watch("/api/health", signal, ({ ok, version, uptime_seconds, parts }) => {
      fill(lead, `Version ${version}, running for ${duration(uptime_seconds)}.`);
      if (shown === JSON.stringify(parts)) return;
      shown = JSON.stringify(parts);
      const known = Object.entries(parts.whatsapp.phones ?? {});
      fill(verdict, ok ? badge("All is well", "good") : badge("Needs attention", "bad"));
      fill(phones, known.length
        ? known.map(([name, state]) => phone(name, state, parts.whatsapp.troubles.filter((each) => each.phone === name)))
        : h("li", empty("phone", "No phone yet", "Run deskhand setup to connect one.")));
      fill(rest, Object.entries(parts).sort(([, one], [, other]) => one.ok - other.ok).map(part));
    });
    return page("Health", lead, verdict, h("section", h("h2.caption", "Phones"), phones), h("section", h("h2.caption", "Everything else"), rest));
  },
};

function phone(name, { rounds, working, last_round_at }, troubles) {
  const states = troubles.map(({ subject }) => TROUBLES[subject] ?? [sentence(subject), "warn"]);
  if (!states.length) states.push(working ? ["Working", "live"] : ["Idle", "good"]);
  return h("li.entry", h("span.picture", icon("phone")), h("div.grow",
    h("div.row.spread", h("h3", name), h("div.row", states.map((state) => badge(...state)))),
    h("p.muted", last_round_at ? `Last round: ${moment(last_round_at)} · ${counted(rounds, "round")} since the start` : "No round yet"),
    troubles.map(({ detail, remedy }) => [detail && h("p", detail), advice(remedy)]),
  ));
}

function part([name, { ok, detail, remedy }]) {
  return h("li",
    h("div.row.spread", h("h3", NAMES[name] ?? sentence(name)), ok ? badge("OK", "good") : badge("Problem", "bad")),
    detail !== "ok" && h("p.muted", detail),
    advice(remedy),
  );
}

/** Commands come between backticks. */
const advice = (remedy) =>
  remedy && h("p", h("strong", "What to do: "), remedy.split("`").map((text, place) => (place % 2 ? h("code", text) : text)));

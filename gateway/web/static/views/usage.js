import { get } from "../api.js";
import { h } from "../dom.js";
import { compact, counted, day, dollars } from "../formats.js";
import { overview } from "../overview.js";
import { bar, empty, page, tabs } from "../parts.js";

const PERIODS = { 7: "7 days", 30: "30 days", 90: "90 days" };
const COST = { title: "Cost", of: (sum) => sum.cost_usd, format: dollars };
const TOKENS = { title: "Tokens", of: (sum) => sum.input_tokens + sum.output_tokens, format: compact };

export const usage = {
  id: "usage",
  title: "Usage",
  icon: "usage",
  async draw([days = "30"]) {
    const report = await get(`/api/usage?days=${encodeURIComponent(days)}`);
    return page("Usage", "Model calls by UTC day, in US dollars.", null,
      report.pauses.map((line) => h("p.notice.warn", line)),
      tabs("Period", "usage", PERIODS, days),
      report.total.calls ? figures(report) : empty("usage", "No model calls", "Tokens and cost appear here once the assistant has used a model."),
    );
  },
};

function figures({ total, days, models, channels, agents }) {
  const measure = total.cost_usd ? COST : TOKENS;
  const tile = (name, figure, note) => h("div.panel.padded", h("dt", name), h("dd.figure", figure), h("dd.muted", note));
  return [
    h("dl.tiles",
      tile("Cost", dollars(total.cost_usd), total.unpriced ? `${counted(total.unpriced, "call")} with no known price` : `${dollars(days.at(-1).cost_usd)} today`),
      tile("Calls", compact(total.calls), `${total.failed.toLocaleString()} failed`),
      tile("Tokens in", compact(total.input_tokens), `${compact(total.cached_tokens)} cached`),
      tile("Tokens out", compact(total.output_tokens), `${compact(total.output_tokens / total.calls)} a call`),
    ),
    total.cost_usd && chart(days, COST),
    chart(days, TOKENS),
    h("div.thirds", shares("By model", models, measure), shares("By channel", channels, measure), shares("By agent", agents, measure)),
  ];
}

function chart(days, { title, of, format }) {
  const most = Math.max(...days.map(of));
  const column = (sum) => {
    const text = `${day(sum.name)}: ${format(of(sum))}, ${counted(sum.calls, "call")}`;
    return h("li", { title: text }, bar(of(sum) / most), h("span.unseen", text));
  };
  return h("section.panel.padded",
    h("div.row.spread", h("h2", `${title} by day`), h("small", `Highest: ${format(most)}`)),
    h("ol.columns", days.map(column)),
    h("div.row.spread", { "aria-hidden": "true" }, [0, days.length >> 1, -1].map((place) => h("small", day(days.at(place).name)))),
  );
}

function shares(title, sums, { of, format }) {
  const most = Math.max(...sums.map(of));
  const line = (sum) => h("li", h("span", sum.name ?? overview.name), h("span.muted", format(of(sum))), bar(of(sum) / most));
  return h("section.panel.padded", h("h2", title), h("ul.shares", sums.toSorted((one, other) => of(other) - of(one)).map(line)));
}

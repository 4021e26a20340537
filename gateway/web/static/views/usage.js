import { get } from "../api.js";
import { h } from "../dom.js";
import { channelName, compact, day, dollars } from "../formats.js";
import { t } from "../language.js";
import { nameOf } from "../overview.js";
import { bar, empty, page, tabs } from "../parts.js";

const PERIODS = Object.fromEntries([7, 30, 90].map((count) => [count, t("{count} days", { count })]));
const COST = { title: t("Cost by day"), of: (sum) => sum.cost_usd, text: cost };
const TOKENS = { title: t("Tokens by day"), of: (sum) => sum.input_tokens + sum.output_tokens, text: (sum) => compact(TOKENS.of(sum)) };

const calls = (n) => (n === 1 ? t("1 call") : t("{n} calls", { n: n.toLocaleString() }));

/** A call with no known price must not be shown as free. */
function cost({ cost_usd, unpriced }) {
  if (!unpriced) return dollars(cost_usd);
  return cost_usd ? t("At least {amount}", { amount: dollars(cost_usd) }) : t("Unknown");
}

export const usage = {
  id: "usage",
  title: t("Usage"),
  icon: "usage",
  async draw([days = "30"]) {
    const report = await get(`/api/usage?days=${encodeURIComponent(days)}`);
    return page(t("Usage"), t("Model calls by UTC day, in US dollars."), null,
      report.pauses.map((line) => h("p.notice.warn", line)),
      tabs(t("Period"), "usage", PERIODS, days),
      report.total.calls ? figures(report) : empty("usage", t("No model calls"), t("Tokens and cost appear here once the assistant has used a model.")),
    );
  },
};

function figures({ total, days, models, channels, agents }) {
  const measure = total.cost_usd ? COST : TOKENS;
  const tile = (name, figure, note) => h("div.panel.padded", h("dt", name), h("dd.figure", figure), h("dd.muted", note));
  return [
    h("dl.tiles",
      tile(t("Cost"), cost(total), total.unpriced ? t("{calls} with no known price", { calls: calls(total.unpriced) }) : t("{amount} today", { amount: cost(days.at(-1)) })),
      tile(t("Calls"), compact(total.calls), t("{count} failed", { count: total.failed.toLocaleString() })),
      tile(t("Tokens in"), compact(total.input_tokens), t("{count} cached", { count: compact(total.cached_tokens) })),
      tile(t("Tokens out"), compact(total.output_tokens), t("{count} a call", { count: compact(total.output_tokens / total.calls) })),
    ),
    total.cost_usd && chart(days, COST),
    chart(days, TOKENS),
    h("div.thirds", shares(t("By model"), models, measure, String), shares(t("By channel"), channels, measure, channelName), shares(t("By agent"), agents, measure, nameOf)),
  ];
}

function chart(days, { title, of, text }) {
  const most = Math.max(...days.map(of));
  const column = (sum) => {
    const label = `${day(sum.name)}: ${text(sum)}, ${calls(sum.calls)}`;
    return h("li", { title: label }, bar(of(sum) / most), h("span.unseen", label));
  };
  return h("section.panel.padded",
    h("div.row.spread", h("h2", title), h("small", t("Highest: {figure}", { figure: text(days.find((sum) => of(sum) === most)) }))),
    h("ol.columns", days.map(column)),
    h("div.row.spread", { "aria-hidden": "true" }, [0, days.length >> 1, -1].map((place) => h("small", day(days.at(place).name)))),
  );
}

function shares(title, sums, { of, text }, named) {
  const most = Math.max(...sums.map(of));
  const line = (sum) => h("li", h("span", named(sum.name)), h("span.muted", text(sum)), bar(of(sum) / most));
  return h("section.panel.padded", h("h2", title), h("ul.shares", sums.toSorted((one, other) => of(other) - of(one)).map(line)));
}

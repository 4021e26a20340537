import { h } from "../dom.js";
import { sentence } from "../formats.js";
import { badge, bar } from "../parts.js";

const TONES = { running: "live", passed: "good", below_bar: "warn", unverified: "warn", errored: "bad" };

export function planSteps({ goal, steps }) {
  return h("section.plan", { "aria-label": "Plan" }, h("p.clamped", h("strong", "Plan: "), goal), h("ol", steps.map(step)));
}

function step({ name, task, depends_on, status, score, error }) {
  return h("li",
    h("div.row",
      h("strong.grow", name),
      score != null && [h("span.score", bar(score)), h("small", { title: "Score" }, score.toFixed(2))],
      badge(sentence(status), TONES[status]),
    ),
    h("p.muted.clamped", task, depends_on.length && ` (after ${depends_on.join(", ")})`),
    error && h("p", error),
  );
}

// A plan's steps, and the state of a job.

import { h } from "../dom.js";
import { t } from "../language.js";
import { badge, bar } from "../parts.js";

const STATES = {
  pending: [t("Not started")],
  running: [t("Running"), "live"],
  stopping: [t("Stopping"), "live"],
  approval: [t("Waiting for your approval"), "warn"],
  answer: [t("Waiting for your answer"), "warn"],
  paused: [t("Paused"), "warn"],
  done: [t("Done"), "good"],
  ok: [t("Done"), "good"],
  passed: [t("Passed"), "good"],
  partial: [t("Partly done"), "warn"],
  below_bar: [t("Did not pass"), "warn"],
  unverified: [t("Not checked"), "warn"],
  skipped: [t("Skipped")],
  cancelled: [t("Cancelled")],
  stopped: [t("Stopped")],
  timed_out: [t("Ran out of time"), "bad"],
  lost: [t("Interrupted"), "bad"],
  interrupted: [t("Interrupted"), "bad"],
  failed: [t("Failed"), "bad"],
  errored: [t("Failed"), "bad"],
};

export const stateBadge = (state) => badge(...STATES[state]);
export const stateOf = (job) => (job.stopping ? "stopping" : job.partial ? "partial" : (job.waits_for ?? job.status));

/** The stored steps stay as they were when the job stopped, so one that was under way takes the job's state. */
export function planSteps(job) {
  const current = job.ended_at ? "stopped" : stateOf(job);
  const isUnderWay = ({ status, attempts }) => status === "running" || (status === "pending" && attempts > 0);
  const steps = job.plan.steps.map((each) => step(each, isUnderWay(each) ? current : each.status));
  return h("section.plan", { "aria-label": t("Plan") }, h("p.clamped", h("strong", t("Plan"), ": "), job.plan.goal || job.message), h("ol", steps));
}

function step({ name, task, depends_on, score, error }, state) {
  return h("li",
    h("div.row",
      h("strong.grow", name),
      score != null && [h("span.score", bar(score)), h("small", { title: t("Score") }, score.toFixed(2))],
      stateBadge(state),
    ),
    h("p.muted.clamped", task, depends_on.length && ` (${t("after {steps}", { steps: depends_on.join(", ") })})`),
    error && h("p", error),
  );
}

// The agents that are working for a conversation, each with the jobs that it has handed on.

import { fill, h } from "../dom.js";
import { t } from "../language.js";
import { nameOf } from "../overview.js";
import { badge } from "../parts.js";
import { stateBadge, stateOf } from "./plan.js";

export function showWorkers(node, openJobs, conversation) {
  const jobs = openJobs.filter((job) => job.asked_in === conversation && job.kind !== "dispatch");
  const line = (job) => h("li",
    h("a.row", { href: `#/chat/${encodeURIComponent(job.conversation)}` },
      h("strong", nameOf(job.to)),
      h("span.one-line.grow.muted", job.message.slice(0, 200)),
      stateOf(job) === "running" ? badge(job.background ? t("Background") : t("Waiting"), "live") : stateBadge(stateOf(job))),
    h("ul", jobs.filter((each) => each.parent === job.id).map(line)),
  );
  fill(node, jobs.filter((job) => !jobs.some((other) => other.id === job.parent)).map(line));
}

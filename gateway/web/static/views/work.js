import { call, watch } from "../api.js";
import { planSteps, stateBadge, stateOf } from "../chat/plan.js";
import { h, keyedList } from "../dom.js";
import { duration, moment } from "../formats.js";
import { t } from "../language.js";
import { nameOf } from "../overview.js";
import { badge, button, empty, page, tabs, toast } from "../parts.js";

const transcript = (conversation, label = t("Open")) => h("a.button", { href: `#/chat/${encodeURIComponent(conversation)}` }, label);
const result = (text) => text && h("details", h("summary", t("Result")), h("pre", text));

export const work = {
  id: "work",
  title: t("Work"),
  icon: "work",
  async draw([tab = "jobs"], signal) {
    return page(t("Work"), t("What runs without you: hand-offs, plans and routines."), null,
      tabs(t("Work"), "work", { jobs: t("Jobs"), routines: t("Routines") }, tab),
      await (tab === "routines" ? routines : jobs)(signal),
    );
  },
};

async function jobs(signal) {
  const list = h("ul.panel.rows");
  const none = () => h("li", empty("work", t("No jobs"), t("Work that is handed to an agent or a coding program is listed here.")));
  const show = keyedList(list, (each) => job(each, () => refresh()), none);
  const refresh = await watch("/api/jobs", signal, (latest) => show(latest.jobs));
  return list;
}

function job(record, refresh) {
  const { id, kind, status, from, to, message, result: text, background, conversation, started_at, ended_at, plan } = record;
  const stop = async () => {
    const path = `/api/conversations/${encodeURIComponent(conversation)}/abort?job=${id}`;
    toast((await call("POST", path)).aborted ? t("Stopped") : t("That job has ended already"));
    await refresh();
  };
  const facts = [
    t("Job {id}", { id }),
    (kind === "dispatch" || plan) && t("Plan"),
    background && t("Background"),
    moment(started_at),
    ended_at && t("took {time}", { time: duration(ended_at - started_at) }),
  ];
  const isPaused = status === "paused";
  return h("li.stack",
    h("div.row.spread", h("h3", `${nameOf(from)} → ${nameOf(to)}`), stateBadge(stateOf(record))),
    plan ? planSteps(record) : h("p.literal.clamped", message),
    isPaused ? h("p.literal", text) : result(text),
    h("div.row",
      h("small.grow", facts.filter(Boolean).join(" · ")),
      h("div.row", !ended_at && button(t("Stop"), stop), transcript(conversation, isPaused ? t("Answer") : undefined)),
    ),
  );
}

async function routines(signal) {
  const list = h("ul.panel.rows");
  const none = () => h("li", empty("work", t("No routines"), t("Ask for one in the chat: “Every weekday at 8, send me my open tasks.”")));
  const show = keyedList(list, (each) => routine(each, () => refresh()), none);
  let [all, waiting] = [[], {}];
  const withWaits = (run) => ({ ...run, state: (run.state === "running" && waiting[run.conversation]) || run.state });
  const draw = () => show(all.map((each) => ({ ...each, runs: each.runs.map(withWaits) })));
  const refresh = await watch("/api/routines", signal, (latest) => {
    // Sorted by name, so that turning one off does not move another under the pointer.
    all = latest.routines.toSorted((one, other) => one.name.localeCompare(other.name));
    draw();
  });
  await watch("/console/waiting-turns", signal, (latest) => {
    waiting = latest;
    draw();
  });
  return list;
}

function scheduleOf(schedule, zone) {
  if (schedule.startsWith("once:")) return t("Once, at {time}", { time: moment(Date.parse(schedule.slice(5)) / 1000) });
  if (schedule.startsWith("every:")) return t("Every {interval}", { interval: schedule.slice(6) });
  return [h("code", schedule), ` (${zone})`];
}

function routine({ name, kind, schedule, zone, prompt, enabled, next_at, runs }, refresh) {
  const act = (method, path, body) => async () => {
    await call(method, path, { name, ...body });
    await refresh();
  };
  const run = (each) => h("li",
    h("div.row", stateBadge(each.state), h("small.grow", moment(each.started_at)), ["super_agent", "exec_agent"].includes(kind) && transcript(each.conversation)),
    each.result && h("pre", each.result),
  );
  return h("li.stack",
    h("div.row.spread", h("h3", name), !enabled ? badge(t("Off")) : runs.length && stateBadge(runs[0].state)),
    h("p.literal.clamped", prompt),
    runs.length && h("details", h("summary", t("Latest runs")), h("ul.stack", runs.map(run))),
    h("div.row",
      h("small.grow", scheduleOf(schedule, zone), next_at && !schedule.startsWith("once:") && ` · ${t("next: {time}", { time: moment(next_at) })}`),
      h("div.row",
        button(t("Run now"), act("POST", "/api/routines/runs")),
        button(enabled ? t("Turn off") : t("Turn on"), act("PATCH", "/api/routines", { enabled: !enabled })),
      ),
    ),
  );
}

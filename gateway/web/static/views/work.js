import { call, watch } from "../api.js";
import { planSteps } from "../chat/plan.js";
import { h, keyedList } from "../dom.js";
import { duration, moment, sentence } from "../formats.js";
import { nameOf } from "../overview.js";
import { badge, button, empty, page, tabs, toast } from "../parts.js";

const TONES = { running: "live", paused: "warn", done: "good", ok: "good", cancelled: "plain", stopped: "plain" };

const state = (code) => badge(code === "ok" ? "Done" : sentence(code), TONES[code] ?? "bad");
const transcript = (conversation) => h("a.button", { href: `#/chat/${encodeURIComponent(conversation)}` }, "Open");
const result = (text) => text && h("details", h("summary", "Result"), h("pre", text));

export const work = {
  id: "work",
  title: "Work",
  icon: "work",
  async draw([tab = "jobs"], signal) {
    return page("Work", "What runs without you: hand-offs, plans and routines.", null,
      tabs("Work", "work", { jobs: "Jobs", routines: "Routines" }, tab),
      await (tab === "routines" ? routines : jobs)(signal),
    );
  },
};

async function jobs(signal) {
  const list = h("ul.panel.rows");
  const none = () => h("li", empty("work", "No jobs", "Work that is handed to an agent or a coding program is listed here."));
  const show = keyedList(list, (each) => job(each, () => refresh()), none);
  const refresh = await watch("/api/jobs", signal, (latest) => show(latest.jobs));
  return list;
}

function job({ id, kind, status, from, to, message, result: text, background, conversation, started_at, ended_at, plan }, refresh) {
  const stop = async () => {
    const path = `/api/conversations/${encodeURIComponent(conversation)}/abort?job=${id}`;
    toast((await call("POST", path)).aborted ? "Stopped" : "That job has ended already");
    await refresh();
  };
  const facts = [`Job ${id}`, kind === "dispatch" && "plan", background && "background", moment(started_at), ended_at && `took ${duration(ended_at - started_at)}`];
  return h("li.stack",
    h("div.row.spread", h("h3", `${nameOf(from)} → ${nameOf(to)}`), state(status)),
    plan ? planSteps(plan) : h("p.literal.clamped", message),
    result(text),
    h("div.row", h("small.grow", facts.filter(Boolean).join(" · ")), !ended_at && button("Stop", stop), transcript(conversation)),
  );
}

async function routines(signal) {
  const list = h("ul.panel.rows");
  const none = () => h("li", empty("work", "No routines", "Ask for one in the chat: “Every weekday at 8, send me my open tasks.”"));
  const show = keyedList(list, (each) => routine(each, () => refresh()), none);
  const refresh = await watch("/api/routines", signal, (latest) => show(latest.routines));
  return list;
}

function routine({ name, schedule, prompt, enabled, next_at, runs }, refresh) {
  const act = (method, path, body) => async () => {
    await call(method, path, { name, ...body });
    await refresh();
  };
  const run = (each) => h("li", h("div.row", state(each.state), h("small", moment(each.started_at))), each.result && h("pre", each.result));
  return h("li.stack",
    h("div.row.spread", h("h3", name), !enabled ? badge("Off") : runs.length && state(runs[0].state)),
    h("p.literal.clamped", prompt),
    runs.length && h("details", h("summary", "Latest runs"), h("ul.stack", runs.map(run))),
    h("div.row",
      h("small.grow", h("code", schedule), next_at && ` · next: ${moment(next_at)}`),
      h("div.row",
        button("Run now", act("POST", "/api/routines/runs")),
        button(enabled ? "Turn off" : "Turn on", act("PATCH", "/api/routines", { enabled: !enabled })),
      ),
    ),
  );
}

// One conversation or room: its transcript, its message box, and the turn that runs in it.

import { call, frames, get } from "../api.js";
import { fill, h } from "../dom.js";
import { button, composer, iconButton, toast } from "../parts.js";
import { showWorkers } from "./workers.js";
import { Transcript } from "./transcript.js";

/** The threads with a turn of this page's. They go on while another view is shown. */
export const running = new Map();

// The daemon stops a turn whose page has gone.
addEventListener("beforeunload", (event) => running.size && event.preventDefault());

const PAGE_TURNS = 50;

export class Thread {
  #column = h("div.column");
  #workers = h("ul.workers", { "aria-label": "Working for this chat" });
  #stop = iconButton("stop", "Stop", () => call("POST", `${this.#path}/abort`), "primary");
  #paused = h("div.stack");
  #composer;
  #transcript;
  #shownVersion;
  #turns = PAGE_TURNS;
  #earlier = button("Show earlier messages", () => this.#showEarlier());
  #followsEnd = true;

  /** `about` is {id, project, agent, room, isReadOnly}. `onChange` hears when a turn starts or ends. */
  constructor(about, welcome) {
    this.about = about;
    this.onChange = () => {};
    this.log = h("div.log", { tabindex: 0, role: "log", "aria-label": "Conversation" }, fill(this.#column, welcome));
    this.#composer = composer(about.room ? "Message the room. @name picks who answers" : "Message", (text) => this.#say(text, () => this.#order(text)));
    this.#composer.firstChild.autofocus = true;
    this.#composer.append(this.#stop);
    this.foot = h("div.column.foot", this.#paused, this.#workers, !about.isReadOnly && this.#composer);
    this.#earlier.hidden = true;
    this.#setBusy(false);
    // Text and pictures arrive after their nodes do. Only a scroll upwards lets go of the end.
    let top = 0;
    this.log.addEventListener("scroll", () => {
      const { scrollTop, scrollHeight, clientHeight } = this.log;
      this.#followsEnd = scrollHeight - scrollTop - clientHeight < 40 || (this.#followsEnd && scrollTop >= top);
      top = scrollTop;
    });
    new ResizeObserver(() => this.#followsEnd && (this.log.scrollTop = this.log.scrollHeight)).observe(this.#column);
  }

  get #path() {
    return `/api/conversations/${encodeURIComponent(this.about.id)}`;
  }

  /** Catch up with the stored conversation, as its summary describes it: others write to it too. */
  async follow(summary) {
    if (running.has(this.about.id) || versionOf(summary) === this.#shownVersion) return;
    await this.#load();
  }

  #showEarlier() {
    this.#turns *= 2;
    this.#followsEnd = false;
    return this.#load();
  }

  async #load() {
    const [stored, { jobs }] = await Promise.all([get(`${this.#path}?turns=${this.#turns}`), get("/api/jobs")]);
    const transcript = new Transcript(stored.agent);
    await transcript.replay(stored.messages, jobs.filter((job) => job.conversation === stored.id));
    if (running.has(stored.id)) return;
    if (!stored.busy) transcript.settle();
    this.#shownVersion = versionOf(stored);
    this.#earlier.hidden = !stored.earlier;
    this.#show(transcript);
    this.#setBusy(stored.busy);
  }

  showJobs(openJobs) {
    showWorkers(this.#workers, openJobs, this.about.id);
    const own = openJobs.filter((job) => job.conversation === this.about.id);
    for (const job of own) this.#transcript?.plan(job);
    fill(this.#paused, own.filter((job) => job.kind === "dispatch" && job.status === "paused").map((job) => this.#pause(job)));
  }

  #pause({ id, result }) {
    const box = this.#composer.firstChild;
    const resume = () => {
      const message = box.value.trim();
      const turn = () => frames(`/api/plans/${id}/resume`, { message, stream: true, canAnswer: true });
      if (this.#say(message || "Resume the plan", turn)) box.value = "";
    };
    return h("section.ask.open", { "aria-label": "Paused plan" }, h("p.literal.clamped", h("strong", "The plan is paused. "), result), h("div.row",
      button("Resume", resume, "primary"),
      button("Cancel the plan", () => call("POST", `/api/plans/${id}/cancel`)),
      !this.about.isReadOnly && h("small", "What you type below goes with Resume."),
    ));
  }

  #show(transcript) {
    this.#transcript = transcript;
    fill(this.#column, this.#earlier, transcript.node, h("p.thinking", h("span.unseen", "Working")));
  }

  #setBusy(isBusy) {
    this.log.ariaBusy = isBusy;
    this.#stop.hidden = !isBusy;
    this.#composer.querySelector("[type=submit]").hidden = isBusy;
  }

  /** False while a turn runs. */
  #say(prompt, turn) {
    if (!this.#stop.hidden) return false;
    if (!this.#transcript) this.#show(new Transcript(this.about.agent));
    this.#followsEnd = true;
    this.#transcript.said(prompt);
    running.set(this.about.id, this);
    this.#setBusy(true);
    this.#run(turn()).finally(() => {
      running.delete(this.about.id);
      this.#setBusy(false);
      this.onChange();
    });
    return true;
  }

  #order(prompt) {
    const { id, project, agent, room } = this.about;
    return room
      ? frames(`/api/rooms/${encodeURIComponent(room)}/stream`, { prompt, canAnswer: true })
      : frames(`/api/projects/${project}/super-agent/chat/stream`, { prompt, canAnswer: true, channel: "web", conversation: id, agent });
  }

  async #run(turn) {
    const transcript = this.#transcript;
    transcript.startAnew = !this.about.room && (() => this.#startAnew());
    try {
      for await (const frame of turn) {
        if (frame.type === "started") this.onChange();
        if (frame.result?.result?._job) transcript.plan(await get(`/api/jobs/${frame.result.result._job}`));
        if (["approval", "questions"].includes(frame.type) && !this.log.isConnected) toast("A chat is waiting for your answer");
        transcript.take(frame);
      }
    } catch (error) {
      transcript.remark(error instanceof TypeError ? "The connection was lost, which stops the turn." : error.message, "notice.bad");
    }
    transcript.settle();
    await this.#keepOnShow();
  }

  /** Stopping the turn also refuses the call that it waits with. */
  async #startAnew() {
    await call("POST", `${this.#path}/abort`);
    history.pushState(null, "", "#/chat");
    dispatchEvent(new HashChangeEvent("hashchange"));
    toast("Not done. This is a new conversation: send your request again.");
  }

  /** What the turn showed is richer than its record, which has no approvals, notes or errors. */
  async #keepOnShow() {
    const { conversations } = await get("/api/conversations").catch(() => ({ conversations: [] }));
    const stored = conversations.find((each) => each.id === this.about.id);
    if (stored) this.#shownVersion = versionOf(stored);
  }
}

const versionOf = ({ updated_at, busy }) => `${updated_at} ${busy}`;

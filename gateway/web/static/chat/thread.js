// One conversation or room: its transcript, its message box, and the turn that runs in it.

import { call, frames, get } from "../api.js";
import { fill, h, keyedList } from "../dom.js";
import { t } from "../language.js";
import { nameOf } from "../overview.js";
import { button, composer, iconButton, toast } from "../parts.js";
import { takeUnsentAnswers } from "./questions.js";
import { showWorkers } from "./workers.js";
import { Transcript } from "./transcript.js";

/** The threads in which this page started a turn. The turn continues while another view is shown. */
export const running = new Map();

// The daemon stops a turn whose page has gone.
addEventListener("beforeunload", (event) => running.size && event.preventDefault());

const PAGE_TURNS = 50;
const DOUBLE_TAP_MS = 500;

const pathOf = (conversation) => `/api/conversations/${encodeURIComponent(conversation)}`;
export const progressPath = (conversation) => `/console/conversations/${encodeURIComponent(conversation)}`;

/** The paused plans that run in a conversation, or that it handed to an agent. */
export const pausedPlans = (jobs, conversation) =>
  jobs.filter((job) => job.resumable && [job.conversation, job.asked_in].includes(conversation));

export class Thread {
  #column = h("div.column");
  #workers = h("ul.workers", { "aria-label": t("Working for this chat") });
  #stop = iconButton("stop", t("Stop"), () => this.#abort(), "primary");
  #paused = h("div.stack");
  #showPaused = keyedList(this.#paused, (job) => this.#pause(job));
  #composer;
  #transcript;
  #shownVersion;
  #lastMessage = 0;
  #openPlans = [];
  /** A plan that was handed off resumes in the agent's conversation. */
  #turnRunsIn = null;
  #turns = PAGE_TURNS;
  #earlier = button(t("Show earlier messages"), () => this.#showEarlier());
  #followsEnd = true;

  /** `about` is {id, project, agent, room, isReadOnly}. `onChange` is called when a turn starts or ends. */
  constructor(about, welcome) {
    this.about = about;
    this.onChange = async () => {};
    this.log = h("div.log", { tabindex: 0, role: "log", "aria-label": t("Conversation") }, fill(this.#column, welcome));
    const label = about.room ? t("Message the room. @name picks who answers") : t("Message");
    this.#composer = composer(label, (text) => this.#send(text), undefined, `thread:${about.id}`);
    this.#box.autofocus = true;
    this.#keepUnsentAnswers();
    if (!about.isReadOnly) this.#composer.append(this.#stop);
    this.foot = h("div.column.foot", this.#paused, this.#workers, about.isReadOnly ? h("div.row", this.#stop) : this.#composer);
    this.#earlier.hidden = true;
    this.#setBusy(false);
    // Text and pictures arrive after their nodes do. So the view follows the end until the reader scrolls up.
    let top = 0;
    this.log.addEventListener("scroll", () => {
      const { scrollTop, scrollHeight, clientHeight } = this.log;
      this.#followsEnd = scrollHeight - scrollTop - clientHeight < 40 || (this.#followsEnd && scrollTop >= top);
      top = scrollTop;
    });
    new ResizeObserver(() => this.#followsEnd && (this.log.scrollTop = this.log.scrollHeight)).observe(this.#column);
  }

  get #box() {
    return this.#composer.firstChild;
  }

  #keepUnsentAnswers() {
    const answers = takeUnsentAnswers(this.about.id);
    if (answers.length) type(this.#box, [this.#box.value, ...answers].filter(Boolean).join("\n"));
  }

  /** Show what is new in the stored conversation, if its summary has changed. Others write to it too. */
  async follow(summary) {
    if (running.has(this.about.id) || versionOf(summary) === this.#shownVersion) return;
    await this.#load();
  }

  #showEarlier() {
    this.#turns *= 2;
    this.#followsEnd = false;
    return this.#load();
  }

  #read() {
    return get(`${pathOf(this.about.id)}?turns=${this.#turns}`);
  }

  async #load() {
    const stored = await this.#read();
    const transcript = await replayed(stored);
    if (running.has(stored.id)) return;
    this.#show(transcript);
    this.#caughtUpWith(stored);
    this.#setBusy(stored.busy);
  }

  #caughtUpWith(stored) {
    this.#shownVersion = versionOf(stored);
    this.#lastMessage = stored.messages.at(-1)?.id ?? 0;
    this.#earlier.hidden = !stored.earlier;
  }

  async showJobs(openJobs) {
    showWorkers(this.#workers, openJobs, this.about.id);
    this.#showPaused(pausedPlans(openJobs, this.about.id));
    const own = openJobs.filter((job) => job.conversation === this.about.id && job.plan);
    for (const job of own) this.#transcript?.plan(job);
    const ended = this.#openPlans.filter(({ id }) => !own.some((job) => job.id === id));
    this.#openPlans = own;
    for (const { id } of ended) this.#transcript?.plan(await get(`/api/jobs/${id}`));
  }

  /** A plan that runs elsewhere has a box of its own, so that a message for this chat never goes to it. */
  #pause(job) {
    const isHere = job.conversation === this.about.id && !this.about.isReadOnly;
    const own = !isHere && composer(t("Your answer"), (text) => this.#resume(job, text), t("Answer"), `plan:${job.id}`);
    const box = own ? own.firstChild : this.#box;
    const resume = () => this.#resume(job, box.value.trim()) && type(box, "");
    const heading = isHere ? t("The plan is paused.") : t("{name} paused a plan.", { name: nameOf(job.to) });
    return h("section.ask.open", { "aria-label": t("Paused plan") }, h("p.literal.question", { tabindex: 0 }, h("strong", heading), " ", job.result), own, h("div.row",
      button(t("Resume"), resume, "primary"),
      button(t("Cancel the plan"), () => call("POST", `/api/plans/${job.id}/cancel`).then(this.onChange)),
      isHere && h("small", t("What you send below answers the plan.")),
    ));
  }

  #resume({ id, conversation }, message) {
    return this.#say(message, conversation, () => frames(`/api/plans/${id}/resume`, { message, stream: true, canAnswer: true }));
  }

  /** It fetches the jobs again, because a plan may have paused since the last poll. If that fails, the text stays in its box. */
  async #send(text) {
    if (!this.#stop.hidden) return false;
    const { id } = this.about;
    const [paused, ...others] = pausedPlans((await get("/api/jobs?open=1")).jobs, id).filter((job) => job.conversation === id);
    if (!paused) return this.#say(text, id, () => this.#order(text));
    if (others.length || /^\/plan(\s|$)/i.test(text)) throw new Error(t("A plan is paused here. Resume it or cancel it first."));
    return this.#resume(paused, text);
  }

  #show(transcript) {
    this.#transcript = transcript;
    fill(this.#column, this.#earlier, transcript.node, h("p.thinking", h("span.unseen", t("Working"))));
  }

  #setBusy(isBusy) {
    this.log.ariaBusy = isBusy;
    this.#stop.hidden = !isBusy;
    this.#composer.querySelector("[type=submit]").hidden = isBusy;
  }

  /** False while a turn runs. */
  #say(prompt, conversation, turn) {
    if (!this.#stop.hidden) return false;
    if (!this.#transcript) this.#show(new Transcript(this.about.agent));
    this.#followsEnd = true;
    this.#turnRunsIn = conversation;
    running.set(this.about.id, this);
    this.#setBusy(true);
    // Stop takes the place of Send, and some touch screens do not report a double tap as one.
    this.#stop.disabled = true;
    setTimeout(() => (this.#stop.disabled = false), DOUBLE_TAP_MS);
    this.#run(prompt, turn()).finally(() => {
      running.delete(this.about.id);
      this.#turnRunsIn = null;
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

  async #run(prompt, turn) {
    const transcript = this.#transcript;
    const bubble = transcript.said(prompt || t("Resume the plan"));
    transcript.startAnew = !this.about.room && (() => this.#startAnew());
    let problem = null;
    let hasWorked = false;
    try {
      for await (const frame of turn) {
        if (frame.type === "started") this.onChange();
        else if (frame.type === "error") problem = frame.error;
        else if (frame.type !== "ping") hasWorked = true;
        if (frame.result?.result?._job) transcript.plan(await get(`/api/jobs/${frame.result.result._job}`));
        if (["approval", "questions"].includes(frame.type) && !this.log.isConnected) toast(t("A chat is waiting for your answer"));
        transcript.take({ ...frame, chat: this.about.id });
      }
    } catch (error) {
      problem = error instanceof TypeError ? t("The connection was lost, which stops the turn.") : error.message;
    }
    transcript.settle();
    const added = await this.#catchUp().catch(() => []);
    this.#keepUnsentAnswers();
    if (!problem) return;
    this.#transcript.remark(problem, "notice.bad");
    if (hasWorked || added.some(({ role }) => role === "user")) return;
    // Nothing shows that the message arrived, so it is put back in the box.
    bubble.remove();
    const box = this.#turnRunsIn === this.about.id && !this.about.isReadOnly ? this.#box : this.#paused.querySelector("textarea");
    if (box) type(box, [prompt, box.value].filter(Boolean).join("\n"));
  }

  #abort() {
    return call("POST", `${pathOf(this.#turnRunsIn ?? this.about.id)}/abort`);
  }

  /** Stopping the turn also refuses the call that waits for approval. */
  async #startAnew() {
    await this.#abort();
    history.pushState(null, "", "#/chat");
    dispatchEvent(new HashChangeEvent("hashchange"));
    toast(t("Not done. This is a new conversation: send your request again."));
  }

  /**
   * The live turn showed approvals and notes, which are not stored. So it stays on screen, unless the stored turn
   * has an answer that it lacks, such as a job's result. Returns the messages stored since the last poll.
   */
  async #catchUp() {
    if (!(await get(progressPath(this.about.id)))) return [];
    const stored = await this.#read();
    const added = stored.messages.filter(({ id }) => id > this.#lastMessage);
    if (added.some(({ role, text }) => role === "assistant" && !this.#transcript.shows(text))) this.#show(await replayed(stored));
    this.#caughtUpWith(stored);
    return added;
  }
}

async function replayed(stored) {
  const { jobs } = await get("/api/jobs");
  const transcript = new Transcript(stored.agent, stored.channel === "a2a");
  await transcript.replay(stored.messages, jobs.filter((job) => job.conversation === stored.id));
  if (!stored.busy) transcript.endReplay(stored.messages.at(-1));
  return transcript;
}

function type(box, text) {
  box.value = text;
  box.dispatchEvent(new Event("input"));
}

const versionOf = ({ updated_at, last_turn, busy }) => `${updated_at} ${last_turn} ${busy}`;

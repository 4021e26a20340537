// What a conversation shows, built from its stored messages or from a turn's frames.

import { h } from "../dom.js";
import { t } from "../language.js";
import { nameOf } from "../overview.js";
import { approval, closeQuestion, questions } from "./questions.js";
import { toolCall } from "./calls.js";
import { sharedFile } from "./files.js";
import { showMarkdown } from "./markdown.js";
import { planSteps } from "./plan.js";

const ENDINGS = {
  aborted: t("Stopped."),
  out_of_steps: t("The turn ran out of steps."),
  out_of_tokens: t("The turn ran out of tokens."),
  stuck: t("The turn was closed because it kept repeating itself."),
  cut_off: t("The answer was cut off."),
  refused: t("The model refused."),
  empty: t("The model gave no answer."),
};

/** Agents address each other as "[super_agent to scout] Look". */
export const withNames = (text) =>
  text.replace(/^\[(\S+) to (\S+)\] ?/, (_, from, to) => `${nameOf(from)} → ${nameOf(to)}: `).replace(/\bsuper_agent\b(?!\.\w)/g, () => nameOf());

export class Transcript {
  node = h("div.transcript");
  #calls = new Map();
  #plans = new Map();
  #preview = null;
  #answers = [];

  constructor(agent, isBetweenAgents = false) {
    this.agent = agent;
    this.isBetweenAgents = isBetweenAgents;
  }

  /** Whether a turn's frames have shown this answer. */
  shows(text) {
    return !text.trim() || this.#answers.some((answer) => answer.text.trim() === text.trim());
  }

  /** Stored messages, with each plan after the request that started it. Resolves once all is drawn. */
  async replay(messages, planJobs) {
    const drawn = [];
    const jobs = planJobs.toSorted((one, other) => one.started_at - other.started_at);
    for (const [place, message] of messages.entries()) {
      if (message.role === "user") this.#remarkIfUnanswered(messages[place - 1]);
      while (message.role !== "user" && jobs[0]?.started_at <= message.at) this.plan(jobs.shift());
      if (message.role === "user") this.said(this.isBetweenAgents ? withNames(message.text) : message.text);
      else if (message.role === "tool") this.#replayResult(message);
      else {
        if (message.text) drawn.push(showMarkdown(this.#answer(nameOf(message.speaker ?? this.agent)), message.text));
        for (const { id, name, arguments: json } of message.calls) this.#start(id, name, parsed(json));
        if (message.stopped) this.remark(ENDINGS.aborted);
      }
    }
    jobs.forEach((job) => this.plan(job));
    await Promise.all(drawn);
  }

  /** Call this when no turn is running, so the stored messages are complete. */
  endReplay(lastMessage) {
    this.settle();
    this.#remarkIfUnanswered(lastMessage);
  }

  /** Between agents, a message may be left for later with no answer. */
  #remarkIfUnanswered(last) {
    const isAnswer = last?.role === "assistant" ? !last.calls.length : last?.tool === "finish";
    if (last && !isAnswer && !this.isBetweenAgents) this.remark(t("This turn ended before it had an answer."));
  }

  said(text) {
    return this.node.appendChild(h("p.bubble.own", { dir: "auto" }, text));
  }

  remark(text, look = "remark") {
    this.node.append(h(`p.${look}`, text));
  }

  plan(job) {
    if (!job.plan) return;
    const [{ id }, steps] = [job, planSteps(job)];
    if (this.#plans.has(id)) this.#plans.get(id).replaceWith(steps);
    else this.node.insertBefore(steps, this.#preview?.node.parentNode ?? null);
    this.#plans.set(id, steps);
  }

  take(frame) {
    switch (frame.type) {
      case "text_delta":
        if (!this.#preview) this.#answers.push((this.#preview = { node: this.#answer(nameOf(this.agent)), text: "" }));
        return showMarkdown(this.#preview.node, (this.#preview.text += frame.text));
      case "tool_started":
        this.#preview = null;
        return this.#start(frame.id, frame.tool, frame.args);
      case "tool_finished":
        return this.#finish(frame.id, frame.result, frame.is_error);
      case "approval":
        return this.node.append(approval(frame, this.startAnew));
      case "questions":
        return this.node.append(questions(frame));
      case "expired":
        return closeQuestion(this.node.querySelector(`[data-ask="${frame.id}"]`), t("The time to answer ran out."));
      case "file_shared":
        return this.node.append(sharedFile(frame));
      case "note":
        return this.remark(frame.text);
      case "judge_verdict":
        if (frame.passed) return;
        this.#preview = null;
        return this.remark(t("Sent back to finish: {reason}", { reason: frame.reasoning }));
      case "reply":
        return this.#conclude(frame);
      case "final":
        return frame.result.replies || this.#conclude(frame.result);
    }
  }

  /** No more frames will come. */
  settle() {
    this.#preview = null;
    for (const call of this.#calls.values()) call.abandon();
    this.#calls.clear();
    for (const ask of this.node.querySelectorAll(".ask.open")) closeQuestion(ask, t("The turn has ended."));
  }

  #conclude({ name, text, ending, error }) {
    if (text) this.#answers.push({ text });
    if (text) showMarkdown(this.#preview?.node ?? this.#answer(name), text);
    this.#preview = null;
    if (error) this.remark(`${name}: ${error}`, "notice.bad");
    else if (ENDINGS[ending]) this.remark(ENDINGS[ending]);
  }

  #answer(speaker) {
    const prose = h("div.prose", { dir: "auto" });
    this.node.append(h("article.answer", h("h2.caption", speaker), prose));
    return prose;
  }

  #start(id, tool, args) {
    this.#calls.set(id, toolCall(tool, args));
    this.node.append(this.#calls.get(id).node);
  }

  #finish(id, result, isError) {
    this.#calls.get(id)?.finish(result, isError);
    this.#calls.delete(id);
  }

  #replayResult({ call_id, tool, text, is_error }) {
    const caption = this.#calls.get(call_id)?.args?.caption;
    const [, name, kept] = (tool === "send_file" && text.match(/^(.+) goes with your reply\. Kept as media\/(.+)$/)) || [];
    this.#finish(call_id, text, is_error);
    if (kept) this.node.append(sharedFile({ url: `/api/media/${encodeURIComponent(kept)}`, name, caption }));
  }
}

function parsed(json) {
  try {
    return JSON.parse(json);
  } catch {
    return { arguments: json };
  }
}

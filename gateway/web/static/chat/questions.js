// Approvals and questions, answered where they were asked.

import { call } from "../api.js";
import { h } from "../dom.js";
import { t } from "../language.js";
import { button, field, form, submit } from "../parts.js";
import { kept, setTyped, typed, typedKeys } from "../typing.js";

const CHOICES = {
  once: [t("Allow once"), t("Allowed once"), "primary"],
  turn: [t("Allow for this turn"), t("Allowed for this turn")],
  no: [t("Refuse"), t("Refused")],
};

/** Characters that hide text or reorder it are spelt out, so that what is read is what runs. */
const visible = (text) =>
  text.replace(/(?![\n\t\u200d])[\p{Cc}\p{Cf}]/gu, (found) => `\\u{${found.codePointAt(0).toString(16)}}`);

export function closeQuestion(node, outcome) {
  node.classList.remove("open");
  node.lastChild.replaceWith(h("p.status.literal", outcome));
}

export function approval({ id, tool, summary, why, choices, new_conversation_helps }, startAnew) {
  const choose = (choice) => button(CHOICES[choice][0], async () => {
    await call("POST", `/api/approvals/${id}`, { choice });
    closeQuestion(node, CHOICES[choice][1]);
  }, CHOICES[choice][2]);
  const node = h("section.ask.open", { "aria-label": t("Approval"), "data-ask": id },
    h("h2", t("Allow {tool}?", { tool })),
    h("pre", visible(summary)),
    why && h("p", why),
    h("div.row", choices.map(choose), new_conversation_helps && startAnew && button(t("Start a new conversation"), startAnew)),
  );
  return node;
}

/** A question ends with its turn, as on a reload. This gives what was typed for it and never sent, once. */
export function takeUnsentAnswers(chat) {
  return typedKeys(`question:${chat}:`).sort().map((key) => {
    const text = typed(key);
    setTyped(key, null);
    return text;
  });
}

export function questions({ id, chat, questions }) {
  const boxes = questions.map(({ options }, place) => kept(`question:${chat}:${id}:${place}`,
    h("input", { required: true, maxlength: 10000, placeholder: options.length > 0 && t("Write an answer, or pick one") })));
  const answer = async () => {
    const answers = boxes.map((box) => box.value);
    await call("POST", `/api/questions/${id}`, { answers });
    for (const box of boxes) setTyped(box.dataset.typed, null);
    closeQuestion(node, questions.map(({ question }, place) => `${question} ${answers[place]}`).join("\n"));
  };
  const pick = (place, option) => () => {
    boxes[place].value = option;
    setTyped(boxes[place].dataset.typed, option);
    if (questions.length === 1) return answer();
  };
  const node = h("section.ask.open", { "aria-label": t("Questions"), "data-ask": id }, form(answer,
    questions.map(({ question, options }, place) => h("div.stack",
      field(question, boxes[place]),
      options.length && h("div.row", options.map((option) => button(option, pick(place, option)))),
    )),
    h("div.row", submit(t("Answer"))),
  ));
  return node;
}

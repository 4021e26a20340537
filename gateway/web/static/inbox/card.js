// A chat that waits for the owner. New words make a new card, so Send only ever sends what is shown above it.

import { call } from "../api.js";
import { fill, h, keyedList } from "../dom.js";
import { moment } from "../formats.js";
import { overview } from "../overview.js";
import { button, form, submit, toast } from "../parts.js";
import { initial } from "../pictures.js";

const LABELS = { send: "Send", edit: "Edit", skip: "Skip", claim: "I’ll handle it", publish: "Add to public facts" };
const ORDER_LABELS = { send: "Accept", edit: "Change", decline: "Decline", ready: "Ready: tell them" };
const LOOKS = { send: "primary", skip: "quiet", claim: "quiet" };
const SETTLE_MS = 450;

/** Unfinished edits by chat. They outlast a card that is redrawn because the contact wrote again. */
const drafts = new Map();

export const propose = (chat, text) => call("POST", "/api/whatsapp/cards", { chat, text });

export const chatLink = (chat) => h("a", { href: `#/inbox/chats/${chat.id}` }, h("bdi", chat.title));

/** Shows cards in `parent`. `refresh` fetches them again. */
export function cardList(parent, refresh, whenEmpty) {
  const show = keyedList(parent, (each) => card(each, () => Promise.all([refresh(), overview.refresh()])), whenEmpty);
  let timer;
  return (cards) => {
    const focused = document.activeElement.closest(".card")?.dataset.chat;
    const wasTyping = document.activeElement.matches("textarea");
    show(cards);
    if (focused && document.activeElement === document.body) {
      const successor = parent.querySelector(`.card[data-chat="${focused}"]`) ?? parent.querySelector(".card");
      ((wasTyping && successor?.querySelector("textarea")) || successor)?.focus();
    }
    // A card that moves under the pointer must not take the click that was meant for another.
    parent.classList.toggle("settling", parent.isConnected);
    clearTimeout(timer);
    timer = setTimeout(() => parent.classList.remove("settling"), SETTLE_MS);
  };
}

function card({ id, chat, messages, reasons, proposal, owners_words, status, order, actions, raised_at, state }, refresh) {
  const answer = h("div.stack");

  async function press(action) {
    try {
      const { remark } = await call("POST", `/api/whatsapp/cards/${id}/${action}`);
      if (remark && action !== "send") toast(remark);
    } finally {
      await refresh();
    }
  }

  function showProposal() {
    fill(answer,
      proposal && h("div.proposal", h("h3", owners_words ? "Your answer" : "Proposed answer"), h("p.literal", { dir: "auto" }, proposal)),
      status && h("p.status", status),
      actions.length && h("div.row", actions.map((action) =>
        button((order ? ORDER_LABELS : LABELS)[action], action === "edit" ? () => showEditor().focus() : () => press(action), LOOKS[action]))),
    );
  }

  function showEditor() {
    const oninput = () => drafts.set(chat.id, box.value);
    const box = h("textarea", { rows: 3, required: true, dir: "auto", "aria-label": "Your answer", value: drafts.get(chat.id) ?? proposal, oninput });
    const cancel = () => {
      drafts.delete(chat.id);
      showProposal();
      node.focus();
    };
    const save = async () => {
      await propose(chat.id, box.value);
      drafts.delete(chat.id);
      box.closest(".card").focus();
      await refresh();
    };
    box.addEventListener("keydown", (event) => event.key === "Escape" && cancel());
    fill(answer, form(save, box, h("div.row", submit("Use this answer"), button("Cancel", cancel, "quiet"), h("small", "It is sent when you press Send."))));
    return box;
  }

  const node = h(`article.card.${state}`, { tabindex: -1, "aria-label": chat.title, "data-chat": chat.id },
    h("header.row", initial(chat.title), h("h2", chatLink(chat)), h("time", moment(messages[0]?.seen_at ?? raised_at))),
    messages.length && h("div.bubbles", messages.map(({ text }) => h("p.bubble", { dir: "auto" }, text))),
    state !== "approved" && reasons.length && h("div.reasons", reasons.map((reason) => h("p", reason))),
    answer,
  );
  if (drafts.has(chat.id) && actions.includes("edit")) showEditor();
  else showProposal();
  return node;
}

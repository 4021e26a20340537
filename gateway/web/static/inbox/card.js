// One item of the inbox: a waiting chat, or a card. New words make a new card, so Send only ever sends what is shown above it.

import { call, get } from "../api.js";
import { fill, h, keyedList } from "../dom.js";
import { moment } from "../formats.js";
import { t } from "../language.js";
import { badge, button, form, submit, toast } from "../parts.js";
import { initial } from "../pictures.js";
import { kept, setTyped, typed, typedKeys } from "../typing.js";
import { unsent } from "./queue.js";

const LABELS = { send: t("Send"), edit: t("Edit"), skip: t("Skip"), claim: t("I'll handle it"), publish: t("Add to public facts") };
const ORDER_LABELS = { send: t("Accept"), edit: t("Change"), decline: t("Decline"), ready: t("Ready: tell them") };
const LOOKS = { send: "primary", other: "primary", skip: "quiet", claim: "quiet" };
const SETTLE_MS = 450;

export const propose = (chat, text) => call("POST", "/api/whatsapp/cards", { chat, text });

export const chatLink = (chat, tab) => (chat.id ? h("a", { href: `#/inbox/${tab}/${chat.id}` }, h("bdi", chat.title)) : h("bdi", chat.title));

/**
 * The waiting list, then the cards that it does not hold: those of groups, the owner's own, and those just sent.
 * Each item is {chat, card, entry, isOpen}, with a card, an entry or both. A held message is {chat, held, isOpen}.
 */
export async function waitingItems() {
  const [{ waiting, held }, { cards }] = await Promise.all([get("/api/whatsapp/waiting"), get("/api/whatsapp/cards")]);
  const listed = new Set(waiting.map(({ card }) => card?.id));
  return [
    ...waiting.map(({ card, ...entry }) => ({ chat: entry.chat, card, entry, isOpen: entry.state !== "sending" })),
    ...held.map((message) => ({ chat: message.chat, held: { ...message, is_held: true }, isOpen: true })),
    ...cards.filter(({ id }) => !listed.has(id)).map((card) => ({ chat: card.chat, card, isOpen: card.state !== "approved" })),
  ];
}

/** An edit belongs to its card. Without a card, it belongs to this entry of the waiting list. */
export const editKey = ({ chat, card, entry }) => `edit:${chat.id}:${card ? card.id : `since-${entry.since}`}`;

/** The keys of a chat's edits whose cards have closed. */
export const strandedEdits = (chatId, items) =>
  typedKeys(`edit:${chatId}:`).filter((key) => !items.some((item) => item.isOpen && !item.held && editKey(item) === key));

/** Shows items in `parent`. `refresh` fetches them again. */
export function cardList(parent, refresh, whenEmpty) {
  const editing = new Set();
  const show = keyedList(parent, (item) => (item.held ? unsent(item.held, refresh) : drawItem(item, refresh, editing)), whenEmpty);
  let timer;
  return (items) => {
    const [focused, before] = [document.activeElement, [...parent.children]];
    const place = before.findIndex((node) => node.contains(focused));
    show(items.map((item) => ({ ...item, hasStranded: strandedEdits(item.chat.id, items).length > 0 })));
    if (place >= 0 && document.activeElement !== focused) {
      const box = [...parent.querySelectorAll("textarea")].find((each) => each.dataset.typed === focused.dataset.typed);
      (box ?? parent.children[place] ?? parent.lastChild)?.focus({ preventScroll: true });
      box?.setSelectionRange(focused.selectionStart, focused.selectionEnd);
    }
    if (before.every((node, at) => node === parent.children[at])) return;
    // A card that moves under the pointer must not take the click that was meant for another.
    parent.classList.toggle("settling", parent.isConnected);
    clearTimeout(timer);
    timer = setTimeout(() => parent.classList.remove("settling"), SETTLE_MS);
  };
}

function whose({ order, written_by, owners_words }) {
  if (order) return t("Accept sends:");
  if (written_by) return t("{name}'s answer:", { name: written_by });
  return owners_words ? t("Your answer:") : t("Proposed answer:");
}

function drawItem(item, refresh, editing) {
  const { chat, card, entry, isOpen } = item;
  const key = editKey(item);
  const answer = h("div.stack.answering");

  async function post(path) {
    try {
      return await call("POST", `/api/whatsapp/${path}`);
    } finally {
      await refresh();
    }
  }

  async function press(action) {
    const { remark } = await post(`cards/${card.id}/${action}`);
    if (remark && action !== "send" && action !== "other") toast(remark);
  }

  async function draft({ currentTarget }) {
    fill(currentTarget, t("Drafting…"));
    await post(`waiting/${entry.id}/draft`).finally(() => fill(currentTarget, t("Draft")));
  }

  function buttons() {
    const edit = () => showEditor().focus();
    const labels = card?.order ? ORDER_LABELS : { ...LABELS, ...card?.labels, edit: card?.proposal ? LABELS.edit : t("Answer") };
    const onCard = (card?.actions ?? []).map((action) => labels[action] && button(labels[action], action === "edit" ? edit : () => press(action), LOOKS[action]));
    const offered = entry && isOpen ? entry.actions : [];
    const hasOpenCard = card?.actions.includes("edit");
    const isQuiet = (node) => node.classList.contains("quiet");
    return [
      ...onCard,
      !hasOpenCard && offered.includes("answer") && button(t("Answer"), edit),
      !(hasOpenCard && (card.proposal || card.order)) && offered.includes("draft") && button(t("Draft"), draft),
      // Skip takes them off the list too.
      !card?.order && !card?.actions.includes("skip") && offered.includes("dismiss") && button(t("Dismiss"), () => post(`waiting/${entry.id}/dismiss`), "quiet"),
    ].filter(Boolean).sort((one, other) => isQuiet(one) - isQuiet(other));
  }

  function showProposal() {
    const send = entry?.send;
    fill(answer,
      card?.proposal && h("div.proposal", h("h3", whose(card)), h("p.literal", { dir: "auto" }, card.proposal)),
      card?.offer && h("div.proposal", h("h3", card.offer.heading), h("p.literal", { dir: "auto" }, card.offer.text)),
      card?.status ? h("p.status", card.status) : send && h("p.status.literal", `${send.status}: `, h("bdi", send.text)),
      !chat.id && h("p.status", t("Only its notification has been seen. Answer on the phone.")),
      h("div.row", buttons()),
    );
  }

  function showEditor() {
    editing.add(key);
    const box = kept(key, h("textarea", { rows: 3, required: true, dir: "auto", "aria-label": t("Your answer") }), () => card?.proposal ?? "");
    const forget = () => {
      editing.delete(key);
      setTyped(key, null);
    };
    const close = () => {
      forget();
      showProposal();
      node.focus({ preventScroll: true });
    };
    const save = async () => {
      await propose(chat.id, box.value);
      forget();
      // The editor stays until the new card replaces it, or the old words would be offered to send.
      await refresh();
    };
    fill(answer, form(save, box, h("div.row", submit(t("Use this answer")), button(t("Cancel"), close, "quiet"), h("small", t("It is sent when you press Send.")))));
    return box;
  }

  const messages = (entry ?? card).messages;
  const reasons = !isOpen ? [] : card?.reasons.length ? card.reasons : [!card && entry.why].filter(Boolean);
  const node = h(`article.card.${isOpen ? "open" : "approved"}`, { tabindex: -1, "aria-label": chat.title, "data-chat": chat.id },
    h("header.row", initial(chat.title), h("h2.one-line", chatLink(chat, "waiting")), h("time", moment(entry?.since ?? card.raised_at))),
    messages.length && h("div.bubbles", messages.map(({ text }) => h("p.bubble", { dir: "auto" }, text))),
    reasons.length && h("div.reasons", reasons.map((reason) => h("p", reason))),
    item.hasStranded && h("a.stranded", { href: `#/inbox/waiting/${chat.id}` }, badge(t("Unsent text"), "warn")),
    answer,
  );
  const show = () => (isOpen && (editing.has(key) || typed(key) !== null) ? showEditor() : showProposal());
  // The same card is in the list and in its conversation, and may have been edited in the other.
  node.addEventListener("shown-again", () => {
    editing.delete(key);
    show();
  });
  show();
  return node;
}

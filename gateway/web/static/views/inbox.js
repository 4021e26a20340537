// A list beside a conversation. A phone shows one at a time, and the list keeps its place meanwhile.

import { watch } from "../api.js";
import { fill, h } from "../dom.js";
import { cardList, waitingItems } from "../inbox/card.js";
import { chats, search } from "../inbox/chats.js";
import { conversation, firstMessage } from "../inbox/conversation.js";
import { overallMode } from "../inbox/modes.js";
import { queue } from "../inbox/queue.js";
import { rounds } from "../inbox/rounds.js";
import { t } from "../language.js";
import { overview } from "../overview.js";
import { button, empty, tabs } from "../parts.js";

const TABS = { waiting: t("Waiting"), chats: t("Chats"), queue: t("Queue"), rounds: t("Rounds") };

export const inbox = {
  id: "inbox",
  title: t("Inbox"),
  icon: "inbox",
  async draw(parts, signal) {
    const waiting = Object.assign(new EventTarget(), { items: [], refresh: () => Promise.all([refresh(), overview.refresh()]) });
    const [head, refresh] = await Promise.all([overallMode(signal), watch(waitingItems, signal, (items) => {
      waiting.items = items;
      waiting.dispatchEvent(new Event("changed"));
    })]);
    const [menu, list, beside] = [h("div.listed"), h("div.stack.roomy.listed"), h("div.beside")];
    const side = h("section.side", { "aria-label": t("Inbox") }, head, search(), menu, list);
    const node = h("div.inbox", side, beside);
    const [showList, showBeside] = [pane(list, signal), pane(beside, signal)];
    let chosen;

    function markChosen() {
      for (const each of side.querySelectorAll("[data-chat]")) {
        const wasChosen = each.classList.contains("chosen");
        if (!each.classList.toggle("chosen", each.dataset.chat === chosen) && wasChosen) each.dispatchEvent(new Event("shown-again"));
      }
    }

    node.follow = async ([named, chat, ...rest]) => {
      const tab = Object.hasOwn(TABS, named) ? named : "waiting";
      chosen = chat;
      node.classList.toggle("reading", Boolean(chat));
      fill(menu, tabs(t("Inbox"), "inbox", TABS, tab));
      markChosen();
      await Promise.all([
        showList(tab, (signal) => ({ chats, queue, rounds, waiting: waitingList })[tab](signal, waiting)),
        showBeside(JSON.stringify([tab, chat, rest]), (signal) => {
          if (chat === "new") return firstMessage(rest[0], rest[1], tab, signal);
          return chat ? conversation(Number(chat), tab, waiting, signal) : empty("chat", t("Choose a chat"), t("Or search for anyone, to read or write."));
        }),
      ]);
    };
    new MutationObserver(markChosen).observe(side, { childList: true, subtree: true });
    await node.follow(parts);
    return node;
  },
};

/** A function that draws in `parent`, unless it shows the thing of that name already. */
function pane(parent, outerSignal) {
  let shown, visit;
  return async function show(name, draw) {
    if (name === shown) return;
    shown = name;
    visit?.abort();
    const signal = AbortSignal.any([outerSignal, (visit = new AbortController()).signal]);
    // Nothing may be typed into the last chat while the next one loads.
    fill(parent);
    let drawn;
    try {
      drawn = await draw(signal);
    } catch (error) {
      const again = () => {
        shown = null;
        return show(name, draw);
      };
      drawn = empty("close", t("This could not be shown"), error.message);
      drawn.append(h("div.row", button(t("Try again"), again), h("a.button.quiet", { href: "#/inbox" }, t("Back to the list"))));
    }
    if (signal.aborted) return;
    for (const log of fill(parent, drawn).querySelectorAll(".log")) log.scrollTop = log.scrollHeight;
  };
}

function waitingList(signal, waiting) {
  const list = h("div.stack");
  const show = cardList(list, waiting.refresh, () => empty("check", t("Nobody is waiting"), t("Everyone who is owed an answer appears here.")));
  const update = () => show(waiting.items.toSorted((one, other) => other.isOpen - one.isOpen));
  waiting.addEventListener("changed", update, { signal });
  update();
  return list;
}

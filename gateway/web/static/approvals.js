// Approvals that jobs and routines wait for. They are shown on every page, and on Telegram.

import { approval } from "./chat/questions.js";
import { h } from "./dom.js";
import { t } from "./language.js";

const SETTLE_MS = 700;
let settling;

export const backgroundApprovals = h("div.approvals.stack", { role: "region", "aria-label": t("Waiting for your approval"), hidden: true });

/** Those that still wait are left alone, so that a button never moves or loses the focus for no reason. */
export function showApprovals(waiting) {
  const shown = new Map([...backgroundApprovals.children].map((node) => [node.dataset.ask, node]));
  if (waiting.length === shown.size && waiting.every(({ id }) => shown.has(id))) return;
  // A button that appears or moves under the pointer must not take a click that was meant for something else.
  backgroundApprovals.classList.add("settling");
  clearTimeout(settling);
  settling = setTimeout(() => backgroundApprovals.classList.remove("settling"), SETTLE_MS);
  for (const each of waiting) if (!shown.delete(each.id)) backgroundApprovals.append(approval(each));
  for (const node of shown.values()) node.remove();
  backgroundApprovals.hidden = !waiting.length;
}

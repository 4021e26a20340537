import { call, watch } from "../api.js";
import { fill, h } from "../dom.js";
import { chats, oneChat } from "../inbox/chats.js";
import { facts } from "../inbox/facts.js";
import { MODES } from "../inbox/modes.js";
import { rounds } from "../inbox/rounds.js";
import { waiting } from "../inbox/waiting.js";
import { guarded, button, page, select, tabs, toast } from "../parts.js";

const TABS = { waiting: "Waiting", rounds: "Rounds", chats: "Chats", facts: "Public facts" };

export const inbox = {
  id: "inbox",
  title: "Inbox",
  icon: "inbox",
  async draw([tab = "waiting", chatId], signal) {
    if (chatId) return oneChat(Number(chatId), signal);
    const [content, [lead, tools, notices]] = await Promise.all([
      ({ rounds, chats, facts }[tab] ?? waiting)(signal),
      handling(signal),
    ]);
    return page("Inbox", lead, tools, notices, tabs("Inbox", "inbox", TABS, tab), content);
  },
};

async function handling(signal) {
  const lead = h("span");
  const notices = h("div.stack");
  const change = async (changes) => {
    await call("PATCH", "/api/whatsapp", changes);
    await refresh();
    toast("Saved");
  };
  const { never, ...forAll } = MODES;
  const names = Object.fromEntries(Object.entries(forAll).map(([id, [name]]) => [id, name]));
  const mode = select(names, "", { "aria-label": "Mode for all chats", onchange: guarded(() => change({ mode: mode.value })) });
  let isHeld, shown;
  const pause = button("Pause", () => change({ paused: !isHeld }));
  const refresh = await watch("/api/health", signal, ({ parts: { whatsapp } }) => {
    const state = JSON.stringify([whatsapp.mode, whatsapp.paused, whatsapp.ok, whatsapp.troubles]);
    if (state === shown) return;
    shown = state;
    isHeld = whatsapp.paused || whatsapp.troubles.some((trouble) => trouble.subject === "account");
    mode.value = whatsapp.mode;
    fill(pause, isHeld ? "Resume" : "Pause");
    fill(lead, whatsapp.paused ? "Paused: no chat is opened until you resume." : MODES[whatsapp.mode][1]);
    fill(notices, !whatsapp.ok && h("p.notice.warn", "WhatsApp needs attention. ", h("a", { href: "#/health" }, "See what is wrong")));
  });
  return [lead, h("div.row", mode, pause), notices];
}

import { call, get, watch } from "../api.js";
import { newRoom } from "../chat/rooms.js";
import { pausedPlans, progressPath, running, Thread } from "../chat/thread.js";
import { withNames } from "../chat/transcript.js";
import "../clicks.js";
import { fill, h, keyedList } from "../dom.js";
import { channelName, moment } from "../formats.js";
import { t } from "../language.js";
import { nameOf, overview } from "../overview.js";
import { button, iconButton, select } from "../parts.js";
import { avatar, icon } from "../pictures.js";

const CONTINUED_HERE = ["web", "cli", "api", "desktop", "deck"];
// Rooms are listed by name. Agents' threads and routines' runs are opened from Work.
const LISTED = [...CONTINUED_HERE, "telegram", "code", "guest"];
const JOBS_MS = 1000;
const PAGE_CHATS = 100;
const MAX_CHATS = 500;
const NEW_CHAT = "deskhand-new-chat";

let listed = PAGE_CHATS;

const addressOf = (id) => `#/chat/${encodeURIComponent(id)}`;

export const chat = {
  id: "chat",
  title: t("Chat"),
  icon: "chat",
  async draw([id], signal) {
    const { rooms } = await get("/api/rooms");
    const room = rooms.find((each) => each.conversation === id);
    const stored = id && !room && !running.has(id) ? await get(`/api/conversations/${encodeURIComponent(id)}?turns=0`) : null;
    const thread = running.get(id) ?? (room ? roomThread(room) : stored ? storedThread(stored) : newThread(await newChatId()));
    if (stored) await thread.follow(stored);

    const title = h("h1.one-line.grow", room ? `# ${room.name}` : t("New chat"));
    const bin = iconButton("bin", room ? t("Delete this room") : t("Delete this chat"), () => remove(thread.about));
    bin.hidden = !id;
    const list = h("ul", { onclick: () => view.classList.remove("listing") });
    const showList = keyedList(list, link, () => h("li.remark", t("Your chats will be listed here.")));
    const older = button(t("Show older chats"), () => {
      listed = Math.min(listed + PAGE_CHATS, MAX_CHATS);
      go(location.hash);
    }, "quiet");
    const looks = await Promise.all([
      watch(`/api/conversations?limit=${listed}&channel=${LISTED.join("&channel=")}`, signal, ({ conversations }) => {
        const entries = [
          ...rooms.map((each) => [each.conversation, `# ${each.name}`, each.members.map(nameOf).join(", ")]),
          ...conversations.map((each) => [each.id, each.title, subtitle(each)]),
        ];
        showList(entries.map((entry) => [...entry, entry[0] === thread.about.id]));
        older.hidden = conversations.length < listed || listed === MAX_CHATS;
      }),
      watch(progressPath(thread.about.id), signal, async (own) => {
        if (!own) return;
        if (!room) fill(title, own.channel === "a2a" ? withNames(own.title) : own.title);
        bin.hidden = false;
        // Check the address, because it changes a moment before this view is told that it has closed.
        if (location.hash === "#/chat") history.replaceState(null, "", addressOf(own.id));
        await thread.follow(own);
      }, JOBS_MS),
      watch("/api/jobs?open=1", signal, ({ jobs }) => thread.showJobs(jobs), JOBS_MS),
    ]);
    thread.onChange = () => Promise.allSettled(looks.map((look) => look()));

    const fresh = button([icon("plus"), t("New chat")], () => go("#/chat"));
    const toggle = h("span.narrow-only", button(t("Chats"), () => view.classList.add("listing")));
    const close = h("span.narrow-only", iconButton("close", t("Back to the chat"), () => view.classList.remove("listing")));
    const view = h("div.chat",
      h("nav.history", { "aria-label": t("Conversations") }, h("div.row", fresh, newRoom(), close), list, older),
      h("div.thread", h("header.thread-head", toggle, title, bin), thread.log, thread.foot),
    );
    return view;
  },
};

/** Open the address even if it is the current one, as it is for a new chat with nothing stored yet. */
function go(hash) {
  history.pushState(null, "", hash);
  dispatchEvent(new Event("hashchange"));
}

const subtitle = ({ agent, channel, updated_at }) => [agent, channel !== "web" && channelName(channel), moment(updated_at)].filter(Boolean).join(" · ");

function link([id, title, detail, isCurrent]) {
  return h("li", h("a", { href: addressOf(id), "aria-current": isCurrent && "page" }, h("span.one-line", title), h("small.one-line", detail)));
}

async function remove({ id, room }) {
  const paused = pausedPlans((await get("/api/jobs?open=1")).jobs, id);
  if (!confirm(paused.length ? t("Delete it, with all its messages, and cancel its paused plan?") : t("Delete it, with all its messages?"))) return;
  await call("DELETE", room ? `/api/rooms/${encodeURIComponent(room)}` : `/api/conversations/${encodeURIComponent(id)}`);
  if (room) await Promise.all(paused.map((job) => call("POST", `/api/plans/${job.id}/cancel`)));
  go("#/chat");
}

function storedThread({ id, project, agent, channel }) {
  return new Thread({ id, project, agent, isReadOnly: !CONTINUED_HERE.includes(channel) });
}

function roomThread({ conversation, name, members }) {
  const welcome = h("div.empty", h("h2", `# ${name}`), h("p", t("With {names}.", { names: members.map(nameOf).join(", ") })));
  return new Thread({ id: conversation, room: name }, welcome);
}

/** A new chat keeps its id until it is stored, so that its unsent text is found again after a reload. */
async function newChatId() {
  const last = sessionStorage.getItem(NEW_CHAT);
  if (last && !running.has(last) && !(await get(progressPath(last)))) return last;
  const id = crypto.getRandomValues(new BigUint64Array(1))[0].toString(16);
  sessionStorage.setItem(NEW_CHAT, id);
  return id;
}

function newThread(id) {
  const partners = overview.projects.flatMap(({ id: project, name, agents }) =>
    [null, ...agents].map((agent) => ({ project, agent, label: project ? `${nameOf(agent)} · ${name}` : nameOf(agent) })));
  const about = { id, ...partners[0] };
  const partner = select(partners.map(({ label }) => label), 0, { "aria-label": t("Talk to"), onchange: () => Object.assign(about, partners[partner.value]) });
  return new Thread(about, h("div.empty.welcome",
    avatar(overview.icon),
    h("h2", t("What can I do for you?")),
    h("p", t("Ask who wrote today, have a message sent, or start with /plan for a longer piece of work.")),
    partners.length > 1 && partner,
  ));
}

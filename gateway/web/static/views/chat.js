import { call, get, watch } from "../api.js";
import { newRoom } from "../chat/rooms.js";
import { running, Thread } from "../chat/thread.js";
import { fill, h, keyedList } from "../dom.js";
import { moment } from "../formats.js";
import { nameOf, overview } from "../overview.js";
import { button, iconButton, select } from "../parts.js";
import { avatar, icon } from "../pictures.js";

const CONTINUED_HERE = ["web", "cli", "api", "desktop", "deck"];
// Rooms are listed by name, and agents' threads are opened from their jobs.
const UNLISTED = ["group", "a2a"];
const JOBS_MS = 1000;

const addressOf = (id) => `#/chat/${encodeURIComponent(id)}`;

export const chat = {
  id: "chat",
  title: "Chat",
  icon: "chat",
  async draw([id], signal) {
    const { rooms } = await get("/api/rooms");
    const room = rooms.find((each) => each.conversation === id);
    const stored = id && !room && !running.has(id) ? await get(`/api/conversations/${encodeURIComponent(id)}?turns=0`) : null;
    const thread = running.get(id) ?? (room ? roomThread(room) : stored ? storedThread(stored) : newThread());
    if (stored) await thread.follow(stored);

    const title = h("h1.one-line.grow", room ? `# ${room.name}` : (stored?.title ?? "New chat"));
    const bin = iconButton("bin", room ? "Delete this room" : "Delete this chat", () => remove(thread.about));
    bin.hidden = !id;
    const list = h("ul", { onclick: () => view.classList.remove("listing") });
    const showList = keyedList(list, link, () => h("li.remark", "Your chats will be listed here."));
    const [refresh] = await Promise.all([
      watch("/api/conversations?limit=100", signal, async ({ conversations }) => {
        const own = conversations.find((each) => each.id === thread.about.id);
        const entries = [
          ...rooms.map((each) => [each.conversation, `# ${each.name}`, each.members.map(nameOf).join(", ")]),
          ...conversations.filter((each) => !UNLISTED.includes(each.channel)).map((each) => [each.id, each.title, subtitle(each)]),
        ];
        showList(entries.map((entry) => [...entry, entry[0] === thread.about.id]));
        if (!own) return;
        if (!room) fill(title, own.title);
        bin.hidden = false;
        // By the address itself: it changes a moment before this view hears that it has been left.
        if (location.hash === "#/chat") history.replaceState(null, "", addressOf(own.id));
        await thread.follow(own);
      }),
      watch("/api/jobs?open=1", signal, ({ jobs }) => thread.showJobs(jobs), JOBS_MS),
    ]);
    thread.onChange = () => refresh().catch(() => {});

    const fresh = button([icon("plus"), "New chat"], () => go("#/chat"));
    const toggle = h("span.narrow-only", button("Chats", () => view.classList.add("listing")));
    const close = h("span.narrow-only", iconButton("close", "Back to the chat", () => view.classList.remove("listing")));
    const view = h("div.chat",
      h("nav.history", { "aria-label": "Conversations" }, h("div.row", fresh, newRoom(), close), list),
      h("div.thread", h("header.thread-head", toggle, title, bin), thread.log, thread.foot),
    );
    return view;
  },
};

/** Also where the address is the present one, as it is for a new chat with nothing stored yet. */
function go(hash) {
  history.pushState(null, "", hash);
  dispatchEvent(new Event("hashchange"));
}

const subtitle = ({ agent, channel, updated_at }) => [agent, channel !== "web" && channel, moment(updated_at)].filter(Boolean).join(" · ");

function link([id, title, detail, isCurrent]) {
  return h("li", h("a", { href: addressOf(id), "aria-current": isCurrent && "page" }, h("span.one-line", title), h("small.one-line", detail)));
}

async function remove({ id, room }) {
  if (!confirm("Delete it, with all its messages?")) return;
  await call("DELETE", room ? `/api/rooms/${encodeURIComponent(room)}` : `/api/conversations/${encodeURIComponent(id)}`);
  go("#/chat");
}

function storedThread({ id, project, agent, channel }) {
  return new Thread({ id, project, agent, isReadOnly: !CONTINUED_HERE.includes(channel) });
}

function roomThread({ conversation, name, members }) {
  const welcome = h("div.empty", h("h2", `# ${name}`), h("p", `With ${members.map(nameOf).join(", ")}.`));
  return new Thread({ id: conversation, room: name }, welcome);
}

function newThread() {
  const id = crypto.getRandomValues(new BigUint64Array(1))[0].toString(16);
  const partners = overview.projects.flatMap(({ id: project, name, agents }) =>
    [null, ...agents].map((agent) => ({ project, agent, label: project ? `${nameOf(agent)} · ${name}` : nameOf(agent) })));
  const about = { id, ...partners[0] };
  const partner = select(partners.map(({ label }) => label), 0, { "aria-label": "Talk to", onchange: () => Object.assign(about, partners[partner.value]) });
  return new Thread(about, h("div.empty.welcome",
    avatar(overview.icon),
    h("h2", "What can I do for you?"),
    h("p", "Ask who wrote today, have a message sent, or start with /plan for a longer piece of work."),
    partners.length > 1 && partner,
  ));
}

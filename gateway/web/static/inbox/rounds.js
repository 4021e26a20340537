import { get, watch } from "../api.js";
import { fill, h, keyedList } from "../dom.js";
import { counted, moment } from "../formats.js";
import { badge, button, empty } from "../parts.js";
import { initial } from "../pictures.js";
import { chatLink } from "./card.js";

const REPLIES = { sent: ["Answered", "good"], failed: ["Not sent", "bad"], expired: ["Not sent", "bad"] };
const ACTIONS = {
  card: ["Asked you", "warn"],
  tell: ["For you", "warn"],
  leave: ["Left alone"],
  report: ["Passed on"],
};

export async function rounds(signal) {
  const list = h("div.stack.roomy");
  const more = h("div.row");
  const show = keyedList(list, round, () => empty("work", "No rounds yet", "Each time new messages are read, what was done about them is kept here."));
  let isPaging = false;

  function showPages(all, before) {
    show(all);
    fill(more, before && button("Earlier rounds", async () => {
      isPaging = true;
      const page = await get(`/api/whatsapp/rounds?before=${before}`);
      showPages([...all, ...page.rounds], page.before);
    }));
  }

  await watch("/api/whatsapp/rounds", signal, (page) => isPaging || showPages(page.rounds, page.before));
  return [list, more];
}

function round({ decisions }) {
  const chats = new Set(decisions.map((each) => each.chat.id));
  return h("section",
    h("h2.caption", `${moment(decisions.at(-1).at)} · ${counted(chats.size, "chat")}`),
    h("ul.panel.rows", decisions.toReversed().map(decision)),
  );
}

function decision({ chat, messages, action, urgent, outcome, send }) {
  const replied = REPLIES[send?.state] ?? ["Reply not confirmed", "warn"];
  const label = urgent ? ["Urgent", "bad"] : (ACTIONS[action] ?? replied);
  return h("li.entry", initial(chat.title), h("div.grow",
    h("div.row.spread", h("h3", chatLink(chat)), badge(...label)),
    messages.map(({ text }) => h("p.literal", { dir: "auto" }, text)),
    send && h("p.outcome.literal", `${send.status}: `, h("bdi", send.text)),
    outcome && h("p.outcome", outcome),
  ));
}

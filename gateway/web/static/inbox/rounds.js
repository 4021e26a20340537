import { get, watch } from "../api.js";
import { fill, h, keyedList } from "../dom.js";
import { moment } from "../formats.js";
import { t } from "../language.js";
import { badge, button, empty } from "../parts.js";
import { initial } from "../pictures.js";
import { chatLink } from "./card.js";

const REPLIES = { sent: [t("Answered"), "good"], failed: [t("Not sent"), "bad"], expired: [t("Not sent"), "bad"] };
const ACTIONS = {
  card: [t("Asked you"), "warn"],
  tell: [t("For you"), "warn"],
  leave: [t("Left alone")],
  report: [t("Passed on")],
};

export async function rounds(signal) {
  const [list, more] = [h("div.stack.roomy"), h("div.row")];
  const show = keyedList(list, round, () => empty("work", t("No rounds yet"), t("Each time new messages are read, what was done about them is kept here.")));
  let pages = 1;

  /** Every page is read again, so that none is outdated and no decision is missed between two pages. */
  async function read() {
    const all = await get("/api/whatsapp/rounds");
    for (let count = 1; count < pages && all.before; count++) {
      const { rounds, before } = await get(`/api/whatsapp/rounds?before=${all.before}`);
      if (rounds[0]?.reported_at === all.rounds.at(-1).reported_at) all.rounds.at(-1).decisions.push(...rounds.shift().decisions);
      all.rounds.push(...rounds);
      all.before = before;
    }
    return all;
  }

  const earlier = button(t("Earlier rounds"), () => {
    pages++;
    return refresh();
  });
  const refresh = await watch(read, signal, (all) => {
    show(all.rounds);
    fill(more, all.before && earlier);
  });
  return [list, more];
}

function round({ decisions }) {
  const count = new Set(decisions.map((each) => each.chat.id)).size;
  return h("section",
    h("h2.caption", `${moment(decisions.at(-1).at)} · ${count === 1 ? t("1 chat") : t("{count} chats", { count })}`),
    h("ul.panel.rows", decisions.toReversed().map(decision)),
  );
}

function decision({ chat, messages, action, urgent, outcome, send }) {
  const replied = REPLIES[send?.state] ?? [t("Reply not confirmed"), "warn"];
  const label = urgent ? [t("Urgent"), "bad"] : (ACTIONS[action] ?? replied);
  return h("li.entry", initial(chat.title), h("div.grow",
    h("div.row.spread", h("h3", chatLink(chat, "rounds")), badge(...label)),
    messages.map(({ text }) => h("p.literal", { dir: "auto" }, text)),
    send && h("p.outcome.literal", `${send.status}: `, h("bdi", send.text)),
    outcome && h("p.outcome", outcome),
  ));
}

import { call } from "/static/api.js";
import { fill, h, keepScrolledToEnd, keyedList } from "/static/dom.js";
import { button, composer, iconButton, toast } from "/static/parts.js";

export function telegram(refresh) {
  let replyTo = null;
  const [bubbles, quote] = [h("div.bubbles"), h("div.row.quote")];
  const log = h("div.log", { tabindex: 0, role: "log", "aria-label": "Telegram messages" }, bubbles);
  const box = composer("Write as Marta, or try /pending", async (text) => {
    await call("POST", "/demo/telegram", { text, replyTo });
    fill(quote);
    replyTo = null;
    await refresh();
    log.scrollTop = log.scrollHeight;
  });

  function reply(message) {
    replyTo = message?.id ?? null;
    fill(quote, message && [h("small.one-line.grow", `Replying to: ${message.text}`), iconButton("close", "Do not reply", () => reply(null))]);
    box.firstChild.focus();
  }

  function bubble(message) {
    const press = (label) => async () => {
      const answer = await call("POST", "/demo/presses", { message: message.id, label });
      if (answer.toast) toast(answer.toast);
    };
    if (!message.from_bot) return h("p.bubble.own", message.text);
    return h("div.from-bot",
      h("p.bubble", styled(message), button("Reply", () => reply(message), "quiet")),
      message.keyboard.map((row) => h("div.keys", row.map((label) => button(label, press(label))))),
    );
  }

  const showMessages = keyedList(bubbles, bubble);
  return {
    show: (state) => keepScrolledToEnd(log, () => showMessages(state.telegram)),
    node: h("section.panel.device.telegram", { "aria-label": "Telegram" }, h("header.row", h("h2", "Marta’s Telegram")), log, quote, box),
  };
}

/** Telegram counts offsets in UTF-16 units, as JavaScript does. */
function styled({ text, entities }) {
  const pieces = [];
  let done = 0;
  for (const { type, offset, length } of entities.toSorted((one, other) => one.offset - other.offset)) {
    if (offset < done) continue;
    pieces.push(text.slice(done, offset), h({ bold: "strong", code: "code", pre: "code" }[type] ?? "span", text.slice(offset, (done = offset + length))));
  }
  return [...pieces, text.slice(done)];
}

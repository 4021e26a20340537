// Price lists, documents and photos. A file is read first, and is published only when the owner confirms what was read.

import { call, get, watch } from "../api.js";
import { fill, h, keyedList } from "../dom.js";
import { moment } from "../formats.js";
import { t } from "../language.js";
import { badge, button, empty, field, guarded, toast } from "../parts.js";
import { kept, setTyped } from "../typing.js";

const KINDS = { prices: t("Price list"), document: t("Document"), photo: t("Photo") };

export async function files(signal) {
  const [published, items, preview, count] = [h("ul.panel.rows"), h("ul.panel.rows"), h("div.stack"), h("small")];
  const search = h("input", { type: "search", placeholder: t("Find an item"), "aria-label": t("Find an item"), oninput: () => refresh().catch(() => {}) });
  const prices = h("section.stack", h("h2", t("Prices")), search, items, count);
  const showPublished = keyedList(published, (each) => publication(each, () => refresh()),
    () => h("li", empty("shop", t("Nothing is published"), t("Add a price list, a document or a photo for customers."))));
  const showItems = keyedList(items, (each) => item(each, () => refresh()), () => h("li.muted", t("Nothing found")));
  let limit;

  async function read(path, body) {
    fill(preview, h("p.muted", t("Reading…")));
    const { id, reading, question } = await call("POST", `/console/shop/${path}`, body).finally(() => fill(preview));
    const finish = async (method, path) => {
      await call(method, `/console/shop/previews/${id}${path}`);
      fill(preview);
      await refresh();
    };
    const choices = question?.choices.map((label, choice) => button(label, () => read(`previews/${id}/answer`, { choice })));
    fill(preview, h("section.ask.open", { "aria-label": t("Not published yet") },
      h("h2", t("Not published yet")),
      h("p.literal", reading),
      question && h("p.literal", h("strong", question.text)),
      h("div.row", choices ?? button(t("Publish"), () => finish("POST", "/publish"), "primary"), button(t("Cancel"), () => finish("DELETE", ""), "quiet")),
    ));
  }

  const chooser = h("input", { type: "file", onchange: guarded(async () => {
    const [file] = chooser.files;
    chooser.value = "";
    if (file.size > limit.bytes) throw new Error(limit.refusal);
    await read(`files?name=${encodeURIComponent(file.name)}`, file);
  }) });
  const link = kept("shop:link", h("input", { type: "url", required: true, placeholder: "https://" }));
  const readLink = async () => {
    await read("links", { link: link.value });
    setTyped("shop:link", null);
  };
  const refresh = await watch(() => get(`/console/shop?q=${encodeURIComponent(search.value)}`), signal, (shop) => {
    limit = shop.limit;
    showPublished(shop.publications);
    showItems(shop.items);
    prices.hidden = !shop.item_count;
    fill(count, shop.items.length < shop.item_count && t("Showing {shown} of {all}.", { shown: shop.items.length, all: shop.item_count }));
  });
  return [
    h("div.panel.padded.halves",
      field(t("Add a file"), chooser),
      h("form.inline", { onsubmit: guarded(readLink) }, field(t("Or a link to a spreadsheet"), link), h("button", t("Read")))),
    preview, published, prices,
  ];
}

function publication({ name, kind, is_linked, read_at, failure }, refresh) {
  const unpublish = async () => {
    if (!confirm(t("Unpublish {name}?", { name }))) return;
    await call("DELETE", "/console/shop", { name });
    await refresh();
  };
  return h("li",
    h("div.row", h("div.grow", h("h3", h("bdi", name)), h("small", `${KINDS[kind]} · ${moment(read_at)}`)), is_linked && badge(t("Link")), button(t("Unpublish"), unpublish, "quiet")),
    failure && h("p.notice.warn", failure));
}

function item({ id, name, price }, refresh) {
  const key = `price:${id}`;
  const box = kept(key, h("input.short", { required: true, inputmode: "decimal", placeholder: t("New price"), "aria-label": t("New price of {name}", { name }) }));
  const save = async () => {
    await call("PATCH", `/console/shop/items/${id}`, { price: box.value });
    setTyped(key, null);
    box.value = "";
    await refresh();
    toast(t("Saved. It holds until this list is published again."));
  };
  return h("li", h("form.row", { onsubmit: guarded(save) }, h("div.grow", h("h3", h("bdi", name)), h("p.muted", price ?? t("No price"))), box, h("button", t("Change"))));
}

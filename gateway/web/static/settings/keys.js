import { call } from "../api.js";
import { h, keyedList } from "../dom.js";
import { t } from "../language.js";
import { badge, button, field, form, submit, toast } from "../parts.js";

const SOURCES = { config: t("Key set"), env: t("Key from the environment") };

const secretBox = (attributes) => h("input", { type: "password", autocomplete: "off", ...attributes });
const foldout = (title, state, content) => h("li", h("details.foldout", h("summary", h("h3.grow", title), state), content));

export function keys(settings) {
  const [engines, telegram] = [h("ul.panel.rows"), h("ul.panel.rows")];
  const showEngines = keyedList(engines, (each) => (each ? engine(each, save) : newEngine(save)));
  const showTelegram = keyedList(telegram, (isSet) => bot(isSet, save));

  function show(latest) {
    showEngines([...latest.engines, null]);
    showTelegram([latest.has_telegram_token]);
  }

  async function save(event, method, path, body) {
    const fields = event.target.closest("form");
    const latest = await call(method, path, body);
    fields.reset();
    fields.closest("details").open = false;
    show(latest);
    toast(t("Saved"));
  }

  show(settings);
  return [
    h("p.muted", t("A key can be set or replaced here, but is never shown again.")),
    h("section", h("h2.caption", t("Model providers")), engines),
    h("section", h("h2.caption", "Telegram"), telegram),
  ];
}

function engine({ name, base_url, default_url, needs_key, key_source }, save) {
  const path = `/api/settings/engines/${encodeURIComponent(name)}`;
  const key = secretBox({ placeholder: key_source ? t("Unchanged") : needs_key ? "" : t("Optional") });
  const address = h("input", { type: "url", placeholder: default_url });
  address.defaultValue = base_url;
  const set = (event) => save(event, "PUT", path, { apiKey: key.value, baseUrl: address.value === base_url ? null : address.value });
  const clear = (event) => confirm(t("Remove the key and the address of {name}?", { name })) && save(event, "DELETE", path);
  return foldout(name, key_source ? badge(SOURCES[key_source], "good") : badge(needs_key ? t("No key") : t("Needs no key")), form(set,
    h("div.halves", field(t("Key"), key), field(t("Address"), address, key_source && t("A new address needs the key again."))),
    h("div.row", submit(t("Save")), (key_source === "config" || base_url) && button(t("Remove"), clear, "quiet")),
  ));
}

function newEngine(save) {
  const name = h("input", { required: true, pattern: "[\\w\\-]{1,64}", placeholder: "local", title: t("Letters, digits, - and _") });
  const address = h("input", { type: "url", required: true, placeholder: "http://localhost:8080/v1" });
  const key = secretBox({ placeholder: t("Optional") });
  const add = (event) => save(event, "PUT", `/api/settings/engines/${name.value}`, { apiKey: key.value, baseUrl: address.value });
  return foldout(t("Add another provider"), null, form(add,
    h("div.halves", field(t("Name"), name), field(t("Key"), key)),
    field(t("Address"), address, t("Any server that speaks Chat Completions.")),
    h("div.row", submit(t("Add"))),
  ));
}

function bot(isSet, save) {
  const token = secretBox({ required: true });
  const set = (event) => save(event, "PATCH", "/api/settings", { config: { "telegram.token": token.value } });
  return foldout(t("Bot"), isSet ? badge(t("Token set"), "good") : badge(t("No token")), form(set,
    field(t("Token"), token, t("From @BotFather. Then pair with: deskhand telegram pair")),
    h("div.row", submit(t("Save"))),
  ));
}

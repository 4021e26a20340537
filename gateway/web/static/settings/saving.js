import { call } from "../api.js";
import { h } from "../dom.js";
import { t } from "../language.js";
import { overview } from "../overview.js";
import { form, submit, toast } from "../parts.js";

/** A form that saves what `read` gives, as {identity, config}. Only edits are sent, so it undoes nobody else's. */
export function settingsForm({ read, check }, ...fields) {
  let saved = read();
  const edited = (now, before) =>
    Object.fromEntries(Object.entries(now ?? {}).filter(([key, value]) => JSON.stringify(value) !== JSON.stringify(before[key])));
  const save = async () => {
    check?.();
    const now = read();
    await call("PATCH", "/api/settings", { identity: edited(now.identity, saved.identity), config: edited(now.config, saved.config) });
    saved = now;
    await overview.refresh();
    toast(t("Saved"));
  };
  return h("div.panel.padded", form(save, fields, h("div.row", submit(t("Save")))));
}

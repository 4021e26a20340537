import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { t } from "../language.js";
import { overview } from "../overview.js";
import { button, form, submit, toast } from "../parts.js";
import { keptTogether } from "../typing.js";

/** A form that saves what `read` gives, as {identity, config}. Only edits are sent, so it undoes nobody else's.
 * What is typed in `texts`, its boxes by name, is kept until it is saved. `redraw` runs when their text is put back. */
export function settingsForm({ read, check, texts, redraw }, ...fields) {
  let saved = read();
  const [typing, unsaved] = [keptTogether("settings", texts), h("div.row")];
  redraw?.();
  for (const box of Object.values(texts)) box.addEventListener("typed-elsewhere", () => redraw?.());
  const discard = () => {
    typing.reset();
    redraw?.();
    showUnsaved();
  };
  const showUnsaved = () => fill(unsaved, typing.isEdited() && [button(t("Discard"), discard, "quiet"), h("small", t("Not saved yet."))]);
  const edited = (now, before) =>
    Object.fromEntries(Object.entries(now ?? {}).filter(([key, value]) => JSON.stringify(value) !== JSON.stringify(before[key])));
  const save = async () => {
    check?.();
    const now = read();
    await call("PATCH", "/api/settings", { identity: edited(now.identity, saved.identity), config: edited(now.config, saved.config) });
    saved = now;
    if (JSON.stringify(read()) === JSON.stringify(now)) typing.markSaved();
    showUnsaved();
    await overview.refresh();
    toast(t("Saved"));
  };
  showUnsaved();
  return h("div.panel.padded", { oninput: showUnsaved }, form(save, fields, h("div.row", submit(t("Save")), unsaved)));
}

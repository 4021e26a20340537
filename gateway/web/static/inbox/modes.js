// The mode of all chats, and the settings of one chat. A menu only ever shows what Deskhand has confirmed.

import { call, get, watch } from "../api.js";
import { fill, h } from "../dom.js";
import { t } from "../language.js";
import { button, field, form, guarded, select, submit, toast } from "../parts.js";
import { kept, setTyped } from "../typing.js";

export const MODES = {
  auto: [t("Automatic"), t("Routine messages are answered. The rest wait here.")],
  draft: [t("Drafts only"), t("Nothing is sent until you press Send.")],
  watch: [t("Watch only"), t("No chat is opened. Notifications are relayed.")],
  never: [t("Never open")],
};
const NAMES = Object.fromEntries(Object.entries(MODES).map(([id, [name]]) => [id, name]));

function whatOverrules({ paused, isRestricted, hours }) {
  if (paused) return t("Paused: no chat is opened until you resume.");
  if (isRestricted) return t("Account restricted");
  if (hours) return t("Quiet hours ({hours}): no chat is opened or answered until they end.", { hours });
}

export async function overallMode(signal) {
  const [lead, notices] = [h("p.lead"), h("div.stack")];
  let inForce, isHeld;
  const change = async (changes) => {
    await call("PATCH", "/api/whatsapp", changes);
    await refresh();
    toast(t("Saved"));
  };
  const choose = guarded(change);
  const { never, ...forAll } = NAMES;
  const mode = select(forAll, "", { "aria-label": t("Mode for all chats") });
  mode.addEventListener("change", () => {
    const chosen = mode.value;
    mode.value = inForce;
    choose({ mode: chosen });
  });
  const pause = button("", () => change({ paused: !isHeld }));
  const read = async () => {
    const { mode, paused, quiet_hours: hours, ok, troubles = [] } = (await get("/api/health")).parts.whatsapp;
    return { mode, paused, hours, ok, isRestricted: troubles.some((trouble) => trouble.subject === "account") };
  };
  const refresh = await watch(read, signal, (now) => {
    [inForce, isHeld] = [now.mode, now.paused || now.isRestricted];
    mode.value = inForce;
    fill(pause, isHeld ? t("Resume") : t("Pause"));
    fill(lead, whatOverrules(now) ?? MODES[inForce]?.[1]);
    fill(notices, !now.ok && h("p.notice.warn", t("WhatsApp needs attention."), " ", h("a", { href: "#/health" }, t("See what is wrong"))));
  });
  return h("header.stack", h("div.row", h("h1.grow", t("Inbox")), mode, pause), lead, notices);
}

/** It opens on the stored values and saves only what was changed, so it undoes nothing that was set elsewhere. */
export async function openChatSettings(path, parent) {
  const chat = await get(path);
  const key = `note:${chat.id}`;
  const mode = select({ "": t("Same as all chats"), ...NAMES }, chat.mode);
  const note = kept(key, h("textarea", { rows: 3, maxlength: 1000 }), () => chat.note);
  const finish = () => {
    setTyped(key, null);
    dialog.close();
  };
  const save = async () => {
    const changes = {};
    if ((mode.value || null) !== chat.mode) changes.mode = mode.value || null;
    if (note.value.trim() !== chat.note) changes.note = note.value.trim();
    await call("PATCH", path, changes).catch((error) => {
      // A toast would be behind the dialog.
      fill(problem, h("p.notice.bad", error.message));
      throw error;
    });
    finish();
    toast(t("Saved"));
  };
  const problem = h("div");
  const dialog = h("dialog", { "aria-label": t("Mode and note"), onclose: () => dialog.remove() }, form(save,
    h("h2", h("bdi", chat.title)),
    field(t("Mode"), mode),
    field(t("Note"), note, t("The assistant reads it before it answers here, and may repeat it. Keep secrets out.")),
    problem,
    h("div.row", submit(t("Save")), button(t("Cancel"), finish, "quiet")),
  ));
  parent.append(dialog);
  dialog.showModal();
}

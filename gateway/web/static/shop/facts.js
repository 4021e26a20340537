import { call, watch } from "../api.js";
import { fill, h } from "../dom.js";
import { t } from "../language.js";
import { button, field, form, submit, toast } from "../parts.js";
import { kept, setTyped, typed } from "../typing.js";

const PATH = "/api/whatsapp/facts";
const EDIT = "facts";
/** The facts that the edit began from. */
const BEGAN = "facts:began";

export async function facts(signal) {
  let stored = "";
  const example = t("We are open Tuesday to Sunday, 8:00 to 14:00.");
  const box = kept(EDIT, h("textarea.tall", { rows: 12, dir: "auto", placeholder: example }), () => stored);
  const [unsaved, conflict] = [h("div.row"), h("div.stack")];

  function show() {
    const isEdited = typed(EDIT) !== null;
    setTyped(BEGAN, isEdited ? (typed(BEGAN) ?? stored) : null);
    if (!isEdited && box.value !== stored) box.value = stored;
    fill(unsaved, isEdited && [button(t("Discard"), discard, "quiet"), h("small", t("Not saved yet."))]);
    fill(conflict, isEdited && typed(BEGAN) !== stored && [
      h("p.notice.warn", t("The facts were changed elsewhere. They are now:")),
      h("pre", stored),
      h("div.row", button(t("Replace them with my text"), () => save(stored))),
    ]);
  }

  function discard() {
    setTyped(EDIT, null);
    show();
  }

  async function save(was) {
    const text = box.value;
    stored = (await call("PUT", PATH, { text, was }).finally(() => refresh().catch(() => {}))).text;
    setTyped(BEGAN, stored);
    if (box.value === text) setTyped(EDIT, null);
    show();
    toast(t("Saved"));
  }

  box.addEventListener("input", show);
  box.addEventListener("typed-elsewhere", () => box.value === stored && show());
  const refresh = await watch(PATH, signal, ({ text }) => {
    stored = text;
    show();
  });
  return h("div.panel.padded", form(() => save(typed(BEGAN) ?? stored),
    field(t("What the assistant may tell anyone"), box, t("An automatic reply may hold a figure, a link or an email address only if it is published.")),
    conflict,
    h("div.row", submit(t("Save")), unsaved),
  ));
}

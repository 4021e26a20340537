import { fill, h } from "../dom.js";
import { t } from "../language.js";
import { button, iconButton, select, tick } from "../parts.js";
import { icon } from "../pictures.js";
import { settingsForm } from "./saving.js";

const EFFORTS = {
  none: t("No reasoning"),
  minimal: t("Minimal effort"),
  low: t("Low effort"),
  medium: t("Medium effort"),
  high: t("High effort"),
  xhigh: t("Very high effort"),
  max: t("Highest effort"),
};

export function models({ config, efforts, engines }) {
  const effortNames = { "": t("Default effort"), ...Object.fromEntries(efforts.map((each) => [each, EFFORTS[each] ?? each])) };

  /** Effort is a setting of a model, and is stored after its id. */
  function picker(label, id, placeholder = "provider:model") {
    const effort = efforts.find((each) => id.endsWith(`@${each}`));
    const value = effort ? id.slice(0, id.lastIndexOf("@")) : id;
    return h("div.picker",
      h("input", { list: "providers", "aria-label": label, placeholder, spellcheck: "false", autocapitalize: "off", value }),
      select(effortNames, effort, { "aria-label": t("Effort of {model}", { model: label.toLowerCase() }) }),
    );
  }

  function fallbackPicker(id) {
    const move = (step) => ({ currentTarget }) => {
      if (step < 0) row.previousSibling?.before(row);
      else row.nextSibling?.after(row);
      currentTarget.focus();
      keepRows();
    };
    const remove = () => {
      row.remove();
      keepRows();
    };
    const row = h("li", picker(t("Fallback model"), id), h("div.row.tight",
      iconButton("up", t("Move up"), move(-1)), iconButton("down", t("Move down"), move(1)), iconButton("close", t("Remove"), remove)));
    return row;
  }

  const main = picker(t("Main model"), config["super_agent.model"]);
  const own = picker(t("Own model"), config["super_agent.self_model"], t("Same as the main model"));
  const ownFallsBack = h("input", { type: "checkbox", checked: config["super_agent.self_model_fallback"] });
  const fallsBack = h("input", { type: "checkbox", checked: config["super_agent.model_fallback.enabled"] });
  const chain = h("ol.chain", { oninput: keepRows });
  const listed = () => [...chain.children].map(chosen).filter(Boolean);
  // The rows come and go, so one hidden box stands for all of them while they are unsaved.
  const rows = h("textarea", { hidden: true });
  rows.value = config["super_agent.model_fallback.models"].join("\n");
  function keepRows() {
    rows.value = listed().join("\n");
    rows.dispatchEvent(new Event("input", { bubbles: true }));
  }
  const showRows = () => fill(chain, rows.value.split("\n").filter(Boolean).map(fallbackPicker));
  showRows();
  const add = () => chain.appendChild(fallbackPicker("")).querySelector("input").focus();
  const read = () => ({
    config: {
      "super_agent.model": chosen(main),
      "super_agent.self_model": chosen(own),
      "super_agent.self_model_fallback": ownFallsBack.checked,
      "super_agent.model_fallback.enabled": fallsBack.checked,
      "super_agent.model_fallback.models": listed(),
    },
  });
  // With no main model before either, nothing would be sent for the daemon to refuse.
  const check = () => {
    if (!chosen(main)) throw new Error(t("The main model is empty. Write it as provider:model."));
  };
  const texts = { main: main.querySelector("input"), own: own.querySelector("input"), fallbacks: rows };
  return settingsForm({ read, check, texts, redraw: showRows },
    h("fieldset", h("legend", t("Main model")), main, h("small", t("It is used for all work that has no model of its own."))),
    h("fieldset", h("legend", t("Fallback order")), chain, rows,
      h("div.row", button([icon("plus"), t("Add a fallback")], add)),
      tick(t("Try these in turn when the main model fails"), fallsBack)),
    h("fieldset", h("legend", t("The assistant’s own model")), own,
      h("small", t("Project agents do not inherit it.")),
      tick(t("Fall back when it fails"), ownFallsBack)),
    h("datalist", { id: "providers" }, engines.map(({ name }) => h("option", { value: `${name}:` }))),
  );
}

function chosen(picker) {
  const [name, effort] = [picker.querySelector("input").value.trim(), picker.querySelector("select").value];
  return name && effort ? `${name}@${effort}` : name;
}

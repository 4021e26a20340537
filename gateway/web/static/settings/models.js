import { h } from "../dom.js";
import { sentence } from "../formats.js";
import { button, iconButton, select, tick } from "../parts.js";
import { icon } from "../pictures.js";
import { settingsForm } from "./saving.js";

export function models({ config, efforts, engines }) {
  const effortNames = { "": "Default effort", ...Object.fromEntries(efforts.map((each) => [each, `${sentence(each)} effort`])), none: "No reasoning" };

  /** Effort is a setting of a model, and is stored after its id. */
  function picker(label, id, placeholder = "provider:model") {
    const effort = efforts.find((each) => id.endsWith(`@${each}`));
    const value = effort ? id.slice(0, id.lastIndexOf("@")) : id;
    return h("div.picker",
      h("input", { list: "providers", "aria-label": label, placeholder, spellcheck: "false", autocapitalize: "off", value }),
      select(effortNames, effort, { "aria-label": `Effort of ${label.toLowerCase()}` }),
    );
  }

  function fallbackPicker(id) {
    const move = (step) => ({ currentTarget }) => {
      if (step < 0) row.previousSibling?.before(row);
      else row.nextSibling?.after(row);
      currentTarget.focus();
    };
    const row = h("li", picker("Fallback model", id), h("div.row.tight",
      iconButton("up", "Move up", move(-1)), iconButton("down", "Move down", move(1)), iconButton("close", "Remove", () => row.remove())));
    return row;
  }

  const main = picker("Main model", config["super_agent.model"]);
  const own = picker("Own model", config["super_agent.self_model"], "Same as the main model");
  const ownFallsBack = h("input", { type: "checkbox", checked: config["super_agent.self_model_fallback"] });
  const fallsBack = h("input", { type: "checkbox", checked: config["super_agent.model_fallback.enabled"] });
  const chain = h("ol.chain", config["super_agent.model_fallback.models"].map(fallbackPicker));
  const add = () => chain.appendChild(fallbackPicker("")).querySelector("input").focus();
  const read = () => ({
    config: {
      "super_agent.model": chosen(main),
      "super_agent.self_model": chosen(own),
      "super_agent.self_model_fallback": ownFallsBack.checked,
      "super_agent.model_fallback.enabled": fallsBack.checked,
      "super_agent.model_fallback.models": [...chain.children].map(chosen).filter(Boolean),
    },
  });
  return settingsForm(read,
    h("fieldset", h("legend", "Main model"), main, h("small", "It is used for all work that has no model of its own.")),
    h("fieldset", h("legend", "Fallback order"), chain,
      h("div.row", button([icon("plus"), "Add a fallback"], add)),
      tick("Try these in turn when the main model fails", fallsBack)),
    h("fieldset", h("legend", "The assistant’s own model"), own,
      h("small", "Project agents do not inherit it."),
      tick("Fall back when it fails", ownFallsBack)),
    h("datalist", { id: "providers" }, engines.map(({ name }) => h("option", { value: `${name}:` }))),
  );
}

function chosen(picker) {
  const [name, effort] = [picker.querySelector("input").value.trim(), picker.querySelector("select").value];
  return name && effort ? `${name}@${effort}` : name;
}

import { h } from "../dom.js";
import { t } from "../language.js";
import { field } from "../parts.js";
import { settingsForm } from "./saving.js";

const MODES = {
  permiso: [t("Ask first"), t("Only the tools listed below run without asking.")],
  automatico: [t("Ask when it matters"), t("Asks before shell commands, WhatsApp sends, controlling the phone, and writes outside a project.")],
  total: [t("Never ask"), t("Tools run without asking, even after the assistant has read a stranger’s message or a web page.")],
};

export function permissions({ config }) {
  const modes = h("div.stack", Object.entries(MODES).map(([value, [name, meaning]]) => h("label.choice",
    h("input", { type: "radio", name: "mode", value, checked: value === config["super_agent.permission_mode"] }),
    h("span", h("strong", name), " ", h("code", value), h("small", meaning)),
  )));
  const allowed = h("input", { placeholder: "read_file, list_tasks", spellcheck: "false", value: config["super_agent.allowed_tools"].join(", ") });
  const read = () => ({
    config: {
      "super_agent.permission_mode": modes.querySelector(":checked").value,
      "super_agent.allowed_tools": allowed.value.split(/[\s,]+/).filter(Boolean),
    },
  });
  return settingsForm({ read, texts: { allowed } }, h("fieldset", h("legend", t("Permission mode")), modes), field(t("Allowed tools"), allowed, t("These apply to “Ask first”.")));
}

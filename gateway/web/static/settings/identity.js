import { h } from "../dom.js";
import { sentence } from "../formats.js";
import { t } from "../language.js";
import { field, select } from "../parts.js";
import { avatar, AVATARS } from "../pictures.js";
import { settingsForm } from "./saving.js";

export function identity({ identity, config }) {
  const boxes = {
    agent_name: h("input", { required: true, maxlength: 60, value: identity.agent_name }),
    owner_name: h("input", { maxlength: 60, value: identity.owner_name }),
    personality: h("textarea", { rows: 2, maxlength: 500, value: identity.personality }),
    owner_context: h("textarea", { rows: 3, maxlength: 1000, value: identity.owner_context }),
  };
  const language = select({ en: "English", es: "Español", pt: "Português" }, config["user.language"]);
  const zone = h("input", { list: "zones", placeholder: t("The server’s"), value: config["user.timezone"] });
  const avatars = h("div.avatars", Object.keys(AVATARS).map((name) => h("label", { title: sentence(name) },
    h("input", { type: "radio", name: "avatar", value: name, "aria-label": sentence(name), checked: name === config["super_agent.icon"] }),
    avatar(name),
  )));
  const read = () => ({
    identity: Object.fromEntries(Object.entries(boxes).map(([key, box]) => [key, box.value.trim()])),
    config: {
      "super_agent.icon": avatars.querySelector(":checked").value,
      "user.language": language.value,
      "user.timezone": zone.value.trim(),
    },
  });
  return settingsForm({ read, texts: { ...boxes, zone } },
    h("fieldset", h("legend", t("Avatar")), avatars),
    h("div.halves", field(t("Assistant’s name"), boxes.agent_name), field(t("Your name"), boxes.owner_name, t("Contacts may be told."))),
    field(t("Personality"), boxes.personality, t("How it talks to you.")),
    field(t("About you"), boxes.owner_context, t("What it should always know. It is left out when a contact is answered.")),
    h("div.halves", field(t("Language"), language, t("The language of digests, cards and notices.")), field(t("Time zone"), zone)),
    h("datalist", { id: "zones" }, Intl.supportedValuesOf("timeZone").map((value) => h("option", { value }))),
  );
}

import { get, signOut } from "../api.js";
import { h } from "../dom.js";
import { t } from "../language.js";
import { button, page, tabs } from "../parts.js";
import { identity } from "../settings/identity.js";
import { keys } from "../settings/keys.js";
import { models } from "../settings/models.js";
import { permissions } from "../settings/permissions.js";

const TABS = { identity: t("Identity"), models: t("Models"), keys: t("Keys"), permissions: t("Permissions") };

export const settings = {
  id: "settings",
  title: t("Settings"),
  icon: "settings",
  async draw([tab = "identity"]) {
    const draw = { models, keys, permissions }[tab] ?? identity;
    return page(t("Settings"), t("Changes apply without a restart."), h("div.narrow-only", button(t("Sign out"), signOut)),
      tabs(t("Settings"), "settings", TABS, tab),
      draw(await get("/api/settings")),
    );
  },
};

import { get, signOut } from "../api.js";
import { h } from "../dom.js";
import { button, page, tabs } from "../parts.js";
import { identity } from "../settings/identity.js";
import { keys } from "../settings/keys.js";
import { models } from "../settings/models.js";
import { permissions } from "../settings/permissions.js";

const TABS = { identity: "Identity", models: "Models", keys: "Keys", permissions: "Permissions" };

export const settings = {
  id: "settings",
  title: "Settings",
  icon: "settings",
  async draw([tab = "identity"]) {
    const draw = { models, keys, permissions }[tab] ?? identity;
    return page("Settings", "Changes apply without a restart.", h("div.narrow-only", button("Sign out", signOut)),
      tabs("Settings", "settings", TABS, tab),
      draw(await get("/api/settings")),
    );
  },
};

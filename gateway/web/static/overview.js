// What every view may show: the assistant's name and avatar, the projects, and how many people wait.

import { t } from "./language.js";

export const overview = { name: "", icon: "", waiting: 0, projects: [], refresh: async () => {} };

export const nameOf = (agent) => ({ super_agent: overview.name, owner: t("You") })[agent ?? "super_agent"] ?? agent;

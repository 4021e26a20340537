import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { t } from "../language.js";
import { nameOf, overview } from "../overview.js";
import { button, field, form, select, submit, tick } from "../parts.js";
import { keptTogether } from "../typing.js";

/** A button, and the dialog that it opens. */
export function newRoom() {
  const name = h("input", { required: true, maxlength: 64, placeholder: "launch" });
  const typing = keptTogether("new-room", { name });
  const members = h("div.stack");
  const project = select(Object.fromEntries(overview.projects.map((each) => [each.id, each.name])), overview.projects[0].id, { onchange: offerMembers });

  function offerMembers() {
    const { agents } = overview.projects.find((each) => each.id === Number(project.value));
    fill(members, ["super_agent", ...agents].map((agent) => tick(nameOf(agent), h("input", { type: "checkbox", value: agent }))));
  }

  async function create() {
    const chosen = [...members.querySelectorAll(":checked")].map((box) => box.value);
    try {
      const room = await call("POST", "/api/rooms", { name: name.value, members: chosen, project: Number(project.value) });
      typing.reset();
      location.hash = `#/chat/${encodeURIComponent(room.conversation)}`;
    } catch (error) {
      fill(problem, h("p.notice.bad", error.message));
    }
  }

  function cancel() {
    typing.reset();
    dialog.close();
  }

  const problem = h("div", { role: "alert" });
  const dialog = h("dialog", { "aria-label": t("New room") }, form(create,
    h("h2", t("New room")),
    h("div.halves", field(t("Name"), name), field(t("Project"), project)),
    h("fieldset", h("legend", t("Members")), members, h("small", t("The first member answers messages that mention nobody."))),
    problem,
    h("div.row", submit(t("Create")), button(t("Cancel"), cancel, "quiet")),
  ));
  offerMembers();
  return [button(t("New room"), () => dialog.showModal()), dialog];
}

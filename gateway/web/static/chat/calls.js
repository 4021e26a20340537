// A tool call: one line that unfolds to its arguments and result.

import { fill, h } from "../dom.js";
import { t } from "../language.js";
import { nameOf } from "../overview.js";
import { badge } from "../parts.js";

const HAND_OFFS = ["call_agent", "send_to_agent", "call_runtime"];

/** The record has only the text of an error. A text that starts like this comes from the daemon, and the call did not fail. */
const NOT_FAILED = [
  ["Not run: the owner said no", t("Refused")],
  ["Not run", t("Not run")],
  ["The turn was interrupted.", t("No result")],
];

export function toolCall(tool, args) {
  const isHandOff = HAND_OFFS.includes(tool);
  const gist = isHandOff ? (args?.message ?? args?.prompt) : Object.values(args ?? {}).find((value) => typeof value === "string");
  const state = h("span");
  const name = isHandOff ? h("strong", t("To {name}", { name: nameOf(args?.agent ?? args?.runtime) })) : h("code", tool);
  const node = h("details.call",
    h("summary", name, h("span.one-line.grow", String(gist ?? "").slice(0, 200)), state),
    h("pre", JSON.stringify(args ?? {}, null, 2)),
  );
  const mark = (...label) => fill(state, badge(...label));
  mark(!isHandOff ? t("Running") : args?.background ? t("Background") : t("Waiting"), "live");
  return {
    node,
    args,
    abandon: () => mark(t("No result")),
    finish(result, isError) {
      node.append(h("pre", result));
      const [, harmless] = NOT_FAILED.find(([opening]) => result.startsWith(opening)) ?? [];
      if (isError) mark(harmless ?? t("Failed"), harmless ? "plain" : "bad");
      else mark(!isHandOff ? t("Done") : args?.background || result.startsWith("job_id ") ? t("Background") : t("Waited"));
    },
  };
}

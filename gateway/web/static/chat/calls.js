// A tool call: one line that unfolds to its arguments and result.

import { fill, h } from "../dom.js";
import { nameOf } from "../overview.js";
import { badge } from "../parts.js";

const HAND_OFFS = ["call_agent", "send_to_agent", "call_runtime"];

export function toolCall(tool, args) {
  const isHandOff = HAND_OFFS.includes(tool);
  const gist = isHandOff ? (args?.message ?? args?.prompt) : Object.values(args ?? {}).find((value) => typeof value === "string");
  const state = h("span");
  const name = isHandOff ? h("strong", `To ${nameOf(args?.agent ?? args?.runtime)}`) : h("code", tool);
  const node = h("details.call",
    h("summary", name, h("span.one-line.grow", String(gist ?? "").slice(0, 200)), state),
    h("pre", JSON.stringify(args ?? {}, null, 2)),
  );
  const mark = (...label) => fill(state, badge(...label));
  mark(!isHandOff ? "Running" : args?.background ? "Background" : "Waiting", "live");
  return {
    node,
    args,
    abandon: () => mark("No result"),
    finish(result, isError) {
      node.append(h("pre", result));
      if (isError) mark("Failed", "bad");
      else mark(!isHandOff ? "Done" : args?.background || result.startsWith("job_id ") ? "Background" : "Waited");
    },
  };
}

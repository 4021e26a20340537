import { call } from "../api.js";
import { fill, h } from "../dom.js";

const BATCH_CHARS = 500_000;
const PAUSE_MS = 80;

/** The latest text of each node that is still to be drawn. */
const wanted = new Map();
let drawing = null;

/** Show Markdown in a node. The server parses it, one request at a time, however fast the text grows. */
export function showMarkdown(node, text) {
  wanted.set(node, text);
  return (drawing ??= Promise.resolve().then(drawAll));
}

async function drawAll() {
  for (;;) {
    const batch = takeBatch();
    const texts = batch.map(([, text]) => text);
    const { trees } = await call("POST", "/console/markdown", { texts }).catch(() => ({ trees: texts.map(literal) }));
    batch.forEach(([node], place) => fill(node, trees[place].map(build)));
    if (!wanted.size) break;
    await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
  }
  drawing = null;
}

function takeBatch() {
  const batch = [];
  let size = 0;
  for (const [node, text] of wanted) {
    if ((size += text.length) > BATCH_CHARS && batch.length) break;
    batch.push([node, text]);
    wanted.delete(node);
  }
  return batch;
}

const literal = (text) => [["p", { class: "literal" }, text]];

function build(tree) {
  if (typeof tree === "string") return tree;
  const [tag, attributes, ...children] = tree;
  return h(tag, attributes, children.map(build));
}

// Nodes are built, never parsed from strings, so whatever anyone wrote stays text.

/** An element. `spec` is a tag with classes, as in "p.note"; `onclick` and its like add listeners. */
export function h(spec, ...rest) {
  const [tag, ...classes] = spec.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.classList.add(...classes);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  fill(node, rest);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "value") node.value = value ?? "";
    else if (value === true) node.setAttribute(name, "");
    else if (value !== false && value != null) node.setAttribute(name, value);
  }
  return node;
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return node;
}

export function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return fill(node, children);
}

/** A function that shows a list in `parent`. Unchanged items keep their nodes, and so their focus and typing. */
export function keyedList(parent, draw, whenEmpty = () => null) {
  let drawn = new Map();
  return (items) => {
    const keyed = items.length ? items.map((item) => [JSON.stringify(item), () => draw(item)]) : [["", whenEmpty]];
    drawn = new Map(keyed.map(([key, make]) => [key, drawn.get(key) ?? make()]));
    const nodes = [...drawn.values()].filter(Boolean);
    const wanted = new Set(nodes);
    for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
    let next = parent.firstChild;
    for (const node of nodes) {
      if (node === next) next = node.nextSibling;
      else parent.insertBefore(node, next);
    }
  };
}

/** Make a change, and keep to the end of a scrolling log unless the reader has scrolled away from it. */
export function keepScrolledToEnd(log, change) {
  const wasAtEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 80;
  change();
  if (wasAtEnd) log.scrollTop = log.scrollHeight;
}

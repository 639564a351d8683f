// Building elements. A string always becomes a text node, so nothing that was said in a chat can become markup.

/** `el("a.row.wide", { href }, "text")`. Properties are optional, and those with a dash are attributes. */
export function el(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag || "div");
  node.classList.add(...classes);
  const properties = rest[0]?.constructor === Object ? rest.shift() : {};
  node.append(...present(rest));
  for (const [name, value] of Object.entries(properties)) {
    if (value === undefined) continue;
    if (name.startsWith("--")) node.style.setProperty(name, value);
    else if (name.includes("-")) node.setAttribute(name, value);
    else node[name] = value;
  }
  return node;
}

export function fill(node, ...children) {
  node.replaceChildren(...present(children));
}

/** Lets `condition && el(…)` and lists stand among children. */
function present(children, depth = Infinity) {
  return children.flat(depth).filter(Boolean);
}

/**
 * Makes a function that shows rows in `parent`. A row is `[draw, data]`, and is drawn again only when its data
 * changes. Those that stay are not moved, which keeps focus, selected text and whatever was unfolded.
 */
export function rowsIn(parent) {
  let drawn = new Map();
  return (rows) => {
    const earlier = drawn;
    drawn = new Map();
    for (const [draw, data] of present(rows, 0)) {
      let key = draw.name + JSON.stringify(data);
      while (drawn.has(key)) key += "again";
      drawn.set(key, earlier.get(key) ?? draw(data));
    }
    const nodes = new Set(drawn.values());
    for (const child of [...parent.children]) if (!nodes.has(child)) child.remove();
    let next = parent.firstChild;
    for (const node of nodes) {
      if (node === next) next = next.nextSibling;
      else parent.insertBefore(node, next);
    }
  };
}

/**
 * Makes a function that loads and then draws. One load runs at a time. A call that comes meanwhile has it start
 * again, so what is drawn always answers the last call.
 */
export function latest(load, draw) {
  let running, isOutdated;
  async function run() {
    try {
      let data;
      do {
        isOutdated = false;
        data = await load();
      } while (isOutdated);
      draw(data);
    } finally {
      running = undefined;
    }
  }
  return () => {
    isOutdated = true;
    return (running ??= run());
  };
}

/** Whether a key belongs to an input method. Safari ends the composition before it sends the last one. */
export const isComposing = (event) => event.isComposing || event.keyCode === 229;

/**
 * Calls back on typing, but never in the middle of an input method's word.
 * Returns a function that gives what has been typed, without such a word.
 */
export function onTyping(field, callback) {
  let settled = field.value;
  const typed = (event) => {
    if (event.isComposing) return;
    settled = field.value;
    callback();
  };
  field.addEventListener("input", typed);
  field.addEventListener("compositionend", typed);
  return () => settled;
}

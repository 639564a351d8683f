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
function present(children) {
  return children.flat(Infinity).filter(Boolean);
}

/** Makes a function that loads and then draws, unless a later call has overtaken it. */
export function latest(load, draw) {
  let calls = 0;
  return async () => {
    const call = ++calls;
    const data = await load();
    if (call === calls) draw(data);
  };
}

/** Calls back once typing pauses, and never in the middle of an input method's word. */
export function onTyping(field, callback) {
  let timer;
  const typed = (event) => {
    clearTimeout(timer);
    if (!event.isComposing) timer = setTimeout(callback, 120);
  };
  field.addEventListener("input", typed);
  field.addEventListener("compositionend", typed);
  return field;
}

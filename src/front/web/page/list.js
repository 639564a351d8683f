// A list that loads more as it is scrolled, and changes only the rows that differ, so that it can stay live.

import { el, latest } from "./dom.js";

const FIRST_LIMIT = 50;

/**
 * `load(limit)` fetches a reply, and `lay(reply)` turns that into `{ rows, more }`.
 * A row is `[draw, data]`, and is drawn again only when its data changes.
 */
export function liveList(load, lay) {
  const body = el(".list");
  const end = el(".list-end");
  let limit = FIRST_LIMIT;
  let drawn = new Map();

  const nearEnd = new IntersectionObserver(
    (entries) => {
      if (!entries.at(-1).isIntersecting) return;
      nearEnd.disconnect();
      // Doubling keeps the whole of a long scroll within twice the work of loading it once.
      limit *= 2;
      refresh();
    },
    { rootMargin: "800px" },
  );

  const refresh = latest(
    () => load(limit),
    (reply) => {
      const { rows, more } = lay(reply);
      const earlier = drawn;
      drawn = new Map();
      for (const [draw, data] of rows) {
        const key = draw.name + JSON.stringify(data);
        drawn.set(key, earlier.get(key) ?? draw(data));
      }
      arrange(body, new Set(drawn.values()));
      dispatchEvent(new Event("drawn"));
      nearEnd.disconnect();
      if (more) nearEnd.observe(end);
    },
  );

  /** For a new filter: back to the first screenful. */
  function restart() {
    limit = FIRST_LIMIT;
    return refresh();
  }

  return { element: el("", body, end), refresh, restart };
}

/** Rows that stay are not moved, which keeps focus, selection and the scroll position. */
function arrange(parent, rows) {
  const focused = parent.contains(document.activeElement) ? document.activeElement : null;
  const place = [...parent.children].indexOf(focused);
  for (const child of [...parent.children]) if (!rows.has(child)) child.remove();
  let next = parent.firstChild;
  for (const row of rows) {
    if (row === next) next = next.nextSibling;
    else parent.insertBefore(row, next);
  }
  if (focused && focused !== document.activeElement) {
    const heir = [...rows].find((row) => row.href === focused.href) ?? parent.children[place];
    heir?.focus({ preventScroll: true });
  }
}

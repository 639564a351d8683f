// A list that stays live. Only the rows near the screen are loaded and drawn, and blank space stands for the rest.

import { el, latest, rowsIn } from "./dom.js";
import { asFailure } from "./errors.js";
import { highlighted, restoreHighlight } from "./highlight.js";
import { failureRow, waitingSign } from "./parts.js";

/** How many items are drawn at a time. */
const WINDOW = 100;

/** The window moves when its end comes within this many pixels of the screen. */
const MARGIN = 600;

/**
 * `load({ skip, limit })` fetches a reply, and `lay(reply)` turns that into `{ rows }`, as `rowsIn` takes them.
 * A long list adds how many items those rows show, and how many there are: `{ rows, count, total }`.
 * In a `steady` one, new rows don't push the highlighted one down.
 */
export function liveList(load, lay, { steady = false } = {}) {
  const [above, body, below] = [el(""), el(".list"), el("")];
  const element = el(".live", { "aria-busy": true }, waitingSign(), above, body, below);
  let show = rowsIn(body);
  let wanted = 0;
  let shown = { skip: 0, count: 0, total: 0 };
  let itemHeight = 0;

  const refresh = latest(
    async () => {
      const skip = wanted;
      return { skip, reply: await load({ skip, limit: WINDOW }).catch(asFailure) };
    },
    ({ skip, reply }) => {
      const { rows, count = 0, total = 0 } = reply.failure ? { rows: [[failureRow, reply.failure]] } : lay(reply);
      const places = placesInSight();
      show(rows);
      if (skip === 0 && count) itemHeight = body.offsetHeight / count;
      above.style.height = `${Math.min(skip, total) * itemHeight}px`;
      below.style.height = `${Math.max(0, total - skip - count) * itemHeight}px`;
      const [anchor, top] = places.find(([row]) => row.isConnected) ?? [];
      if (anchor) scrollBy(0, anchor.getBoundingClientRect().top - top);
      shown = { skip, count, total };
      element.ariaBusy = null;
      if (!element.isConnected) return;
      restoreHighlight();
      requestAnimationFrame(moveWindow);
    },
  );

  /** The rows that should stay where they are, each with its place on the screen. */
  function placesInSight() {
    const rows = [steady && highlighted(), ...(scrollY > 0 ? body.querySelectorAll(":scope > .row") : [])];
    const places = rows.filter(Boolean).map((row) => [row, row.getBoundingClientRect().top]);
    return places.filter(([, top]) => top >= 0 && top < innerHeight);
  }

  function moveWindow() {
    if (!element.isConnected || element.ariaBusy) return;
    const { skip, count, total } = shown;
    const { top, bottom, height } = body.getBoundingClientRect();
    if (!(skip > 0 && top > -MARGIN) && !(skip + count < total && bottom < innerHeight + MARGIN)) return;
    const middle = innerHeight / 2;
    const within = Math.min(Math.max(middle, top), bottom);
    const place = skip + (count * (within - top)) / (height || 1) + (middle - within) / itemHeight;
    const next = Math.max(0, Math.min(total - WINDOW / 2, Math.round(place - WINDOW / 2)));
    if (next === wanted) return;
    wanted = next;
    refresh();
  }
  addEventListener("scroll", moveWindow, { passive: true });

  /** For a new filter: back to the top, with the old rows marked as waiting. For another project they go `afresh`. */
  function restart({ afresh } = {}) {
    if (afresh) (show = rowsIn(body))([]);
    wanted = 0;
    element.ariaBusy = true;
    scrollTo(0, 0);
    return refresh();
  }

  return { element, refresh, restart };
}

/** The `count` and `total` of a list that only knows whether its window is full. */
export function openEnded(count, { skip, limit }) {
  return { count, total: skip + count + (count === limit ? limit : 0) };
}

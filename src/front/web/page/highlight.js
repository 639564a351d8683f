// The highlighted row. Keys act on it, and an open panel shows it.
//
// A row may have `commands`, and a `data-id` by which it is known again after it has been drawn anew.

import { go, isPanelOpen, link } from "./route.js";

export const rows = () => [...document.querySelectorAll("#view .row:is([href], [data-id])")];

export const highlighted = () => document.querySelector("#view .row[aria-current]");

const idOf = (row) => row.dataset.id ?? row.hash;

/** The id outlasts its row, which a long list removes while it is off screen. */
let highlightedId;

/** During the user's own change: the ids to highlight if the highlighted row disappears, best first. */
let successors = [];

function mark(row) {
  if (highlighted() !== row) highlighted()?.removeAttribute("aria-current");
  if (row) row.ariaCurrent = "true";
  highlightedId = row && idOf(row);
}

export function highlight(row, { scroll = true } = {}) {
  mark(row);
  if (!row.contains(document.activeElement)) row.focus({ preventScroll: true });
  if (scroll) row.scrollIntoView({ block: "nearest" });
  if (isPanelOpen() && !leadsToPanel(row)) go(row.hash || link(), { replace: true });
}

/** Moves the highlight. With no row highlighted, it takes the first on screen. */
export function step(by) {
  const all = rows();
  const next = highlighted()
    ? all[all.indexOf(highlighted()) + by]
    : all.find((row) => row.getBoundingClientRect().top > 0);
  if (next) highlight(next);
}

function leadsToPanel(row) {
  return [row, ...row.querySelectorAll("a")].some(({ hash }) => hash === location.hash);
}

/** Call it when the rows or the address have changed. */
export function restoreHighlight() {
  const all = rows();
  const withId = (id) => all.find((row) => idOf(row) === id);
  const same = withId(highlightedId);
  const successor = !same && successors.map(withId).find(Boolean);
  if (successor) return highlight(successor);
  if (isPanelOpen() && !(same && leadsToPanel(same))) return mark(all.find(leadsToPanel));
  if (!same) return;
  mark(same);
  if (document.activeElement === document.body) same.focus({ preventScroll: true });
}

export const clearHighlight = () => mark(undefined);

/** If the change takes the highlighted row away, its neighbour is next. Nobody else's change moves the highlight. */
export async function passingOn(change) {
  const ids = rows().map(idOf);
  const place = ids.indexOf(highlightedId);
  const ours = (successors = place < 0 ? [] : [...ids.slice(place + 1), ...ids.slice(0, place).reverse()]);
  try {
    return await change();
  } finally {
    if (successors === ours) successors = [];
  }
}

/** Returns a function that goes back to the row that is highlighted now, if that is listed then. */
export function bookmark() {
  const id = highlightedId;
  return () => {
    const row = rows().find((row) => idOf(row) === id);
    if (row) highlight(row);
  };
}

// Where the page is. The address holds the view and the open panel; typed text stays out of it, and so out of history.

export const route = () => new URLSearchParams(location.hash.slice(1));

/** The address of the current view with this panel open, as in `link({ memory: id })`. */
export function link(panel = {}) {
  return `#${new URLSearchParams({ view: route().get("view") ?? "timeline", ...panel })}`;
}

export function go(panel) {
  location.hash = link(panel);
}

/** What the sidebar has narrowed every view to. */
export const scope = { project: undefined };

/** Has the view and the panel load again. */
export function announceChange() {
  dispatchEvent(new Event("stale"));
}

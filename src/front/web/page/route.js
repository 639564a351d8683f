// Where the page is. The address holds the view, the project and the open panel. Typed text stays out of it, and so
// out of the browser's history.

export const route = () => new URLSearchParams(location.hash.slice(1));

/** The address of the current view with this panel open, as in `link({ memory: id })`. It can name another view too. */
export function link(fields = {}) {
  const now = route();
  return `#${new URLSearchParams({ view: now.get("view") ?? "notes", project: now.get("project") ?? "all", ...fields })}`;
}

/** Unlike setting the hash, it shows the new address before the next key is handled. */
export function go(address = link(), { replace = false } = {}) {
  if (address !== location.hash) history[replace ? "replaceState" : "pushState"](null, "", address);
  dispatchEvent(new Event("navigated"));
}

export const isPanelOpen = () => location.hash !== link();

/** Makes a field keep its value when the tab is reloaded. */
export function lasting(name, field) {
  field.value = sessionStorage.getItem(name) ?? field.value;
  addEventListener("pagehide", () => sessionStorage.setItem(name, field.value));
  return field;
}

/** Reloads everything on the page, and resolves once that is drawn. */
export function refreshAll() {
  const pending = [];
  dispatchEvent(new CustomEvent("stale", { detail: pending }));
  return Promise.all(pending);
}

export function onStale(refresh) {
  addEventListener("stale", ({ detail: pending }) => pending.push(refresh()));
}

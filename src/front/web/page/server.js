// Calling memtail's operations.

import { Disconnected, Refusal } from "./errors.js";
import { route } from "./route.js";

/** Moves a token out of the address, where it could be copied or bookmarked by accident. */
export function takeToken() {
  const token = route().get("token");
  if (!token) return false;
  localStorage.setItem("token", token);
  history.replaceState(null, "", "/");
  return true;
}

/** While a project with a store of its own is chosen, requests name it so that they reach that store. */
export const ownStore = { project: undefined };

/** `project: null` asks the main store about every project, whichever is chosen. */
export async function ask(operation, fields = {}) {
  const request = { ...fields, project: fields.project === undefined ? ownStore.project : fields.project };
  const headers = { authorization: `Bearer ${localStorage.getItem("token")}`, "content-type": "application/json" };
  const response = await fetch(`v1/${operation}`, { method: "POST", headers, body: JSON.stringify(request) }).catch(
    () => null,
  );
  if (!response || response.status === 401) throw new Disconnected();
  const reply = await response.json();
  if (!response.ok) throw new Refusal(reply);
  return reply;
}

/** The memories with these ids, by id. One that was forgotten is missing. */
export async function memoriesById(ids) {
  const { memories } = await ask("browse", { ids, all: true, limit: ids.length });
  return Object.fromEntries(memories.map((memory) => [memory.id, memory]));
}

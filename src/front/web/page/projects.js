// The projects, their names, and the one that every view is narrowed to.

import { go, link, route } from "./route.js";
import { ask, ownStore } from "./server.js";
import { t } from "./words.js";

/** The summaries that `projects` gives. */
export let projects = [];

export const scope = { project: undefined };

let names = new Map();

export async function loadProjects() {
  projects = await ask("projects", { project: null });
  names = distinctNames(projects.map(({ project }) => project));
}

/** A project's key in the address, which keeps its path out of the browser's history. */
export function projectKey(project) {
  if (!project) return "all";
  const hash = [...project].reduce(
    (hash, letter) => BigInt.asUintN(64, (hash ^ BigInt(letter.codePointAt(0))) * 0x100000001b3n),
    0n,
  );
  return hash.toString(36);
}

/** Narrows the scope to the address's project. */
export function followAddress() {
  const key = route().get("project");
  const chosen = projects.find(({ project }) => projectKey(project) === key);
  scope.project = chosen?.project;
  ownStore.project = chosen?.store ? chosen.project : undefined;
}

/** Goes to the project that `memtail ui` was run in, or else to the one with the latest memory. */
export async function chooseFirstProject() {
  const working = await ask("working_project");
  const [latest] = byLastSeen(projects.filter(({ memories }) => memories));
  const first = projects.find(({ project }) => project === working) ?? latest;
  go(link({ ...Object.fromEntries(route()), project: projectKey(first?.project) }), { replace: true });
}

export function byLastSeen(summaries) {
  return summaries.toSorted((a, b) => new Date(b.last_seen ?? 0) - new Date(a.last_seen ?? 0));
}

export function projectName(project) {
  if (project) return names.get(project) ?? ending(project, 1);
  return ownStore.project ? t("This whole store", "本存储内通用") : t("Everywhere", "所有项目通用");
}

/** For each project, the shortest end of its path that no other has. */
function distinctNames(all) {
  const found = new Map();
  for (let parts = 1; found.size < all.length; parts++) {
    const left = all.filter((project) => !found.has(project));
    for (const [name, [project, namesake]] of Map.groupBy(left, (project) => ending(project, parts))) {
      if (!namesake) found.set(project, name);
    }
  }
  return found;
}

function ending(project, parts) {
  const all = project.replace(/^(chat|repo):/, "").split("/");
  return parts > all.length ? project : all.slice(-parts).join("/") || project;
}

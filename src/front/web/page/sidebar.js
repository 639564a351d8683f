// The views, the choice of project, and how the daemon is doing.

import { addMemory } from "./dialogs.js";
import { el, fill } from "./dom.js";
import { icon } from "./icons.js";
import { showKeys } from "./keys.js";
import { button, meter, select } from "./parts.js";
import { announceChange, scope } from "./route.js";
import { ask, ownStore } from "./server.js";
import { chinese, counted, projectNames, t } from "./words.js";

const TASKS = {
  capture: t("Reading chats", "正在读取对话"),
  distil: t("Distilling", "正在提炼记忆"),
  download: t("Downloading the model", "正在下载模型"),
  embed: t("Indexing by meaning", "正在建立语义索引"),
};

const projects = select(t("Project", "项目"), {}, "", () => {
  scope.project = projects.value || undefined;
  ownStore.project = separate.find((project) => project === scope.project);
  announceChange();
});
let separate = [];
const health = el(".health");

export function drawSidebar(views) {
  const tab = ([name, view], place) =>
    el(
      "a",
      { href: `#view=${name}`, "aria-keyshortcuts": place + 1, hidden: Boolean(view.waiting) },
      icon(name),
      el("span", view.title),
      view.waiting && el("b.count"),
      el("kbd", { "aria-hidden": true }, `${place + 1}`),
    );
  const tool = (label, content, onclick, key) =>
    el("button.quiet", { title: label, "aria-label": label, "aria-keyshortcuts": key, onclick }, content);
  applyTheme();
  fill(
    document.querySelector("#sidebar"),
    el(".brand", el("img", { src: "icon.svg", alt: "" }), "memtail"),
    projects,
    el("nav", Object.entries(views).map(tab)),
    button(t("New memory", "新建记忆"), addMemory, { key: "n" }),
    health,
    el(
      ".settings",
      tool(t("Light or dark", "浅色或深色"), icon("theme"), switchTheme),
      tool(t("切换到中文", "Switch to English"), t("中文", "English"), switchLanguage),
      tool(t("Keyboard", "快捷键"), "?", showKeys, "?"),
    ),
  );
}

export async function refreshCounts(views) {
  for (const [name, view] of Object.entries(views).filter(([, view]) => view.waiting)) {
    const count = await view.waiting();
    const tab = document.querySelector(`nav a[href="#view=${name}"]`);
    tab.querySelector(".count").textContent = count;
    tab.hidden = count === 0;
  }
}

export async function refreshProjects() {
  const summaries = await ask("projects");
  const all = summaries.map(({ project }) => project);
  separate = all.filter((_, place) => summaries[place].store);
  const options = Object.entries({ "": t("All projects", "全部项目"), ...projectNames(all) });
  // Replacing the options would close the list under the user's hand.
  if (options.join() === [...projects.options].map(({ value, text }) => [value, text]).join()) return;
  fill(
    projects,
    options.map(([value, name]) => el("option", { value }, name)),
  );
  projects.value = scope.project ?? "";
}

export function showHealth({ running, paused, turns, progress, blocked }) {
  const [tone, label] = !running
    ? ["rejected", t("Daemon stopped", "守护进程未运行")]
    : paused
      ? ["held", t("Paused", "已暂停")]
      : ["kept", t("Listening", "正在记录")];
  fill(
    health,
    el("p.lamp", { "data-tone": tone }, label),
    el("p", counted(turns, "turn archived", "turns archived", "条发言已存档")),
    !running && el("p", el("code", "memtail start"), t(" starts it", " 可启动")),
    Object.entries(progress).map(([task, { done, total }]) => el("p", TASKS[task] ?? task, meter(done / total))),
    Object.entries(blocked).map(([stage, why]) => el("p.problem", { title: why }, `${stage}: ${why}`)),
  );
}

function applyTheme() {
  document.documentElement.style.colorScheme = localStorage.getItem("theme") ?? "";
}

/** Switching back to the system's theme follows the system again. */
function switchTheme() {
  const opposite = matchMedia("(prefers-color-scheme: dark)").matches ? "light" : "dark";
  if (localStorage.getItem("theme") === opposite) localStorage.removeItem("theme");
  else localStorage.setItem("theme", opposite);
  applyTheme();
}

function switchLanguage() {
  localStorage.setItem("language", chinese ? "en" : "zh");
  location.reload();
}

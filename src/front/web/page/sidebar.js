// The views, the choice of project, and how the daemon is doing.

import { el, fill, latest } from "./dom.js";
import { problem } from "./errors.js";
import { addMemory } from "./form.js";
import { icon } from "./icons.js";
import { showKeys } from "./keys.js";
import { button, meter, select } from "./parts.js";
import { loadProjects, projectKey, projectName, projects, scope } from "./projects.js";
import { go, link } from "./route.js";
import { chinese, counted, number, t } from "./words.js";

const TASKS = {
  capture: t("Reading chats", "正在读取对话"),
  distil: t("Distilling", "正在提炼记忆"),
  download: t("Downloading the model", "正在下载模型"),
  embed: t("Indexing by meaning", "正在建立语义索引"),
};

const OTHER_TASK = t("Tidying up", "正在整理");

const choice = select(t("Project", "项目"), {}, "", () => {
  go(link({ project: choice.value }));
  // Keys are for the view again, unless the user is stepping through the projects with the arrows.
  if (!isSteppingThrough) choice.blur();
});
let isSteppingThrough = false;
choice.onkeydown = () => (isSteppingThrough = true);
choice.onblur = () => (isSteppingThrough = false);

const health = el(".health");
let tabs = [];

export function drawSidebar(views) {
  tabs = Object.entries(views).map(([name, view], place) => {
    const [key, count] = [`${place + 1}`, el("b.count")];
    const content = [icon(name), el("span", view.title), count, el("kbd", { "aria-hidden": true }, key)];
    return { name, view, count, element: el("a", { "aria-keyshortcuts": key }, content) };
  });
  const tool = (label, content, onclick, key) =>
    el("button.quiet", { title: label, "aria-label": label, "aria-keyshortcuts": key, onclick }, content);
  applyTheme();
  fill(
    document.querySelector("#sidebar"),
    el(".brand", el("img", { src: "icon.svg", alt: "" }), "memtail"),
    choice,
    el(
      "nav",
      tabs.map(({ element }) => element),
    ),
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

export function showAddress(view) {
  for (const { name, element } of tabs) {
    element.href = link({ view: name });
    element.ariaCurrent = name === view ? "page" : null;
  }
  showProjects();
}

/** A count that fails to load is left out. The view itself shows the error. */
export const refreshCounts = latest(
  () => Promise.allSettled([...tabs.map(({ view }) => view.waiting?.()), loadProjects()]),
  (counts) => {
    tabs.forEach(({ count }, place) => fill(count, counts[place].value && number(counts[place].value)));
    showProjects();
  },
);

function showProjects() {
  const named = projects.map(({ project }) => [projectKey(project), projectName(project)]);
  const options = [["all", t("All projects", "全部项目")], ...named.sort(([, a], [, b]) => a.localeCompare(b))];
  // Replace the options only if they changed, since that closes an open list.
  if (options.join() !== [...choice.options].map(({ value, text }) => [value, text]).join()) {
    fill(
      choice,
      options.map(([value, name]) => el("option", { value }, name)),
    );
  }
  choice.value = projectKey(scope.project);
  choice.title = scope.project ?? "";
}

let healthShown;

export function showHealth({ running, paused, turns, progress, blocked }) {
  const state = JSON.stringify([running, paused, turns, progress, blocked]);
  if (state === healthShown) return;
  healthShown = state;
  const [tone, label] = !running
    ? ["rejected", t("Daemon stopped", "守护进程未运行")]
    : paused
      ? ["held", t("Paused", "已暂停")]
      : ["kept", t("Listening", "正在记录")];
  const heldUp = ([task, why]) =>
    el("details.problem", el("summary", `${TASKS[task] ?? OTHER_TASK}${t(" is held up", "，但受阻")}`), why);
  fill(
    health,
    el("p.lamp", { "data-tone": tone }, label),
    el("p", counted(turns, "turn archived", "turns archived", "条发言已存档")),
    !running && el("p", el("code", "memtail start"), t(" starts it", " 可启动")),
    Object.entries(progress).map(([task, { done, total }]) => el("p", TASKS[task] ?? OTHER_TASK, meter(done / total))),
    Object.entries(blocked).map(heldUp),
  );
}

/** Says that memtail takes long to answer, or how it failed. */
export function showTrouble(error) {
  healthShown = undefined;
  fill(health, el("p.lamp", { "data-tone": "held" }, t("Not answering", "没有响应")), error && problem(error));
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

// The keyboard. A key runs the highlighted row's command, or else presses the control that has it as its shortcut.

import { ANSWERS, undoLatest } from "./changes.js";
import { dialog } from "./dialogs.js";
import { el, isComposing } from "./dom.js";
import { clearHighlight, highlight, highlighted, rows, step } from "./highlight.js";
import { section } from "./parts.js";
import { go, isPanelOpen, link } from "./route.js";
import { t } from "./words.js";

const answers = (...names) => names.map((name) => ANSWERS[name]);

const HELP = {
  [t("Moving", "移动")]: [
    ["1…7", t("Switch view", "切换页面")],
    ["j k", t("Next and previous row", "下一行、上一行")],
    ["Enter", t("Open the row", "打开当前行")],
    ["Esc", t("Close", "关闭")],
    ["/", t("Search", "搜索")],
    ["n", t("New memory", "新建记忆")],
    ["u", t("Undo", "撤销")],
  ],
  [t("The highlighted memory", "高亮的记忆")]: [
    ...answers("edit", "keep", "drop", "here", "everywhere"),
    ["a", t("Archive, or bring back", "归档或恢复")],
    ["d", t("Mark a todo done", "完成待办")],
    ["f", t("Forget", "彻底忘记")],
  ],
  [t("In a review", "审阅时")]: answers("later", "earlier", "both", "share", "withhold", "add_to_file", "dismiss"),
};

export function showKeys() {
  const line = ([keys, effect]) => [
    el(
      "dt",
      keys.split(" ").map((key) => el("kbd", key)),
    ),
    el("dd", effect),
  ];
  const groups = Object.entries(HELP).map(([title, lines]) => section(title, el("dl", lines.map(line))));
  dialog({ title: t("Keyboard", "快捷键"), content: el(".keys", groups) });
}

export function onKey(event) {
  const { target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || isComposing(event) || document.querySelector("dialog[open]"))
    return;
  const action = target.matches("input, textarea, select") ? whileTyping(event) : (moving(event) ?? acting(event));
  if (!action) return;
  event.preventDefault();
  action();
}

function whileTyping({ key, target }) {
  if (key === "Escape") return () => target.blur();
  return key === "ArrowDown" && target.matches("input.find") && rows()[0] && (() => highlight(rows()[0]));
}

function moving({ key, target }) {
  const isOnRow = target.matches("#view .row");
  if (key === "j" || (isOnRow && key === "ArrowDown")) return () => step(1);
  if (key === "k" || (isOnRow && key === "ArrowUp")) return () => step(-1);
  if (key === "Enter" && isOnRow && !target.href) return () => target.querySelector("a[href]")?.click();
  if (key === "Escape") return isPanelOpen() ? () => go() : clearHighlight;
  if (key === "/") return find;
}

/** A key that is held down acts once. */
function acting({ key, repeat }) {
  if (repeat) return;
  if (key === "u") return undoLatest;
  const command = highlighted()?.commands?.find((command) => command.key === key);
  if (command) return () => runOnRow(command);
  const controls = [...document.querySelectorAll("#sidebar [aria-keyshortcuts], #panel [aria-keyshortcuts]")];
  const control = controls.find((control) => control.ariaKeyShortcuts === key && !control.closest("[inert]"));
  return control && (() => control.click());
}

function runOnRow({ run }) {
  if (highlighted().closest("[aria-busy]")) return;
  highlight(highlighted());
  run();
}

function find() {
  if (!document.querySelector("#view .find")) go(link({ view: "memories" }));
  document.querySelector("#view .find").focus();
}

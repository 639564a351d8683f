// The keyboard. A control with `aria-keyshortcuts` is pressed by that key, so a view adds a shortcut by showing it.

import { dialog } from "./dialogs.js";
import { el } from "./dom.js";
import { go } from "./route.js";
import { t } from "./words.js";

const HELP = [
  [["1", "2", "3", "4"], t("Switch view", "切换页面")],
  [["j", "k"], t("Next and previous row", "下一行、上一行")],
  [["Enter"], t("Open the row", "打开当前行")],
  [["/"], t("Search", "搜索")],
  [["n"], t("New memory", "新建记忆")],
  [["e"], t("Edit the open memory", "编辑当前记忆")],
  [["a"], t("Archive it, or bring it back", "归档或恢复")],
  [["d"], t("Mark a todo done", "完成待办")],
  [["f"], t("Forget it", "彻底忘记")],
  [["u"], t("Undo", "撤销")],
  [["Esc"], t("Close", "关闭")],
];

export function showKeys() {
  const lines = HELP.map(([keys, effect]) => [
    el(
      "dt",
      keys.map((key) => el("kbd", key)),
    ),
    el("dd", effect),
  ]);
  dialog({ title: t("Keyboard", "快捷键"), content: el("dl.keys", lines) });
}

export function onKey(event) {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || document.querySelector("dialog[open]"))
    return;
  const isTyping = target.matches("input, textarea, select");
  const action = isTyping ? whileTyping(key, target) : whileReading(key, target);
  if (!action) return;
  event.preventDefault();
  action();
}

function whileTyping(key, field) {
  if (key === "Escape") return () => field.blur();
  return key === "ArrowDown" && field.matches("input.find") && (() => rows()[0]?.focus());
}

function whileReading(key, target) {
  const onRow = target.matches("#view .row");
  if (key === "j" || (onRow && key === "ArrowDown")) return () => step(1);
  if (key === "k" || (onRow && key === "ArrowUp")) return () => step(-1);
  if (key === "Escape") return () => go();
  if (key === "/") return find;
  const control = [...document.querySelectorAll("[aria-keyshortcuts]")].find((it) => it.ariaKeyShortcuts === key);
  return control && (() => control.click());
}

const rows = () => [...document.querySelectorAll("#view a.row[href]")];

/** An open panel follows along. */
function step(by) {
  const all = rows();
  const from = all.includes(document.activeElement) ? document.activeElement : all.find((row) => row.ariaCurrent);
  const next = all[from ? all.indexOf(from) + by : 0];
  next?.focus({ preventScroll: true });
  next?.scrollIntoView({ block: "nearest" });
  if (next && !document.querySelector("#panel").hidden) location.replace(next.href);
}

function find() {
  const focus = () => document.querySelector("#view .find")?.focus();
  if (document.querySelector("#view .find")) return focus();
  addEventListener("hashchange", focus, { once: true });
  location.hash = "#view=memories";
}

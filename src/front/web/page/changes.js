// Changing memories: the commands that a memory has, the note that confirms one, and undoing it.

import { toast } from "./dialogs.js";
import { forgetMemory } from "./forget.js";
import { editMemory } from "./form.js";
import { bookmark, passingOn } from "./highlight.js";
import { refreshAll } from "./route.js";
import { ask, ownStore } from "./server.js";
import { STATES, t } from "./words.js";

/** Each answer's key, its button, and the note that confirms it. */
export const ANSWERS = {
  keep: ["y", t("Keep", "保留"), t("Kept", "已保留")],
  drop: ["x", t("Drop", "丢弃"), t("Dropped", "已丢弃")],
  edit: ["e", t("Edit", "编辑"), t("Saved", "已保存")],
  here: ["h", t("Only this project", "仅限本项目"), t("Holds in one project", "已限定在一个项目")],
  everywhere: ["g", t("Everywhere", "所有项目通用"), t("Holds everywhere", "已设为所有项目通用")],
  add_to_file: ["p", t("Add to the project's file", "写入项目文件"), t("Added to the file", "已写入文件")],
  later: ["l", t("Keep the later", "保留较晚的"), t("Kept the later", "已保留较晚的")],
  earlier: ["o", t("Keep the earlier", "保留较早的"), t("Kept the earlier", "已保留较早的")],
  both: ["b", t("Both are true", "两者都对"), t("Kept both", "两者均已保留")],
  neither: ["x", t("Drop both", "两条都丢弃"), t("Dropped both", "两条均已丢弃")],
  share: ["s", t("Share", "分享"), t("Shared at the next sync", "下次同步时分享")],
  withhold: ["w", t("Keep to myself", "不分享"), t("Not shared", "不会分享")],
  dismiss: ["i", t("Ignore the line", "忽略这一行"), t("Ignored", "已忽略")],
};

/** The changes that can be undone, oldest first. */
const undoings = [];

/** The changes under way, by memory. */
const changing = new Map();

/** Whether a change is under way. The row is about to be redrawn, so another key would act on stale data. */
export const isChanging = (memory) => changing.has(memory.id);

/**
 * Makes a change to a memory and confirms it. `make` returns `{ note, undo }`.
 * If the server refuses, the page is refreshed and the error is rethrown.
 */
async function change(memory, make) {
  if (isChanging(memory)) return;
  const goBack = bookmark();
  const done = passingOn(async () => {
    const { note, undo } = await make().finally(refreshAll);
    undoings.push({ undo, text: memory.text, goBack });
    toast(note, { about: memory.text, undo: undoLatest });
  });
  changing.set(memory.id, done);
  await done.finally(() => changing.delete(memory.id));
}

let undoing;

/** Undoes the latest change. It first waits for one that is under way, since the user means that one. */
export function undoLatest() {
  return (undoing = Promise.allSettled([undoing, ...changing.values()]).then(undoNow));
}

async function undoNow() {
  const last = undoings.pop();
  if (!last) return toast(t("There is nothing to undo", "没有可撤销的操作"));
  const { line_stays } = await last.undo();
  await refreshAll();
  last.goBack();
  const stays = t("Undone, but the file has changed and keeps the line", "已撤销，但文件有过改动，那一行仍在");
  toast(line_stays ? stays : t("Undone", "已撤销"), { about: last.text });
}

/** What was forgotten can't be brought back, and its words must not stay on the page. */
export function clearUndoings() {
  undoings.length = 0;
}

/** An undoing has to reach the store that the change was made in, whichever project is chosen by then. */
const thisStore = () => ({ project: ownStore.project ?? null });

/** `fields` are those of `answer_review`. */
export function answer(memory, name, fields = {}) {
  const store = thisStore();
  return change(memory, async () => {
    const { id } = await ask("answer_review", { id: memory.id, answer: name, ...fields });
    return { note: ANSWERS[name][2], undo: () => ask("undo_review", { id, ...store }) };
  });
}

/** Sets the fields in `changes`. Undoing sets those in `earlier`. */
export function edit(memory, changes, earlier) {
  const request = { id: memory.id, ...thisStore() };
  return change(memory, async () => {
    const { state } = await ask("edit", { ...request, ...changes });
    const note =
      state === memory.state && !changes.state
        ? t("Saved", "已保存")
        : t(`${changes.state ? "Marked" : "Saved, and now"} ${state}`, `已标为${STATES[state]}`);
    return { note, undo: () => ask("edit", { ...request, ...earlier }) };
  });
}

export function answerCommand(memory, name, fields) {
  const [key, label] = ANSWERS[name];
  return { key, label, run: () => answer(memory, name, fields) };
}

/** Each is `{ key, label, run }`. */
export function memoryCommands(memory) {
  const { state, kind, project, sources, confirmed } = memory;
  const isOpen = state === "active" || state === "candidate";
  const marking = (key, label, next) => ({ key, label, run: () => edit(memory, { state: next }, { state }) });
  const reach = project ? "everywhere" : sources.length > 0 && "here";
  return [
    { key: "e", label: t("Edit", "编辑"), run: () => editMemory(memory) },
    isOpen && !(confirmed && state === "active") && answerCommand(memory, "keep"),
    isOpen && answerCommand(memory, "drop"),
    state === "active" && kind === "todo" && marking("d", t("Done", "完成"), "done"),
    isOpen ? marking("a", t("Archive", "归档"), "archived") : marking("a", t("Bring back", "恢复"), "active"),
    isOpen && reach && !ownStore.project && answerCommand(memory, reach),
    { key: "f", label: t("Forget", "忘记"), look: "wary", run: () => forgetMemory(memory) },
  ].filter(Boolean);
}

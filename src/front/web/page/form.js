// Adding a memory, and editing one.

import { answer, edit, isChanging } from "./changes.js";
import { dialog, field, toast } from "./dialogs.js";
import { el } from "./dom.js";
import { select } from "./parts.js";
import { projectName, projects, scope } from "./projects.js";
import { go, link, refreshAll } from "./route.js";
import { ask, ownStore } from "./server.js";
import { KINDS, t } from "./words.js";

const EDITING = { title: t("Edit memory", "编辑记忆"), confirm: t("Save", "保存") };

export function addMemory() {
  const blank = { text: "", kind: "", tags: [], project: scope.project };
  const { content, read } = memoryForm(blank, { "": t("Judge from the text", "根据内容判断"), ...KINDS });
  function submit() {
    const { text, kind, tags, reach, role } = read();
    const chosen = { kind: kind || null, tags: tags.length ? tags : null };
    return ask("remember", { text, reach, role, project: reach.project, ...chosen });
  }
  async function after({ memory, known }) {
    await refreshAll();
    go(link({ memory: memory.id }));
    toast(known ? t("Known already, and refreshed", "已有这条记忆，已刷新") : t("Remembered", "已记住"));
  }
  dialog({ title: t("New memory", "新建记忆"), content, confirm: t("Remember", "记住"), submit, after });
}

export function editMemory(memory) {
  if (isChanging(memory)) return;
  const { content, read } = memoryForm(memory, KINDS);
  const before = read();
  async function submit() {
    const now = read();
    const changed = Object.keys(now).filter((name) => JSON.stringify(now[name]) !== JSON.stringify(before[name]));
    const pick = (fields) => Object.fromEntries(changed.map((name) => [name, fields[name]]));
    if (changed.length > 0) await edit(memory, pick(now), pick(before));
  }
  dialog({ ...EDITING, content, submit });
}

/** Answers a review's question with new words. */
export function rewordMemory(memory, version) {
  if (isChanging(memory)) return;
  const [text, content] = textField(memory);
  dialog({ ...EDITING, content, submit: () => answer(memory, "edit", { text: text.value, version }) });
}

function textField(memory) {
  const text = el("textarea", { value: memory.text, rows: 3, autofocus: true });
  return [text, field(t("One sentence that stands on its own", "一句能独立成立的话"), text)];
}

function memoryForm(memory, kinds) {
  const [text, textLine] = textField(memory);
  const kind = select(t("Kind", "类型"), kinds, memory.kind);
  const project = select(t("Project", "项目"), places(memory), memory.project ?? "");
  const tags = el("input", { value: memory.tags.join(", "), autocomplete: "off" });
  const role = el("input", { value: memory.role ?? "", placeholder: t("Every role", "所有角色"), autocomplete: "off" });
  const apart = t(
    "This project has a store of its own, which no other project reads.",
    "这个项目使用独立存储，其他项目读不到其中的内容。",
  );
  const content = [
    textLine,
    el(".pair", field(kind.ariaLabel, kind), field(project.ariaLabel, project)),
    el(".pair", field(t("Tags", "标签"), tags), field(t("Role", "角色"), role)),
    ownStore.project && el("p.note", apart),
  ];
  const read = () => ({
    text: text.value,
    kind: kind.value,
    tags: tags.value.split(/[,，、;；]/).filter((tag) => tag.trim()),
    reach: project.value ? { project: project.value } : "everywhere",
    role: role.value.trim(),
  });
  return { content, read };
}

/** The places that a memory can move to within the store that is shown, and its current one. */
function places(memory) {
  const others = ownStore.project
    ? [ownStore.project]
    : [null, ...projects.filter(({ store }) => !store).map(({ project }) => project)];
  return Object.fromEntries([...others, memory.project].map((project) => [project ?? "", projectName(project)]));
}

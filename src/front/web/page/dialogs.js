// Asking before a change: adding, editing and forgetting. Also the notes that confirm one.

import { el, fill, latest, onTyping } from "./dom.js";
import { button, said, section, select } from "./parts.js";
import { announceChange, go, scope } from "./route.js";
import { ask, ownStore } from "./server.js";
import { EVERYWHERE, KINDS, STATES, counted, projectName, projectNames, t } from "./words.js";

export function toast(message, undo) {
  const undoing = () => (note.remove(), undo());
  const note = el(".toast", message, undo && button(t("Undo", "撤销"), undoing, { key: "u" }));
  fill(document.querySelector("#toasts"), note);
  setTimeout(() => note.remove(), 8000);
}

/** A modal form. It stays open, with the reason shown, if `submit` fails. Returns its confirming button. */
export function dialog({ title, content, confirm, look = "primary", submit }) {
  const problem = el("p.problem", { role: "alert" });
  const confirming = confirm && el(`button.${look}`, confirm);
  const cancelling = button(confirm ? t("Cancel", "取消") : t("Close", "关闭"), () => box.close());
  const form = el("form", el("h2", title), content, problem, el(".tools", cancelling, confirming));
  const box = el("dialog", { "aria-label": title, onclose: () => box.remove() }, form);
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (confirming.disabled) return;
    confirming.disabled = true;
    try {
      await submit();
      box.close();
      announceChange();
    } catch (error) {
      problem.textContent = error.message || t("memtail doesn't answer.", "memtail 没有响应。");
      confirming.disabled = false;
    }
  };
  // A memory is one line, so Enter saves it.
  form.onkeydown = (event) => {
    if (event.key !== "Enter" || !event.target.matches("textarea") || event.isComposing || event.keyCode === 229)
      return;
    event.preventDefault();
    form.requestSubmit();
  };
  document.body.append(box);
  box.showModal();
  return confirming;
}

export async function addMemory() {
  const blank = { text: "", kind: "", tags: [], project: scope.project };
  const { content, read } = await memoryForm(blank, { "": t("Judge from the text", "根据内容判断"), ...KINDS });
  async function submit() {
    const { text, kind, tags, reach, role } = read();
    const request = { text, reach, role, project: reach.project, kind: kind || null, tags: tags.length ? tags : null };
    const { memory, known } = await ask("remember", request);
    toast(known ? t("Known already, and refreshed.", "已有这条记忆，已刷新。") : t("Remembered.", "已记住。"));
    go({ memory: memory.id });
  }
  dialog({ title: t("New memory", "新建记忆"), content, confirm: t("Remember", "记住"), submit });
}

export async function editMemory(memory) {
  const { content, read } = await memoryForm(memory, KINDS);
  const before = read();
  async function submit() {
    const isChanged = ([name, value]) => JSON.stringify(value) !== JSON.stringify(before[name]);
    const changes = Object.entries(read()).filter(isChanged);
    if (changes.length === 0) return;
    await ask("edit", { id: memory.id, ...Object.fromEntries(changes) });
    toast(t("Saved.", "已保存。"));
  }
  dialog({ title: t("Edit memory", "编辑记忆"), content, confirm: t("Save", "保存"), submit });
}

async function memoryForm(memory, kinds) {
  const isInThisStore = ({ project, store }) => (store ? project === ownStore.project : !ownStore.project);
  const projects = (await ask("projects")).filter(isInThisStore).map(({ project }) => project);
  const places = { "": EVERYWHERE, ...projectNames(projects) };
  const text = el("textarea", { value: memory.text, rows: 3, required: true, autofocus: true });
  const kind = select(t("Kind", "类型"), kinds, memory.kind);
  const project = select(t("Project", "项目"), places, memory.project ?? "");
  const tags = el("input", { value: memory.tags.join(", "), autocomplete: "off" });
  const role = el("input", { value: memory.role ?? "", placeholder: t("Every role", "所有角色"), autocomplete: "off" });
  const field = (name, control) => el("label.field", name, control);
  const content = [
    field(t("One sentence that stands on its own", "一句能独立成立的话"), text),
    el(".pair", field(kind.ariaLabel, kind), field(project.ariaLabel, project)),
    el(".pair", field(t("Tags", "标签"), tags), field(t("Role", "角色"), role)),
  ];
  const read = () => ({
    text: text.value,
    kind: kind.value,
    tags: tags.value.split(/[,，、]/).filter((tag) => tag.trim()),
    reach: project.value ? { project: project.value } : "everywhere",
    role: role.value.trim(),
  });
  return { content, read };
}

export async function setState({ id, state: before }, state) {
  const change = (state) => ask("edit", { id, state }).then(announceChange);
  await change(state);
  toast(t(`Marked ${state}.`, `已标为${STATES[state]}。`), () => change(before));
}

export function forgetMemory({ id }) {
  forget(t("Forget this memory?", "彻底忘记这条记忆？"), () => ({ ids: [id] }));
}

export function forgetTopic() {
  const field = el("input", {
    placeholder: t("A name, a place, a word…", "人名、地名、某个词……"),
    autocomplete: "off",
  });
  // Enter in a search field means "look", and must not erase anything.
  field.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
  const where = scope.project ? projectName(scope.project) : t("every project", "所有项目");
  const title = t(`Forget a topic in ${where}`, `在${where}中彻底忘记某个话题`);
  forget(title, () => field.value.trim() && { about: field.value, ...scope }, field);
}

/** Only the request whose preview is on screen can be confirmed. */
function forget(title, requested, field) {
  const preview = el(".preview");
  let shown;
  async function submit() {
    await ask("forget", { ...shown, confirm: true });
    toast(t("Forgotten.", "已彻底忘记。"));
    go();
  }
  const warning = t(
    "This can't be undone. It is erased from memtail's files and automatic backups, but your chat client's own transcript still has it.",
    "此操作无法撤销。相关内容会从 memtail 的文件和自动备份中清除，但聊天客户端自己的记录里仍然保留。",
  );
  const content = [field, preview, el("p.note", warning)];
  const confirming = dialog({ title, content, confirm: t("Forget for good", "彻底忘记"), look: "danger", submit });
  const look = latest(
    async () => {
      const request = requested();
      return [request, request && (await ask("forget", request).catch((error) => error))];
    },
    ([request, plan]) => {
      shown = request;
      const isCurrent = JSON.stringify(request) === JSON.stringify(requested());
      confirming.disabled = !(isCurrent && (plan.memories?.length || plan.examples?.length));
      fill(preview, plan instanceof Error ? el("p.problem", plan.message) : plan && whatGoes(plan));
    },
  );
  confirming.disabled = true;
  if (field) onTyping(field, look).addEventListener("input", () => (confirming.disabled = true));
  look();
}

function whatGoes({ memories, sentences, turns, examples, out_of_reach }) {
  const quoted = (texts) => texts.map((text) => said("blockquote", text));
  const blanked = [counted(sentences, "sentence", "sentences", "句话"), counted(turns, "turn", "turns", "条发言")];
  return [
    !memories.length &&
      !examples.length &&
      el("p", t("Nothing that is stored mentions it.", "已存储的内容中没有提到它。")),
    section(
      counted(memories.length, "memory goes", "memories go", "条记忆将被清除"),
      quoted(memories.map(({ text }) => text)),
    ),
    section(t(`Blanked: ${blanked[0]} in ${blanked[1]}`, `将抹去 ${blanked[1]}中的 ${blanked[0]}`), quoted(examples)),
    section(
      t("Files that memtail leaves alone, which may hold it", "这些文件不会被改动，可能仍有残留"),
      quoted(out_of_reach),
    ),
  ];
}

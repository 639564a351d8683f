// Forgetting a memory or a topic for good, after showing what would go.

import { clearUndoings } from "./changes.js";
import { dialog, field, toast } from "./dialogs.js";
import { el, fill, latest, onTyping } from "./dom.js";
import { asFailure, problem } from "./errors.js";
import { passingOn } from "./highlight.js";
import { projectTag, said, section, select } from "./parts.js";
import { projectName, scope } from "./projects.js";
import { go, link, refreshAll, route } from "./route.js";
import { ask } from "./server.js";
import { SPEAKERS, counted, t } from "./words.js";

const WARNING = t(
  "This can't be undone. It is erased from memtail's files and automatic backups, but your chat client's own transcript still has it.",
  "此操作无法撤销。相关内容会从 memtail 的文件和自动备份中清除，但聊天客户端自己的记录里仍然保留。",
);

/** A preview reads every turn, so it waits for this many milliseconds without a key. */
const TYPING_PAUSE = 200;

/** What the server puts before each example. */
const SOURCES = { ...SPEAKERS, prompt: t("Prompt", "提示"), told: t("Told", "告知") };

export function forgetMemory({ id }) {
  forget(t("Forget this memory?", "彻底忘记这条记忆？"), () => ({ ids: [id] }));
}

/** Forgets a topic in every project unless the user narrows it, since global memories are listed in each. */
export function forgetTopic() {
  const topic = el("input", {
    placeholder: t("A name, a place, a word…", "人名、地名、某个词……"),
    autocomplete: "off",
  });
  // Enter in a search field means "look", and must not erase anything.
  topic.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
  const name = projectName(scope.project);
  const only = scope.project && { [scope.project]: t(`Only ${name}`, `仅 ${name}`) };
  const where = select(t("Where", "范围"), { "": t("Every project", "所有项目"), ...only }, "");
  const fields = el(".pair", field(t("Topic", "话题"), topic), field(where.ariaLabel, where));
  const requested = () => topic.value.trim() && { about: topic.value, project: where.value || null };
  forget(t("Forget a topic", "彻底忘记某个话题"), requested, fields);
}

/** Only the request whose preview is on screen can be confirmed. */
function forget(title, requested, fields) {
  const preview = el(".preview");
  let shown, timer;
  async function after({ memories }) {
    clearUndoings();
    await passingOn(refreshAll);
    if (memories.some(({ id }) => id === route().get("memory"))) go(link(), { replace: true });
    toast(t("Forgotten", "已彻底忘记"));
  }
  const content = [fields, preview, el("p.note", WARNING)];
  const submit = () => ask("forget", { ...shown, confirm: true });
  const confirming = dialog({
    title,
    content,
    confirm: t("Forget for good", "彻底忘记"),
    look: "danger",
    submit,
    after,
  });
  const look = latest(
    async () => {
      const request = requested();
      return [request, request && (await ask("forget", request).catch(asFailure))];
    },
    ([request, plan]) => {
      shown = request;
      const isCurrent = JSON.stringify(request) === JSON.stringify(requested());
      confirming.disabled = !(isCurrent && (plan.memories?.length || plan.examples?.length));
      fill(preview, plan.failure ? problem(plan.failure) : plan && whatGoes(plan));
    },
  );
  confirming.disabled = true;
  for (const control of fields?.querySelectorAll("input, select") ?? []) {
    onTyping(control, () => {
      clearTimeout(timer);
      timer = setTimeout(look, TYPING_PAUSE);
    });
    control.addEventListener("input", () => (confirming.disabled = true));
  }
  look();
}

function whatGoes({ memories, sentences, prompts, examples, out_of_reach }) {
  const erased = [
    sentences && counted(sentences, "sentence", "sentences", "句话"),
    prompts && counted(prompts, "logged prompt", "logged prompts", "条提示记录"),
  ];
  const example = (line) => {
    const [, source, text] = line.match(/^(\w+): (.*)/s);
    return el("blockquote", said("span", text), el("small", SOURCES[source]));
  };
  return [
    !memories.length &&
      !examples.length &&
      el("p", t("Nothing that is stored mentions it.", "已存储的内容中没有提到它。")),
    section(
      counted(memories.length, "memory goes", "memories go", "条记忆将被清除"),
      memories.map(({ text, project }) => el("blockquote", said("span", text), el("small", projectTag(project)))),
    ),
    section(t("Erased: ", "将抹去 ") + erased.filter(Boolean).join(t(" and ", "和 ")), examples.map(example)),
    section(
      t("Files that memtail leaves alone, which may hold it", "这些文件不会被改动，可能仍有残留"),
      out_of_reach.map((file) => said("blockquote", file)),
    ),
  ];
}

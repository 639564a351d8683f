// Trying a prompt: what a new conversation would be told, and why. Nothing is recorded.

import { el, onTyping } from "../dom.js";
import { liveList } from "../list.js";
import { candidateRows, withMemories } from "../panels/injection.js";
import { blockRow, emptyRow, heading } from "../parts.js";
import { projectName, scope } from "../projects.js";
import { lasting } from "../route.js";
import { ask } from "../server.js";
import { t } from "../words.js";

export const title = t("Try a prompt", "试一试");

const NOTHING = [
  t("Nothing would be told", "不会告知任何内容"),
  t("No memory bears on this prompt.", "没有与这条提示相关的记忆。"),
];

export function create() {
  const list = liveList(load, lay);
  const placeholder = t("Type the first message of a conversation…", "输入一段对话的开场白……");
  const prompt = lasting("prompt", el("textarea.find", { rows: 2, placeholder, "aria-label": placeholder }));
  const role = lasting(
    "role",
    el("input", { placeholder: t("Role", "角色"), "aria-label": t("Role", "角色"), size: 10 }),
  );
  const [typedPrompt, typedRole] = [prompt, role].map((field) => onTyping(field, list.restart));
  const where = el("p.note");

  async function load() {
    const { text, explanation } = await ask("context", {
      project: scope.project,
      role: typedRole().trim(),
      prompt: typedPrompt(),
      explain: true,
    });
    return { text, ...explanation, candidates: await withMemories(explanation.candidates) };
  }

  function lay({ text, tokens, candidates, cut }) {
    where.textContent = scope.project
      ? t(`As a conversation in ${projectName(scope.project)}.`, `模拟 ${projectName(scope.project)} 中的一段对话。`)
      : t(
          "As a conversation outside any project. Choose a project to include its memories.",
          "模拟不属于任何项目的对话。选择一个项目，即可带上该项目的记忆。",
        );
    return {
      rows: [
        text
          ? [blockRow, { title: t("What the assistant gets", "助手会收到的内容"), text, tokens }]
          : [emptyRow, NOTHING],
        ...candidateRows(candidates, cut),
      ],
    };
  }

  const subtitle = t(
    "See what a new conversation would be told, and why. Nothing is recorded.",
    "看看新对话会被告知什么、为什么。这里的输入不会被记录。",
  );
  return { content: [heading(title, subtitle, role), prompt, where], list };
}

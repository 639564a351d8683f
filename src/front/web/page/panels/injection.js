// One entry of the log: what was printed, and why each memory was told or cut.

import { el } from "../dom.js";
import { Refusal } from "../errors.js";
import { opening } from "../memory.js";
import { blockRow, groupRow, kindTag, meter, projectTag, roleTag, said, section } from "../parts.js";
import { link } from "../route.js";
import { ask, memoriesById } from "../server.js";
import { moment, number, t } from "../words.js";

export const title = t("Injection", "注入记录");

const REASONS = {
  always: t("Holds in every conversation", "每次对话都适用"),
  "way-of-working": t("A way of working, whatever the task", "工作方式，与具体任务无关"),
  relevant: t("Bears on the prompt", "与提示相关"),
  "state-of-work": t("Part of where things stand", "属于当前进展"),
  changed: t("Changed since it was told", "告知之后有了变化"),
  closed: t("No longer holds", "已不再适用"),
  requested: t("Named in the answer to a request", "在对请求的答复中列出"),
  unrelated: t("Too little to do with the prompt", "与提示关系不大"),
  overruled: t("The project's own memory overrules it", "被本项目的记忆覆盖"),
  outranked: t("Better ones took its place", "名额被更相关的记忆占用"),
  "over-budget": t("Over the token budget", "超出 token 预算"),
  "already-told": t("Told earlier in the conversation", "本次对话中已告知过"),
  "in-instructions": t("The client loads a file that says so", "客户端加载的文件里已有"),
  "said-here": t("Said in this very conversation", "正是本次对话中说的"),
};

/** The headings for entries that have no prompt to show. */
const CAUSES = {
  prompt: t("A private or empty prompt", "一条私密或空白的提示"),
  start: t("A conversation began", "对话开始"),
  compaction: t("A conversation was compacted", "对话被压缩"),
  resume: t("A conversation was resumed", "对话被恢复"),
  failure: t("A command failed", "一条命令失败了"),
};

export const NOT_LOGGED = t(
  "The text that was told is not in the log. It held something that has been erased since, or an earlier release told it.",
  "日志里没有当时告知的原文：其中有内容后来被清除了，或者它来自较早的版本。",
);

export const NOTHING_TOLD = t("There was nothing to add.", "没有需要补充的内容。");

/** Each store numbers its own log, so the address names the project too. */
export async function load(route) {
  const number = Number(route.get("injection"));
  const [injection] = await ask("injections", { before: number + 1, limit: 1 });
  if (injection?.number !== number) throw new Refusal({ kind: "not_found" });
  return { ...injection, candidates: await withMemories(injection.candidates) };
}

export function lay({ candidates, cut, conversations, ...injection }) {
  const { text, tokens, notice } = injection;
  return [
    [head, injection],
    text
      ? [blockRow, { title: t("What the assistant got", "助手收到的内容"), text, tokens }]
      : [remark, text === "" ? NOTHING_TOLD : NOT_LOGGED],
    notice && [noticeRow, notice],
    ...candidateRows(candidates, cut, t("as they read now", "按现在的措辞显示")),
    conversations.length > 0 && [sources, conversations],
  ];
}

export function promptLine(selector, { prompt, cause }) {
  if (!prompt) return el(selector, CAUSES[cause] ?? t("No prompt was logged", "没有记录提示"));
  return said(`${selector}.${cause === "failure" ? "failed" : "prompt"}`, prompt);
}

function head(injection) {
  const { time, project, role, session, opening, cause } = injection;
  const occasions = { command: t("Chat command", "对话命令"), failure: CAUSES.failure };
  const occasion =
    occasions[cause] ?? (opening ? t("The opening notes", "开场笔记") : t("Later in the conversation", "对话中途"));
  // After a compaction, some clients' conversations are logged as `SESSION#compacted-N`.
  const conversation = session.replace(/#compacted-\d+$/, "");
  return el(
    ".head",
    promptLine("p.lead", injection),
    el(".meta", project && projectTag(project), roleTag(role), el("span", moment(time)), el("span", occasion)),
    conversation && el("a.more", { href: link({ conversation }) }, t("Open the conversation", "打开这段对话")),
  );
}

function remark(text) {
  return el("p.note", text);
}

function noticeRow(notice) {
  return section(t("What you were shown", "向你显示的内容"), said("p.point", notice));
}

function sources(conversations) {
  const source = (conversation, place) =>
    el("a.more", { href: link({ conversation }) }, t(`Earlier conversation ${place + 1}`, `此前的对话 ${place + 1}`));
  return section(t("Conversations that it drew on", "引用的对话"), conversations.map(source));
}

/** Candidates name memories by id alone. One that was forgotten is left out. */
export async function withMemories(candidates) {
  const memories = await memoriesById(candidates.map(({ memory }) => memory));
  return candidates
    .map((candidate) => ({ ...candidate, memory: memories[candidate.memory] }))
    .filter(({ memory }) => memory);
}

/** `cut` counts all that were not told, of which only the best are candidates. */
export function candidateRows(candidates, cut, remark) {
  const [told, others] = [true, false].map((wanted) => candidates.filter(({ told }) => told === wanted));
  const group = (title, count, members) =>
    members.length
      ? [[groupRow, [title, [count, remark].filter(Boolean).join(" · ")]], ...members.map((it) => [candidateRow, it])]
      : [];
  const listed = number(others.length);
  const ofAll =
    cut > others.length
      ? t(`the best ${listed} of ${number(cut)}`, `共 ${number(cut)} 条，列出前 ${listed} 条`)
      : listed;
  return [...group(t("Told", "已告知"), number(told.length), told), ...group(t("Cut", "未告知"), ofAll, others)];
}

function candidateRow({ memory, score, keyword, vector, told, reason }) {
  const isRanked = reason !== "closed" && reason !== "requested";
  const parts = [
    `${t("words", "关键词")} ${keyword.toFixed(2)}`,
    vector !== null && `${t("meaning", "语义")} ${vector.toFixed(2)}`,
  ];
  return el(
    "a.row.candidate",
    { ...opening(memory), "data-tone": told ? "injected" : "rejected" },
    el(".score", isRanked && [el("b", score.toFixed(2)), meter(score)]),
    el(
      ".body",
      said("p", memory.text),
      el(
        ".meta",
        kindTag(memory.kind),
        el("span", REASONS[reason] ?? reason),
        isRanked && el("span.aside", parts.filter(Boolean).join(" · ")),
      ),
    ),
  );
}

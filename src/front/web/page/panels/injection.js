// One prompt from the log: the ranked candidates, which were told, and what was cut.

import { el } from "../dom.js";
import { kindTag, meter, projectTag, said, section } from "../parts.js";
import { link } from "../route.js";
import { ask, memoriesById } from "../server.js";
import { moment, t } from "../words.js";

export const title = t("Injection", "注入记录");

const REASONS = {
  always: t("Holds in every conversation", "每次对话都适用"),
  "way-of-working": t("A way of working, whatever the task", "工作方式，与具体任务无关"),
  relevant: t("Bears on the prompt", "与提示相关"),
  "state-of-work": t("Part of where things stand", "属于当前进展"),
  changed: t("Changed since it was told", "告知之后有了变化"),
  unrelated: t("Too little to do with the prompt", "与提示关系不大"),
  overruled: t("The project's own memory overrules it", "被本项目的记忆覆盖"),
  outranked: t("Better ones took its place", "名额被更相关的记忆占用"),
  "over-budget": t("Over the token budget", "超出 token 预算"),
  "already-told": t("Told earlier in the conversation", "本次对话中已告知过"),
  "said-here": t("Said in this very conversation", "正是本次对话中说的"),
};

export async function load(route) {
  const number = Number(route.get("injection"));
  const [injection] = await ask("injections", { before: number + 1, limit: 1 });
  if (injection?.number !== number) throw new Error(t("It has left the log.", "这条记录已不在日志中。"));
  return { ...injection, candidates: await withMemories(injection.candidates) };
}

export function draw({ prompt, time, project, session, opening, tokens, candidates, conversations }) {
  const conversationLink = (conversation, label) => el("a.more", { href: link({ conversation }) }, label);
  return [
    said("p.lead.prompt", prompt),
    el(
      ".meta",
      project && projectTag(project),
      el("span", moment(time)),
      el("span", opening ? t("First prompt", "首条提示") : t("Later prompt", "后续提示")),
      el("span", t(`about ${tokens} tokens`, `约 ${tokens} 个 token`)),
    ),
    session && conversationLink(session, t("Open the conversation", "打开这段对话")),
    candidateRows(candidates).map(([draw, data]) => draw(data)),
    section(
      t("Digests told", "告知的对话摘要"),
      conversations.map((earlier, place) =>
        conversationLink(earlier, t(`Earlier conversation ${place + 1}`, `此前的对话 ${place + 1}`)),
      ),
    ),
  ];
}

/** The log names memories by id alone, so they are shown as they are now, and a forgotten one not at all. */
export async function withMemories(candidates) {
  const memories = await memoriesById(candidates.map(({ memory }) => memory));
  return candidates
    .map((candidate) => ({ ...candidate, memory: memories[candidate.memory] }))
    .filter(({ memory }) => memory);
}

export function candidateRows(candidates) {
  const group = (title, members) =>
    members.length ? [[groupRow, [title, members.length]], ...members.map((it) => [candidateRow, it])] : [];
  return [
    ...group(
      t("Told", "已告知"),
      candidates.filter(({ told }) => told),
    ),
    ...group(
      t("Cut", "未告知"),
      candidates.filter(({ told }) => !told),
    ),
  ];
}

function groupRow([title, count]) {
  return el("h2.day", title, el("span", `${count}`));
}

function candidateRow({ memory, score, keyword, vector, told, reason }) {
  const parts = [
    `${t("words", "关键词")} ${keyword.toFixed(2)}`,
    vector !== null && `${t("meaning", "语义")} ${vector.toFixed(2)}`,
  ];
  return el(
    "a.row.candidate",
    { href: link({ memory: memory.id }), "data-tone": told ? "injected" : "rejected" },
    el(".score", el("b", score.toFixed(2)), meter(score)),
    el(
      ".body",
      said("p", memory.text),
      el(
        ".meta",
        kindTag(memory.kind),
        el("span", REASONS[reason] ?? reason),
        el("span.aside", parts.filter(Boolean).join(" · ")),
      ),
    ),
  );
}

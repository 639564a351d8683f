// One conversation: its digest and memories, then its turns from the start or around one of them.

import { el } from "../dom.js";
import { memoryRow, projectTag, roleTag, said, section, speakerName } from "../parts.js";
import { link } from "../route.js";
import { ask } from "../server.js";
import { counted, moment, t } from "../words.js";

export const title = t("Conversation", "对话");

const FIRST_TURNS = 40;
const AROUND = 12;
const TICKS = { pending: "☐", in_progress: "▶", completed: "☑", cancelled: "☒" };

/** A longer turn is folded. */
const MAX_SHOWN = 900;

export async function load(route) {
  const [session, key] = [route.get("conversation"), route.get("turn")];
  const limit = Number(route.get("turns")) || FIRST_TURNS;
  const [digest, turns] = await Promise.all([
    ask("conversation", { session }),
    key ? ask("read_around", { key, before: AROUND, after: AROUND }) : ask("read_conversation", { session, limit }),
  ]);
  return { digest, turns, key, limit };
}

export function draw({ digest, turns, key, limit }) {
  const { session, project, role, client, exchanges, started } = digest;
  const more = (label, turns) => el("a.more", { href: link({ conversation: session, turns }) }, label);
  return [
    said("p.lead", digest.title ?? digest.topic ?? t("Untitled", "无标题")),
    el(
      ".meta",
      projectTag(project),
      roleTag(role),
      el("span", client),
      digest.work.branch && el("code", digest.work.branch),
      el("span", counted(exchanges, "exchange", "exchanges", "轮")),
      el("span", moment(started)),
    ),
    key ? more(t("Read its digest, and all from the start", "查看摘要，并从头阅读"), FIRST_TURNS) : summary(digest),
    section(
      t("What was said", "对话内容"),
      turns.map((turn) => bubble(turn, turn.key === key)),
    ),
    !key && turns.length === limit && more(t("Read on", "继续阅读"), limit * 2),
  ];
}

function summary(digest) {
  const points = (texts) => texts.filter(Boolean).map((text) => said("p.point", text));
  const { plan, files, commits, pull_requests } = digest.work;
  const codes = (texts) =>
    texts.length > 0 &&
    el(
      ".meta",
      texts.map((text) => el("code", text)),
    );
  const details = [...digest.files, ...digest.commands, ...digest.numbers].map((detail) => el("code", detail));
  return [
    section(
      t("Memories from it", "由此产生的记忆"),
      [...digest.decisions, ...digest.preferences, ...digest.todos].map(memoryRow),
    ),
    section(t("Conclusions", "结论"), points(digest.conclusions)),
    section(t("Where the work stopped", "做到哪里了"), points([digest.last_request, digest.last_report])),
    section(t("Left open", "尚未处理"), points(digest.open)),
    section(t("Plan", "计划"), points(plan.map(({ status, text }) => `${TICKS[status]} ${text}`))),
    section(t("Files edited", "修改的文件"), codes(files)),
    section(t("Commits and pull requests", "提交与拉取请求"), points([...commits, ...pull_requests])),
    section(t("To resume it", "继续这次对话"), codes([digest.resume].filter(Boolean))),
    details.length > 0 && section(t("Details", "关键细节"), el(".meta", details)),
  ];
}

function bubble(turn, isSought) {
  const isFolded = turn.text.length > MAX_SHOWN && !isSought;
  const text = said("p", isFolded ? `${turn.text.slice(0, MAX_SHOWN).toWellFormed()}…` : turn.text);
  const unfold = el("button.more", t("Show all", "展开全文"));
  unfold.onclick = () => {
    text.textContent = turn.text;
    unfold.remove();
  };
  const who = el(".meta", el("b", speakerName(turn)), el("span.aside", moment(turn.time)));
  return el(`.turn.${turn.role}${isSought ? ".sought" : ""}`, who, text, isFolded && unfold);
}

// Each day's events: what was kept, merged, replaced or rejected and why, and what conversations were told.

import { el, fill } from "../dom.js";
import { icon } from "../icons.js";
import { liveList } from "../list.js";
import { editInWords, opening } from "../memory.js";
import { NOTHING_TOLD, promptLine } from "../panels/injection.js";
import {
  NO_MATCH,
  authorTag,
  byDay,
  chips,
  emptyRow,
  heading,
  kindTag,
  otherProjectTag,
  projectTag,
  roleTag,
  said,
} from "../parts.js";
import { scope } from "../projects.js";
import { lasting, link } from "../route.js";
import { ask } from "../server.js";
import { SCORES, clock, counted, date, dayOf, daysBefore, inTokens, noonOf, percent, t } from "../words.js";

export const title = t("Timeline", "时间线");

const VERDICTS = {
  kept: t("Kept", "记下"),
  replaced: t("Replaced", "替换"),
  merged: t("Merged", "合并"),
  closed: t("Closed", "了结"),
  held: t("Candidate", "候选"),
  rejected: t("Rejected", "未采纳"),
  edited: t("Edited", "编辑"),
  injected: t("Injected", "注入"),
};

const CHART_DAYS = 56;

/** How many lines of an injection its event shows. */
const TOLD_LINES = 2;

const NOTHING_YET = [
  t("Nothing has happened yet", "还没有任何记录"),
  t(
    "Talk to an assistant as usual. What is worth keeping shows up here as you go.",
    "像平常一样和助手对话即可，值得记住的内容会随时出现在这里。",
  ),
];

export function create() {
  const list = liveList(load, lay);
  const verdicts = chips("verdict", VERDICTS, list.restart);
  const until = el("input", {
    type: "date",
    max: "9999-12-31",
    "aria-label": t("Go to a day", "跳到某一天"),
    onchange: list.restart,
  });
  lasting("until", until);
  const chart = el(".chart");
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;

  function load(part) {
    return ask("timeline", {
      ...scope,
      ...part,
      zone,
      until: until.value || null,
      verdicts: verdicts.value ? [verdicts.value] : [],
    });
  }

  function lay({ events, total, days, needed }) {
    const counts = {};
    for (const [verdict, count] of Object.values(days).flatMap(Object.entries))
      counts[verdict] = (counts[verdict] ?? 0) + count;
    verdicts.count(counts);
    const isBlank = Object.keys(days).length === 0;
    fill(chart, !isBlank && bars(days, verdicts.value, until.value, jump));
    const rows = byDay(
      events.map((event) => ({ ...event, needed })),
      ({ time }) => time,
      eventRow,
    );
    return { rows: total ? rows : [[emptyRow, isBlank ? NOTHING_YET : NO_MATCH]], count: events.length, total };
  }

  function jump(day) {
    until.value = until.value === day ? "" : day;
    list.restart();
  }

  const subtitle = t(
    "What was learned from your conversations, and what they were told.",
    "从对话中记下了什么，又告诉了对话什么。",
  );
  return { content: [heading(title, subtitle, until), chart, verdicts.element], list };
}

/** The latest weeks, or those around the chosen day if that is earlier. */
function bars(days, only, chosen, jump) {
  const today = dayOf(Date.now());
  const sought = chosen || Object.keys(days).at(-1);
  const last = sought > daysBefore(today, CHART_DAYS) ? today : sought;
  const shown = Array.from({ length: CHART_DAYS }, (_, place) => daysBefore(last, CHART_DAYS - 1 - place));
  const parts = (day) => Object.keys(VERDICTS).filter((it) => days[day]?.[it] && (!only || it === only));
  const sum = (day) => parts(day).reduce((sum, verdict) => sum + days[day][verdict], 0);
  const most = Math.max(1, ...shown.map(sum));
  const bar = (day) => {
    const title = [
      date(noonOf(day)),
      ...parts(day).map((verdict) => `${VERDICTS[verdict]} ${days[day][verdict]}`),
    ].join("\n");
    const stack = parts(day).map((verdict) => el("i", { "data-tone": verdict, "--count": days[day][verdict] }));
    // A square root keeps ordinary days visible beside the day of a large import.
    const height = Math.sqrt(sum(day) / most);
    return el(
      "button",
      { title, tabIndex: -1, "aria-pressed": day === chosen, onclick: () => jump(day) },
      el("span", { "--share": height }, stack),
    );
  };
  return [
    el(".bars", shown.map(bar)),
    el(
      ".axis",
      [shown[0], last].map((day) => el("span", date(noonOf(day)))),
    ),
  ];
}

function eventRow({ time, verdict, said, did, told, needed }) {
  const { id, leads, lines, tags, why, figures } = said
    ? statement(said, verdict, needed)
    : did
      ? action(did)
      : injection(told);
  return el(
    "a.row.event",
    { ...leads, "data-id": id, "data-tone": verdict },
    el("time", { dateTime: time }, clock(time)),
    el("span.glyph", icon(verdict)),
    el(".body", lines, el(".meta", el("span.why", el("b", VERDICTS[verdict]), why), tags)),
    figures,
  );
}

function statement(event, verdict, needed) {
  const { claim, memory, closed } = event;
  const opened = memory ?? closed[0]?.[0];
  return {
    id: claim.id,
    leads: opened
      ? opening(opened)
      : claim.source && { href: link({ conversation: claim.source.session, turn: claim.source.key }) },
    lines: [
      said("p", claim.text),
      closed.map(([old]) => said("p.old", old.text)),
      verdict === "merged" && memory.text !== claim.text && said("p.into", memory.text),
    ],
    tags: [
      claim.act === "state" && kindTag(claim.kind),
      otherProjectTag((memory ?? claim).project),
      roleTag(claim.role),
      authorTag(claim.author),
    ],
    why: reason(event, verdict, needed),
    figures: claim.origin !== "direct" && claim.act === "state" && figures(claim),
  };
}

function reason({ claim, shortfall, closed }, verdict, needed) {
  if (claim.origin === "model" && ["kept", "merged", "replaced"].includes(verdict))
    return t("A reflection wrote it.", "由回顾写下。");
  if (verdict === "replaced")
    return t("It gives a new value, and what was said last wins.", "给出了新的说法，以最后说的为准。");
  if (verdict === "merged")
    return t("It repeats what was known, which is refreshed.", "与已有记忆相同，已刷新原记忆。");
  if (verdict === "closed") {
    return closed[0][1] === "completes"
      ? t("It reports the todo as done.", "表明这项待办已完成。")
      : t("It withdraws what was said.", "撤回了之前的说法。");
  }
  if (claim.act === "retract")
    return t("It withdraws something, but no memory matches.", "像是在撤回什么，但没有对应的记忆。");
  if (claim.act === "finish")
    return t("It reports a task as done, but no open todo matches.", "像是完成了某件事，但没有对应的待办。");
  if (claim.origin === "direct") return t("It was added on purpose.", "手动添加。");

  const { long_term, importance, usability } = claim.scores;
  const [sum, sure] = [long_term + importance + usability, percent(claim.confidence)];
  const bar = percent(verdict === "rejected" ? needed.confidence_to_keep : needed.confidence);
  if (verdict === "rejected")
    return t(
      `Only ${sure} likely to matter later; keeping takes ${bar}.`,
      `日后有用的把握只有 ${sure}，达到 ${bar} 才保留。`,
    );
  const shortfalls = {
    confidence: t(
      `${sure} likely to matter later; telling takes ${bar}.`,
      `日后有用的把握为 ${sure}，达到 ${bar} 才会告知对话。`,
    ),
    importance: t(
      `Its importance is ${importance}; telling takes ${needed.importance}.`,
      `重要性为 ${importance}，达到 ${needed.importance} 才会告知对话。`,
    ),
    score_sum: t(
      `It scores ${sum} of 30; telling takes ${needed.score_sum}.`,
      `总分 ${sum}（满分 30），达到 ${needed.score_sum} 才会告知对话。`,
    ),
  };
  return (
    shortfalls[shortfall] ??
    t(
      `It is new, and scores ${sum} of 30 where ${needed.score_sum} is needed.`,
      `新内容，总分 ${sum}（满分 30），已达到 ${needed.score_sum} 分的门槛。`,
    )
  );
}

function figures({ scores, confidence }) {
  const columns = Object.keys(SCORES).map((name) => el("i", { "--share": scores[name] / 10 }));
  const named = Object.entries(SCORES).map(([name, label]) => `${label} ${scores[name]}`);
  const title = [...named, `${t("Confidence", "置信度")} ${percent(confidence)}`].join("\n");
  const digits = Object.keys(SCORES)
    .map((name) => scores[name])
    .join(" · ");
  return el(".figures", { title }, el("span.columns", columns), el("b", percent(confidence)), el("small", digits));
}

function action({ action, memory, wording }) {
  const { id, change, author } = action;
  if (change.edit) {
    return {
      id,
      leads: opening(memory),
      lines: said("p", wording ?? memory.text),
      tags: [kindTag(memory.kind), otherProjectTag(memory.project), authorTag(author)],
      why: editInWords(action) + t(".", "。"),
    };
  }
  const [text, why] = change.end_project
    ? [t("The project was ended", "项目已结束"), t("Its memories were archived.", "其记忆已归档。")]
    : [t("The project was resumed", "项目已恢复"), t("Its memories hold again.", "其记忆重新生效。")];
  return { id, lines: el("p", text), tags: projectTag(change.end_project ?? change.resume_project), why };
}

function injection({ number, injection }) {
  const { text, project, role, tokens } = injection;
  const size = t(`The notes took ${inTokens(tokens)}.`, `告知了${inTokens(tokens)}。`);
  return {
    id: `injection ${number}`,
    leads: { href: link({ injection: number }) },
    lines: [promptLine("p", injection), text && gist(injection).map((line) => said("p.told", line))],
    tags: [project && otherProjectTag(project), roleTag(role)],
    why: text ? size : text === "" ? NOTHING_TOLD : t("Its text is not in the log.", "日志里没有原文。"),
  };
}

/** Sums up an injection: an opening block by its headings, which vary little, and any other by its first lines. */
function gist({ text, opening, cause }) {
  const lines = text.split("\n").filter((line) => !/^\[\/?memtail]$/.test(line));
  const [headings, listed] = ["## ", "- "].map((mark) =>
    lines.filter((line) => line.startsWith(mark)).map((line) => line.slice(mark.length)),
  );
  if (opening && headings.length > 0) return [headings.join(" · ")];
  return (cause === "command" || headings.length === 0 ? lines : listed).slice(0, TOLD_LINES);
}

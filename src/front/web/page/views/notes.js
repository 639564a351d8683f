// A project's notes, as a new conversation gets them. With no project chosen, the projects too.

import { el, fill } from "../dom.js";
import { liveList } from "../list.js";
import { confirmedTag, opening } from "../memory.js";
import { blockRow, emptyRow, groupRow, said } from "../parts.js";
import { byLastSeen, loadProjects, projectKey, projectName, projects, scope } from "../projects.js";
import { link } from "../route.js";
import { ask } from "../server.js";
import { counted, date, inTokens, number, t } from "../words.js";

export const title = t("Notes", "笔记");

const NONE_YET = [
  t("No notes yet", "还没有笔记"),
  t(
    "Talk to an assistant as usual. The rules and decisions that you give it gather here.",
    "像平常一样和助手对话即可，你定下的规则和决定会汇集到这里。",
  ),
];

/** The most projects that are listed here. The sidebar has them all. */
const MAX_PROJECTS = 24;

export function create() {
  const list = liveList(load, lay);
  const names = el("");
  const exact = el("button.plain", { type: "button", "aria-pressed": false }, t("Exact text", "查看原文"));
  const isExact = () => exact.ariaPressed === "true";
  exact.onclick = () => {
    exact.ariaPressed = !isExact();
    list.refresh();
  };

  async function load() {
    const [notes] = await Promise.all([ask("notes", scope), scope.project || loadProjects()]);
    return notes;
  }

  function lay({ text, tokens, notes, others }) {
    const subtitle = scope.project
      ? t(
          "What a new conversation here is told, so that you needn't say it again.",
          "这里的新对话一开始就会被告知这些，不必你再说一遍。",
        )
      : t("Choose a project to see what its conversations are told.", "选择一个项目，查看它的对话会被告知什么。");
    const name = scope.project ? projectName(scope.project) : t("All projects", "全部项目");
    fill(names, el("h1", { title: scope.project }, name), el("p", subtitle));
    exact.hidden = !text;
    const cards = scope.project ? [] : byLastSeen(projects.filter(({ excluded }) => !excluded)).slice(0, MAX_PROJECTS);
    const block = [blockRow, { title: t("What the assistant gets", "助手会收到的内容"), text, tokens }];
    return {
      rows: [
        cards.length > 0 && [projectCards, cards],
        !text && cards.length === 0 && [emptyRow, NONE_YET],
        ...(text && isExact() ? [block] : lineRows(text, notes)),
        (text || others > 0) && [footer, { tokens, others }],
      ],
    };
  }

  return { content: el(".heading", names, el(".tools", exact)), list };
}

/** The block is a label, and then headings with lists. The record of work goes last here, since it depends on the prompt. */
function lineRows(text, notes) {
  const left = [...notes];
  const row = (line) => {
    const place = left.findIndex((note) => note.line === line);
    return place < 0 ? [historyRow, line] : [noteRow, left.splice(place, 1)[0]];
  };
  const sections = text
    .split("\n## ")
    .slice(1)
    .map((section) => {
      const [heading, ...lines] = section.split("\n");
      const rows = lines.filter((line) => line.startsWith("- ")).map((line) => row(line.slice(2)));
      return { rows: [[groupRow, [heading]], ...rows], hasNotes: rows.some(([draw]) => draw === noteRow) };
    });
  const [ofNotes, ofWork] = [true, false].map((wanted) =>
    sections.filter(({ hasNotes }) => hasNotes === wanted).flatMap(({ rows }) => rows),
  );
  return [...ofNotes, ofWork.length > 0 && [workRow], ...ofWork];
}

function workRow() {
  return el(
    "p.footer.why",
    t(
      "From the record of work, as told to a prompt such as “continue”:",
      "以下来自工作记录，开场白是“继续”之类时会告知：",
    ),
  );
}

function noteRow({ line, memory, said: timesSaid, told }) {
  const [, words = line, dated] = line.match(/^(.*) \((\d{4}-\d\d-\d\d.*)\)$/) ?? [];
  const tally = (count, label, title) =>
    el("span.tally", { title, "data-count": count }, label, el("b", number(count)));
  return el(
    "a.row.line",
    { ...opening(memory), "data-tone": memory.kind },
    el(
      ".body",
      said("span", words),
      el(
        "span.meta",
        el("span", dated),
        scope.project && !memory.project && el("span.badge", projectName(null)),
        memory.confirmed && confirmedTag(),
      ),
    ),
    tally(timesSaid, t("said", "说过"), t("In how many conversations you said it", "你在多少段对话里说过")),
    tally(told, t("told", "告知"), t("How many conversations were told it", "已告知多少段对话")),
  );
}

function historyRow(line) {
  return el(".row.line", { "data-tone": "rejected" }, said("p.body", line));
}

function footer({ tokens, others }) {
  const more = t(
    `${counted(others, "more memory is", "more memories are")} told when a prompt bears on ${others === 1 ? "it" : "them"}.`,
    `另有 ${number(others)} 条记忆，在提示与之相关时才会告知。`,
  );
  return el(
    ".meta.footer",
    others > 0 && el("span", more),
    el("a.more", { href: link({ view: "prompt" }) }, t("Try a prompt", "试一条提示")),
    tokens > 0 && el("span.aside", inTokens(tokens)),
  );
}

function projectCards(summaries) {
  const card = ({ project, memories, last_seen, store, ended }) =>
    el(
      "a.project-card",
      { href: link({ project: projectKey(project) }), title: project },
      said("b", projectName(project)),
      el(
        ".meta",
        el(
          "span",
          store
            ? t("In a store of its own", "使用独立存储")
            : ended
              ? t("Ended", "已结束")
              : counted(memories, "memory", "memories", "条记忆"),
        ),
        last_seen && el("span.aside", date(last_seen)),
      ),
    );
  return el(".project-cards", summaries.map(card));
}

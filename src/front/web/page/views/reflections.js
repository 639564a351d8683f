// What each reflection did to a project's notes, and taking one back.

import { dialog, toast } from "../dialogs.js";
import { el } from "../dom.js";
import { liveList } from "../list.js";
import { memoryRow } from "../memory.js";
import { button, emptyRow, heading, projectTag } from "../parts.js";
import { scope } from "../projects.js";
import { refreshAll } from "../route.js";
import { ask } from "../server.js";
import { counted, moment, number, t } from "../words.js";

export const title = t("Reflections", "回顾");

const CHANGES = {
  added: ["kept", t("Added", "新增")],
  refined: ["merged", t("Rewritten", "改写")],
  closed: ["replaced", t("Closed", "了结")],
  dropped: ["rejected", t("Found to be junk", "判为无用")],
};

const NONE_YET = [
  t("No reflections yet", "还没有回顾"),
  t(
    "Type /reflect in a chat, or run “memtail reflect”, to have a language model write a project's notes.",
    "在对话里输入 /reflect，或运行 memtail reflect，让语言模型整理项目的笔记。",
  ),
];

/** How many reflections are listed at a time, and how many memories of each change until the user asks for all. */
const PAGE = 10;
const FIRST_MEMORIES = 5;

export function create() {
  let limit = PAGE;
  const unfolded = new Set();
  const list = liveList(() => ask("reflections", { project: scope.project, limit: limit + 1 }), lay);

  function lay(reports) {
    const rows = reports.slice(0, limit).flatMap(reportRows);
    return { rows: rows.length ? [...rows, reports.length > limit && [earlierRow]] : [[emptyRow, NONE_YET]] };
  }

  function reportRows(report) {
    const rows = Object.keys(CHANGES).flatMap((change) => {
      const [memories, group] = [report[change], `${report.id} ${change}`];
      const shown = unfolded.has(group) ? memories : memories.slice(0, FIRST_MEMORIES);
      return [
        memories.length > 0 && [changeRow, { change, count: memories.length }],
        ...shown.map((memory) => [changedRow, { memory, group }]),
        shown.length < memories.length && [unfoldRow, { group, count: memories.length }],
      ];
    });
    return [[reportRow, report], ...rows];
  }

  function unfoldRow({ group, count }) {
    const onclick = () => unfolded.add(group) && list.refresh();
    return el("button.more", { onclick }, t(`Show all ${count}`, `展开全部 ${count} 条`));
  }

  function earlierRow() {
    const onclick = () => (limit += PAGE) && list.refresh();
    return el("button.more.turns", { onclick }, t("Earlier reflections", "更早的回顾"));
  }

  const subtitle = t(
    "What a language model made of your conversations. Each can be taken back as a whole.",
    "语言模型通读对话后整理出的笔记，每次回顾都可以整体撤销。",
  );
  return { content: heading(title, subtitle), list };
}

function reportRow(report) {
  const { time, by, project, turns } = report;
  const refused = Object.values(report.refused).reduce((sum, count) => sum + count, 0);
  return el(
    ".reflection",
    el(
      ".body",
      el("h2", moment(time)),
      el(
        ".meta",
        project && projectTag(project),
        el("span", by),
        el("span", t(`read ${counted(turns, "message", "messages")}`, `读了 ${number(turns)} 条发言`)),
        refused > 0 && el("span", counted(refused, "note refused", "notes refused", "条笔记未通过检查")),
        !summary(report) && el("span", t("changed nothing", "没有改动")),
      ),
    ),
    button(t("Undo…", "撤销…"), () => confirmUndoing(report)),
  );
}

function changeRow({ change, count }) {
  const [tone, name] = CHANGES[change];
  return el("h3.change.kind", { "data-tone": tone }, `${name} ${number(count)}`);
}

/** A memory can be listed under several reflections. */
function changedRow({ memory, group }) {
  const row = memoryRow(memory);
  row.dataset.id = `${group} ${memory.id}`;
  return row;
}

function summary(report) {
  const made = Object.entries(CHANGES).filter(([change]) => report[change].length > 0);
  return made.map(([change, [, name]]) => `${name} ${number(report[change].length)}`).join(" · ");
}

function confirmUndoing(report) {
  const effect = t(
    "Its notes go, and what it closed or set aside comes back. The next reflection reads those messages again.",
    "它写下的笔记会被移除，被它了结或判为无用的记忆会恢复。下次回顾会重新阅读这些发言。",
  );
  dialog({
    title: t(`Undo the reflection of ${moment(report.time)}?`, `撤销 ${moment(report.time)} 的回顾？`),
    content: [el("p", effect), el("p.note", summary(report))],
    confirm: t("Undo it", "撤销回顾"),
    look: "danger",
    submit: () => ask("undo_reflection", { id: report.id }),
    after: () => refreshAll().then(() => toast(t("The reflection was undone", "回顾已撤销"))),
  });
}

// Going through what is new, doubtful, contradictory or waiting to be shared, with one key for each answer.

import { answerCommand } from "../changes.js";
import { el } from "../dom.js";
import { rewordMemory } from "../form.js";
import { highlight, rows } from "../highlight.js";
import { liveList } from "../list.js";
import { labels, saying, timesSaid } from "../memory.js";
import { commandButtons, emptyRow, groupRow, heading, said } from "../parts.js";
import { projectName, scope } from "../projects.js";
import { isPanelOpen, link } from "../route.js";
import { ask } from "../server.js";
import { moment, number, percent, t } from "../words.js";

export const title = t("Review", "审阅");

export const waiting = async () => (await ask("review", { ...scope, limit: 0 })).total;

/** Each reason's heading, and what it means. */
const REASONS = {
  conflict: [
    t("A teammate disagrees", "与队友不一致"),
    t("The later one is told until you decide", "在你决定之前，以较晚的为准"),
  ],
  contradiction: [
    t("These may contradict", "可能互相矛盾"),
    t("Both are told until you decide", "在你决定之前，两条都会告知"),
  ],
  outdated_line: [
    t("A file says otherwise", "文件里的说法不同"),
    t("memtail won't change the line", "memtail 不会改动那一行"),
  ],
  unshared: [
    t("Waiting to be shared", "等待分享"),
    t("Your team gets nothing that you have not seen", "未经你过目，不会发给团队"),
  ],
  repeated: [
    t("Said again and again", "反复说过"),
    t("It could go in the project's instruction file", "可以写进项目的指令文件"),
  ],
  new: [t("New", "新记下的"), t("Conversations are told these already", "这些已在告知对话")],
  doubtful: [t("Doubtful", "拿不准的"), t("Not told unless you keep them", "你保留之后才会告知")],
};

const NONE = [
  t("Nothing to review", "没有待审阅的内容"),
  t("What memtail keeps from now on will wait here for a look.", "之后记下的内容会在这里等你过目。"),
];

export function create() {
  const list = liveList(load, lay, { steady: true });

  /** Loads the questions. Once a project has none left, it says how many wait in the others. */
  async function load(part) {
    const queue = await ask("review", { ...scope, ...part });
    const isThrough = scope.project && queue.total === 0;
    return { ...queue, elsewhere: isThrough ? (await ask("review", { project: null, limit: 0 })).total : 0 };
  }

  function lay({ items, total, counts, elsewhere }) {
    const cards = items.flatMap((item, place) => {
      const [name, meaning] = REASONS[item.reason];
      const isFirst = item.reason !== items[place - 1]?.reason;
      return [isFirst && [groupRow, [name, `${number(counts[item.reason])} · ${meaning}`]], [card, item]];
    });
    // Highlight the first card on arrival, so that the keys act on it.
    if (rows().length === 0) queueMicrotask(() => isPanelOpen() || (rows()[0] && highlight(rows()[0])));
    return { rows: total ? cards : [[doneRow, elsewhere]], count: items.length, total };
  }

  const subtitle = t(
    "One key answers the highlighted card, j and k move, and u undoes.",
    "按一个键即可处理高亮的卡片；j、k 上下移动，u 撤销。",
  );
  return { content: heading(title, subtitle), list };
}

function doneRow(elsewhere) {
  const row = emptyRow(NONE);
  const label = t(`Review ${number(elsewhere)} in other projects`, `审阅其他项目的 ${number(elsewhere)} 条`);
  if (elsewhere > 0) row.append(el("a.more", { href: link({ project: "all" }) }, label));
  return row;
}

function card(item) {
  const { reason, memory, earlier, source, replaced, line } = item;
  // The earlier statement is on the left, and so is its button.
  const commands = item.answers
    .toSorted((a, b) => (b === "earlier") - (a === "earlier"))
    .map((name) => command(item, name));
  return el(
    ".row.card",
    { commands, tabIndex: -1, "data-id": `${reason} ${memory.id}`, "data-reason": reason },
    earlier ? pair(item) : statement(memory, remarks(item)),
    !earlier && replaced.map((old) => said("p.old", old.text)),
    line && el(".quote.file", said("p", line.text), el(".meta", el("code", `${line.file}:${line.number}`))),
    source?.turn && saying(source),
    commandButtons(commands),
  );
}

function command({ memory, version, project, file }, name) {
  const usual = answerCommand(memory, name, { version });
  if (name === "edit") return { ...usual, run: () => rewordMemory(memory, version) };
  if (name === "here") return { ...usual, label: t(`Only ${projectName(project)}`, `仅限 ${projectName(project)}`) };
  const fileName = file?.split("/").at(-1);
  return name === "add_to_file" ? { ...usual, label: t(`Add to ${fileName}`, `写入 ${fileName}`) } : usual;
}

function statement(memory, ...more) {
  return el(
    "a.statement",
    { href: link({ memory: memory.id }) },
    said("p", memory.text),
    el(".meta", labels(memory), more),
  );
}

function remarks({ reason, memory, remote, looks_personal }) {
  const times = timesSaid(memory);
  return [
    times > 1 && el("span", t(`said in ${times} conversations`, `在 ${times} 段对话里说过`)),
    reason === "doubtful" && el("span", t(`${percent(memory.confidence)} sure`, `把握 ${percent(memory.confidence)}`)),
    remote && el("span", t("for ", "分享到 "), el("code", remote)),
    looks_personal && el("span.problem", t("Looks personal", "像是私人信息")),
  ];
}

/** Two memories, or one before and after a teammate's change. */
function pair({ earlier, memory, by }) {
  const isOne = earlier.id === memory.id;
  const side = (name, when, memory) => el(".side", el("small", el("b", name), when), statement(memory));
  return el(
    ".sides",
    side(t("Earlier", "较早"), moment(earlier.last_seen), earlier),
    side(t("Later", "较晚"), isOne ? t(`changed by ${by}`, `由 ${by} 改动`) : moment(memory.first_seen), memory),
  );
}

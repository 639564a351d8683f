// One conversation: its digest and memories, then its turns from the start or around one of them.

import { el, fill } from "../dom.js";
import { memoryRow } from "../memory.js";
import { groupRow, marked, projectTag, roleTag, said, section } from "../parts.js";
import { link, refreshAll } from "../route.js";
import { ask } from "../server.js";
import { SPEAKERS, counted, moment, t } from "../words.js";

export const title = t("Conversation", "对话");

/** How many turns are read at first on each side of the one that is sought, and how many more at a time. */
const AROUND = 12;
const MORE = 40;

/** The limit of `read_around`. */
const MAX_AROUND = 200;

const TICKS = { pending: "☐", in_progress: "▶", completed: "☑", cancelled: "☒" };

/** A longer turn is folded. */
const MAX_SHOWN = 900;

/** How many turns the user has asked for at this address. */
let reach = {};

export async function load(route) {
  const [session, key] = [route.get("conversation"), route.get("turn")];
  if (reach.address !== location.hash) reach = { address: location.hash, before: AROUND, after: key ? AROUND : MORE };
  const { before, after } = reach;
  // One turn more than is shown tells whether there are any beyond.
  const [digest, earlier, later] = await Promise.all([
    ask("conversation", { session, verbatim: true }),
    key ? beside(key, "before", before + 1) : [],
    key ? beside(key, "after", after + 1) : ask("read_conversation", { session, limit: after + 2 }),
  ]);
  const turns = [...earlier.slice(-before - 1, -1), ...later.slice(0, after + 1)];
  const marks =
    route
      .get("marks")
      ?.split(",")
      .map((range) => range.split("-").map(Number)) ?? [];
  return { digest, turns, key, marks, hasEarlier: earlier.length > before + 1, hasLater: later.length > after + 1 };
}

/** A turn with `count` of those on one side of it, oldest first. */
async function beside(key, side, count) {
  const turns = await ask("read_around", { key, before: 0, after: 0, [side]: Math.min(count, MAX_AROUND) });
  if (count <= MAX_AROUND || turns.length <= MAX_AROUND) return turns;
  const further = await beside(turns.at(side === "before" ? 0 : -1).key, side, count - MAX_AROUND);
  return side === "before" ? [...further, ...turns.slice(1)] : [...turns, ...further.slice(1)];
}

export function lay({ digest, turns, key, marks, hasEarlier, hasLater }) {
  const letters = [...(turns.find((turn) => turn.key === key)?.text ?? "")];
  const words = marks.map(([start, end]) => letters.slice(start, end).join("")).filter(Boolean);
  return [
    [head, digest],
    key ? [toTheStart, digest.session] : [summary, digest],
    [groupRow, [t("What was said", "对话内容")]],
    hasEarlier && [moreTurns, "before"],
    ...turns.map((turn) => [bubble, { turn, words, isSought: turn.key === key, at: marks[0]?.[0] }]),
    hasLater && [moreTurns, "after"],
  ];
}

export const titleOf = ({ title, topic, work }) => title ?? topic ?? work?.goal ?? t("Untitled", "无标题");

function head(digest) {
  const { project, role, client, exchanges, started, work } = digest;
  return el(
    ".head",
    said("p.lead", titleOf(digest)),
    el(
      ".meta",
      projectTag(project),
      roleTag(role),
      el("span", client),
      work.branch && el("code", work.branch),
      el("span", counted(exchanges, "exchange", "exchanges", "轮")),
      el("span", moment(started)),
    ),
  );
}

function toTheStart(conversation) {
  return el(
    "a.more",
    { href: link({ conversation }) },
    t("Read its digest, and all from the start", "查看摘要，并从头阅读"),
  );
}

function moreTurns(side) {
  const onclick = () => {
    reach[side] += MORE;
    return refreshAll();
  };
  return el(
    "button.more.turns",
    { onclick },
    side === "before" ? t("Read earlier turns", "查看更早的发言") : t("Read on", "继续阅读"),
  );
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
  return el(
    "",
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
  );
}

function bubble({ turn, words, isSought, at }) {
  const text = said("p", turn.text);
  const show = (part) => fill(text, marked(part, rangesOf(words, part), isSought && at));
  const isFolded = turn.text.length > MAX_SHOWN && !isSought;
  show(isFolded ? `${turn.text.slice(0, MAX_SHOWN).toWellFormed()}…` : turn.text);
  const unfold = el("button.more", t("Show all", "展开全文"));
  unfold.onclick = () => {
    show(turn.text);
    unfold.remove();
  };
  const who = el(".meta", el("b", SPEAKERS[turn.role]), el("span.aside", moment(turn.time)));
  return el(`.turn.${turn.role}${isSought ? ".sought" : ""}`, who, text, isFolded && unfold);
}

/** Where a text has any of these words in any letter case, counted in characters. */
function rangesOf(words, text) {
  if (words.length === 0) return [];
  const choices = words.toSorted((a, b) => b.length - a.length).map(literally);
  let [units, letters] = [0, 0];
  const countTo = (unit) => {
    letters += [...text.slice(units, unit)].length;
    units = unit;
    return letters;
  };
  const found = [...text.matchAll(new RegExp(choices.join("|"), "gi"))];
  return found.map(({ index, 0: word }) => [countTo(index), countTo(index + word.length)]);
}

const literally = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** The address of a search's hit. It holds the matches' offsets in the turn, starting with the excerpt's first. */
export function hitLink({ session, key, text, excerpt, marks }) {
  const letters = [...excerpt];
  const lead = literally(letters.slice(0, marks[0]?.[0]).join("").replace(/^…/, "")).replaceAll(" ", "\\s+");
  const words = new Set(marks.map(([start, end]) => letters.slice(start, end).join("")));
  const inExcerpt = new RegExp(`${lead}(?=${literally([...words][0] ?? "")})`).exec(text);
  const from = inExcerpt ? inExcerpt.index + inExcerpt[0].length : 0;
  const places = [...words].map((word) => [text.indexOf(word, from), word]).filter(([place]) => place >= 0);
  const ranges = places.map(([place, word]) =>
    [place, place + word.length].map((end) => [...text.slice(0, end)].length).join("-"),
  );
  return link({ conversation: session, turn: key, ...(ranges.length > 0 && { marks: ranges.join() }) });
}

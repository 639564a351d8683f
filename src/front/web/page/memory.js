// How a memory is shown wherever it appears: its row, its labels, where it was said, and its edits in words.

import { memoryCommands } from "./changes.js";
import { el } from "./dom.js";
import { authorTag, kindTag, otherProjectTag, projectTag, roleTag, said } from "./parts.js";
import { projectName } from "./projects.js";
import { link } from "./route.js";
import { KINDS, STATES, date, moment, t } from "./words.js";

/** How many characters of a turn are shown on each side of the words that were kept. */
const SURROUNDINGS = 160;

/** The properties of a row that opens a memory and accepts its keyboard commands. */
export function opening(memory) {
  return { href: link({ memory: memory.id }), commands: memoryCommands(memory) };
}

export function memoryRow(memory) {
  const { text, state, tags, last_seen } = memory;
  const times = timesSaid(memory);
  return el(
    "a.row.memory",
    { ...opening(memory), "data-state": state },
    said("p", text),
    el(
      ".meta",
      labels(memory),
      tags.slice(0, 4).map((tag) => el("span", `#${tag}`)),
      el("span.aside", times > 1 && t(`said ${times} times · `, `说过 ${times} 次 · `), date(last_seen)),
    ),
  );
}

export function labels({ kind, state, project, role, author, confirmed }) {
  return [
    kindTag(kind),
    state !== "active" && el("span.badge", STATES[state]),
    confirmed && confirmedTag(),
    otherProjectTag(project),
    roleTag(role),
    authorTag(author),
  ];
}

export const confirmedTag = () => el("span.kind", { "data-tone": "kept" }, t("✓ Confirmed", "✓ 已确认"));

/** A claim's quote within its turn, linked to the conversation. */
export function saying({ claim, turn }) {
  const words = claim.quote ?? claim.text;
  const place = turn?.text.indexOf(words) ?? -1;
  const [before, after] =
    place < 0 ? [[], []] : [[...turn.text.slice(0, place)], [...turn.text.slice(place + words.length)]];
  const lead = (before.length > SURROUNDINGS ? "…" : "") + before.slice(-SURROUNDINGS).join("");
  const tail = after.slice(0, SURROUNDINGS).join("") + (after.length > SURROUNDINGS ? "…" : "");
  const marks = place >= 0 && { marks: `${before.length}-${before.length + [...words].length}` };
  return el(
    "a.quote",
    { href: turn ? link({ conversation: turn.session, turn: turn.key, ...marks }) : undefined },
    said("p", place < 0 ? words : [lead, el("mark", words), tail]),
    el(
      ".meta",
      turn && projectTag(turn.project),
      el("span", turn?.client ?? origin(claim)),
      claim.origin === "model" && el("span", t("Cited by a reflection", "由回顾引用")),
      el("span.aside", moment(claim.time)),
    ),
  );
}

/** Describes the origin of a claim whose turn is not available. */
function origin({ origin, source }) {
  if (source?.session.startsWith("file:")) return el("code", `${source.session.slice("file:".length)}:${source.turn}`);
  if (origin === "direct") return t("Added on purpose", "手动添加");
  return origin === "synced" && t("Not in this archive", "存档中没有原文");
}

/** In how many conversations it was said. */
export const timesSaid = ({ sources }) => new Set(sources.map(({ session }) => session)).size;

/** What an action changed in a memory. */
export function editInWords({ author, change }) {
  const { wording, kind, tags, reach, role, state, answers, confirms } = change.edit.patch;
  if (author === "assistant" && state === "candidate")
    return t("A reflection found it to be junk", "回顾认为它没有价值");
  const place = reach && projectName(reach.project);
  const changes = [
    answers && t("settled in a review", "已在审阅中裁定"),
    confirms &&
      (reach.project
        ? t(`confirmed for ${place}`, `确认适用于 ${place}`)
        : t("confirmed for every project", "确认为所有项目通用")),
    // A move stores the same text again, which is no rewording.
    wording && !reach && t("reworded", "改写了内容"),
    kind && t(`made a ${kind}`, `类型改为${KINDS[kind]}`),
    tags && t("retagged", "修改了标签"),
    reach &&
      !confirms &&
      (reach.project ? t(`moved to ${place}`, `移至 ${place}`) : t("made to hold everywhere", "设为所有项目通用")),
    role === "" && t("taken out of its role", "取消了角色"),
    role && t(`given the role ${role}`, `角色改为 ${role}`),
    state &&
      !confirms &&
      (answers && state === "active"
        ? t("this one stands", "保留这一条")
        : t(`marked ${state}`, `状态改为${STATES[state]}`)),
  ].filter(Boolean);
  if (answers && changes.length === 1) changes.push(t("left as it was", "维持现状"));
  return changes.join(t(", ", "，")).replace(/^./, (first) => first.toUpperCase());
}

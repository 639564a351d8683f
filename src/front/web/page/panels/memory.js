// One memory: its scores, where it was said, what it replaced, and the ways to change it.

import { editMemory, forgetMemory, setState } from "../dialogs.js";
import { el } from "../dom.js";
import { authorTag, button, kindTag, memoryRow, meter, projectTag, roleTag, said, section } from "../parts.js";
import { link } from "../route.js";
import { ask } from "../server.js";
import { SCORES, STATES, moment, patchInWords, percent, t } from "../words.js";

export const title = t("Memory", "记忆");

/** How many characters of a turn are shown on each side of the words that were kept. */
const SURROUNDINGS = 160;

const CLOSINGS = {
  replaces: t("Replaced by", "被这句话取代"),
  retracts: t("Withdrawn by", "被这句话撤回"),
  completes: t("Completed by", "由这句话完成"),
};

export const load = (route) => ask("why", { id: route.get("memory") });

export function draw({ memory, said: sayings, closed, closed_by, edits }) {
  const { id, text, kind, state, project, role, author, tags, scores, confidence } = memory;
  const gauge = (name, figure, share) => el("", el("small", name), el("b", figure), meter(share));
  const successor =
    closed_by?.memory &&
    el("a.more", { href: link({ memory: closed_by.memory }) }, t("Open the newer memory", "查看新的记忆"));
  const edit = ({ time, change }) =>
    el(".meta", el("b", patchInWords(change.edit.patch)), el("span.aside", moment(time)));
  return [
    said("p.lead", text),
    el(
      ".meta",
      kindTag(kind),
      el("span.badge", STATES[state]),
      projectTag(project),
      roleTag(role),
      authorTag(author),
      tags.map((tag) => el("span", `#${tag}`)),
    ),
    el(".tools", actions(memory)),
    el(
      ".gauges",
      { "data-tone": kind },
      Object.entries(SCORES).map(([name, label]) => gauge(label, `${scores[name]}`, scores[name] / 10)),
      gauge(t("Confidence", "置信度"), percent(confidence), confidence),
    ),
    closed_by && section(CLOSINGS[closed_by.relation], saying(closed_by.said), successor),
    section(t("Where it was said", "出处"), sayings.map(saying)),
    section(t("What it replaced", "它取代的记忆"), closed.map(memoryRow)),
    section(t("Edits", "修改记录"), edits.map(edit)),
    el("p.note", el("code", id)),
  ];
}

function actions(memory) {
  const mark = (state, label, key) => button(label, () => setState(memory, state), { key });
  const activating = memory.state === "candidate" ? t("Confirm", "确认") : t("Bring back", "恢复");
  return [
    button(t("Edit", "编辑"), () => editMemory(memory), { key: "e" }),
    memory.state === "active" && memory.kind === "todo" && mark("done", t("Done", "完成"), "d"),
    memory.state === "active" ? mark("archived", t("Archive", "归档"), "a") : mark("active", activating, "a"),
    button(t("Forget", "忘记"), () => forgetMemory(memory), { key: "f", look: "wary" }),
  ];
}

function saying({ claim, turn }) {
  const words = claim.quote ?? claim.text;
  const origin =
    claim.origin === "direct" ? t("Added on purpose", "手动添加") : t("Not in this archive", "存档中没有原文");
  return el(
    "a.quote",
    { href: turn ? link({ conversation: turn.session, turn: turn.key }) : undefined },
    said("p", turn ? inItsTurn(words, turn.text) : words),
    el(
      ".meta",
      turn && projectTag(turn.project),
      el("span", turn?.client ?? (claim.source && claim.origin !== "synced" ? "" : origin)),
      el("span.aside", moment(claim.time)),
    ),
  );
}

function inItsTurn(words, text) {
  const place = text.indexOf(words);
  if (place < 0) return words;
  const [before, after] = [[...text.slice(0, place)], [...text.slice(place + words.length)]];
  const lead = (before.length > SURROUNDINGS ? "…" : "") + before.slice(-SURROUNDINGS).join("");
  const tail = after.slice(0, SURROUNDINGS).join("") + (after.length > SURROUNDINGS ? "…" : "");
  return [lead, el("mark", words), tail];
}

// One memory: its scores, where it was said, what it replaced, and the ways to change it.

import { memoryCommands } from "../changes.js";
import { el } from "../dom.js";
import { confirmedTag, editInWords, memoryRow, saying } from "../memory.js";
import { authorTag, commandButtons, kindTag, meter, projectTag, roleTag, said, section } from "../parts.js";
import { link } from "../route.js";
import { ask } from "../server.js";
import { SCORES, STATES, moment, percent, t } from "../words.js";

export const title = t("Memory", "记忆");

const CLOSINGS = {
  replaces: t("Replaced by", "被这句话取代"),
  retracts: t("Withdrawn by", "被这句话撤回"),
  completes: t("Completed by", "由这句话完成"),
};

export const load = (route) => ask("why", { id: route.get("memory") });

export const lay = ({ memory, ...history }) => [
  [head, memory],
  [past, { ...history, id: memory.id }],
];

function head(memory) {
  const { text, kind, state, project, role, author, tags, scores, confidence, confirmed } = memory;
  const gauge = (name, figure, share) => el("", el("small", name), el("b", figure), meter(share));
  return el(
    ".head",
    said("p.lead", text),
    el(
      ".meta",
      kindTag(kind),
      el("span.badge", STATES[state]),
      confirmed && confirmedTag(),
      projectTag(project),
      roleTag(role),
      authorTag(author),
      tags.map((tag) => el("span", `#${tag}`)),
    ),
    commandButtons(memoryCommands(memory)),
    el(
      ".gauges",
      { "data-tone": kind },
      Object.entries(SCORES).map(([name, label]) => gauge(label, `${scores[name]}`, scores[name] / 10)),
      gauge(t("Confidence", "置信度"), percent(confidence), confidence),
    ),
  );
}

function past({ id, said: sayings, closed, closed_by, edits }) {
  // The judge and a reflection may both cite one turn.
  const once = new Map(sayings.map((it) => [it.turn?.key ?? it.claim.id, it]));
  const successor =
    closed_by?.memory &&
    el("a.more", { href: link({ memory: closed_by.memory }) }, t("Open the newer memory", "查看新的记忆"));
  const edit = (action) =>
    el(".meta", el("b", editInWords(action)), authorTag(action.author), el("span.aside", moment(action.time)));
  return el(
    "",
    closed_by && section(CLOSINGS[closed_by.relation], saying(closed_by.said), successor),
    section(t("Where it was said", "出处"), [...once.values()].map(saying)),
    section(t("What it replaced", "它取代的记忆"), closed.map(memoryRow)),
    section(t("Edits", "修改记录"), edits.map(edit)),
    el("p.note", el("code", id)),
  );
}

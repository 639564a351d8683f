// The latest conversations by their digests, and a search of everything that was said.

import { el } from "../dom.js";
import { liveList, openEnded } from "../list.js";
import { hitLink, titleOf } from "../panels/conversation.js";
import {
  NO_MATCH,
  ONLY_NEAR,
  byDay,
  emptyRow,
  heading,
  marked,
  otherProjectTag,
  roleTag,
  said,
  searchBox,
} from "../parts.js";
import { scope } from "../projects.js";
import { link } from "../route.js";
import { ask } from "../server.js";
import { SPEAKERS, clock, counted, moment, t } from "../words.js";

export const title = t("Conversations", "对话");

/** The limit of `search`. */
const MAX_HITS = 1000;

const NONE_YET = [
  t("No conversations yet", "还没有对话"),
  t("“memtail status” lists the folders that are followed.", "运行 memtail status 可查看正在读取哪些文件夹。"),
];

export function create() {
  const list = liveList(load, (laid) => laid);
  const search = searchBox("conversations", t("Search everything that was said", "搜索所有对话内容"), list.restart);

  async function load(part) {
    const [query, filters] = withoutFilters(search.typed());
    const end = part.skip + part.limit;
    if (query) {
      const { since, until } = filters;
      const best = await ask("search", { ...scope, query, since, until, limit: Math.min(end, MAX_HITS) });
      const hits = best.slice(part.skip);
      const rowsOf = (near) => hits.filter((hit) => hit.near === near).map(({ score, ...hit }) => [hitRow, hit]);
      const [matches, near] = [rowsOf(false), rowsOf(true)];
      const rows = [
        best.every(({ near }) => near) && [emptyRow, NO_MATCH],
        ...matches,
        near.length > 0 && ONLY_NEAR,
        ...near,
      ];
      return { rows, ...openEnded(hits.length, part) };
    }
    const isFiltered = Object.keys(filters).length > 0;
    const found = isFiltered
      ? (await ask("log", { ...scope, ...filters, limit: end, verbatim: true })).slice(part.skip)
      : await ask("conversations", { ...scope, ...part, verbatim: true });
    const rows = byDay(found, ({ ended }) => ended, conversationRow);
    return {
      rows: rows.length ? rows : [[emptyRow, isFiltered ? NO_MATCH : NONE_YET]],
      ...openEnded(found.length, part),
    };
  }

  const subtitle = t(
    "Archived here, even after a client deletes its own copy. Narrow with since:monday, branch:main or file:src/app.ts.",
    "即使客户端删除了记录，这里仍有存档。可用 since:上周、branch:main 或 file:src/app.ts 筛选。",
  );
  return { content: [heading(title, subtitle), el(".filters", search.element)], list };
}

/** The words of a query, and its filters such as `branch:main`. */
function withoutFilters(typed) {
  const filters = {};
  const words = typed.replace(/(?<!\S)(since|until|branch|file):(?:"([^"]+)"|(\S+))/g, (_, name, quoted, bare) => {
    filters[name] = quoted ?? bare;
    return "";
  });
  return [words.trim(), filters];
}

/** A conversation's row, from a digest or from the shorter entry that `log` gives. */
function conversationRow(conversation) {
  const { session, last_report, project, role, client, exchanges, ended } = conversation;
  const { branch, files, commits } = conversation.work ?? conversation;
  const memories = ["decisions", "preferences", "todos"].flatMap((kind) => conversation[kind] ?? []).length;
  return el(
    "a.row.conversation",
    { href: link({ conversation: session }) },
    said("p", titleOf(conversation)),
    last_report && said("p.why", last_report),
    el(
      ".meta",
      otherProjectTag(project),
      roleTag(role),
      el("span", client),
      exchanges && el("span", counted(exchanges, "exchange", "exchanges", "轮")),
      branch && el("code", branch),
      files.length > 0 && el("span", counted(files.length, "file", "files", "个文件")),
      commits.length > 0 && el("span", counted(commits.length, "commit", "commits", "次提交")),
      memories > 0 && el("span.kind", { "data-tone": "kept" }, counted(memories, "memory", "memories", "条记忆")),
      el("span.aside", clock(ended)),
    ),
  );
}

function hitRow(hit) {
  return el(
    "a.row.hit",
    { href: hitLink(hit) },
    said("p", marked(hit.excerpt, hit.marks)),
    el(
      ".meta",
      el("b", SPEAKERS[hit.role]),
      otherProjectTag(hit.project),
      el("span", hit.client),
      el("span.aside", moment(hit.time)),
    ),
  );
}

// The latest conversations by their digests, and a search of everything that was said.

import { el } from "../dom.js";
import { liveList } from "../list.js";
import {
  NO_MATCH,
  byDay,
  emptyRow,
  heading,
  marked,
  projectTag,
  roleTag,
  said,
  searchBox,
  speakerName,
} from "../parts.js";
import { link, scope } from "../route.js";
import { ask } from "../server.js";
import { clock, counted, moment, t } from "../words.js";

export const title = t("Conversations", "对话");

/** The limits of `search` and `conversations`. */
const MAX_HITS = 1000;
const MAX_PAGE = 200;

const NONE_YET = [
  t("No conversations yet", "还没有对话"),
  t("“memtail status” lists the folders that are followed.", "运行 memtail status 可查看正在读取哪些文件夹。"),
];

export function create() {
  const list = liveList(load, (laid) => laid);
  const search = searchBox(t("Search everything that was said", "搜索所有对话内容"), list.restart);

  async function load(limit) {
    const [query, filters] = withoutFilters(search.field.value);
    if (query) {
      const { since, until } = filters;
      const hits = await ask("search", { ...scope, query, since, until, limit: Math.min(limit, MAX_HITS) });
      const rows = (near) => hits.filter((hit) => hit.near === near).map(({ score, text, ...hit }) => [hitRow, hit]);
      const [matches, near] = [rows(false), rows(true)];
      const apart = near.length ? [[nearRow, null], ...near] : [];
      return { rows: [...(matches.length ? matches : [[emptyRow, NO_MATCH]]), ...apart], more: hits.length === limit };
    }
    if (Object.keys(filters).length) {
      const logged = await ask("log", { ...scope, ...filters, limit });
      const rows = byDay(logged, ({ ended }) => ended, loggedRow);
      return { rows: rows.length ? rows : [[emptyRow, NO_MATCH]], more: logged.length === limit };
    }
    const found = [];
    for (let skip = 0; skip < limit && found.length === skip; skip += MAX_PAGE) {
      found.push(...(await ask("conversations", { ...scope, skip, limit: limit - skip })));
    }
    const rows = byDay(found, ({ ended }) => ended, conversationRow);
    return { rows: rows.length ? rows : [[emptyRow, NONE_YET]], more: found.length === limit };
  }

  const subtitle = t(
    "Archived here, even after a client deletes its own copy. Narrow with since:monday, branch:main or file:src/app.ts.",
    "即使客户端删除了记录，这里仍有存档。可用 since:上周、branch:main 或 file:src/app.ts 筛选。",
  );
  return {
    element: el("", heading(title, subtitle), el(".filters", search.element), list.element),
    refresh: list.refresh,
  };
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

function nearRow() {
  return el("h2.day", t("Only near in meaning", "仅意思相近"));
}

function changes({ branch, files, commits }) {
  return [
    branch && el("code", branch),
    files.length > 0 && el("span", counted(files.length, "file", "files", "个文件")),
    commits.length > 0 && el("span", counted(commits.length, "commit", "commits", "次提交")),
  ];
}

function loggedRow(logged) {
  const { session, title, topic, last_report, project, client, ended } = logged;
  return el(
    "a.row.conversation",
    { href: link({ conversation: session }) },
    said("p", title ?? topic ?? t("Untitled", "无标题")),
    last_report && said("p.why", last_report),
    el(".meta", projectTag(project), el("span", client), changes(logged), el("span.aside", clock(ended))),
  );
}

function conversationRow(conversation) {
  const { session, title, topic, last_report, project, role, client, exchanges, ended } = conversation;
  const memories = conversation.decisions.length + conversation.preferences.length + conversation.todos.length;
  return el(
    "a.row.conversation",
    { href: link({ conversation: session }) },
    said("p", title ?? topic ?? t("Untitled", "无标题")),
    last_report && said("p.why", last_report),
    el(
      ".meta",
      projectTag(project),
      roleTag(role),
      el("span", client),
      el("span", counted(exchanges, "exchange", "exchanges", "轮")),
      changes(conversation.work),
      memories > 0 && el("span.kind", { "data-tone": "kept" }, counted(memories, "memory", "memories", "条记忆")),
      el("span.aside", clock(ended)),
    ),
  );
}

function hitRow(hit) {
  return el(
    "a.row",
    { href: link({ conversation: hit.session, turn: hit.key }) },
    said("p", marked(hit.excerpt, hit.marks)),
    el(
      ".meta",
      el("b", speakerName(hit)),
      projectTag(hit.project),
      el("span", hit.client),
      el("span.aside", moment(hit.time)),
    ),
  );
}

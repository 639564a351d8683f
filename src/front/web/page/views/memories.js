// Browsing and searching memories.

import { forgetTopic } from "../dialogs.js";
import { el } from "../dom.js";
import { liveList } from "../list.js";
import { NO_MATCH, button, chips, emptyRow, heading, memoryRow, searchBox, select } from "../parts.js";
import { scope } from "../route.js";
import { ask } from "../server.js";
import { KINDS, STATES, t } from "../words.js";

export const title = t("Memories", "记忆");

const NONE_YET = [
  t("No memories here yet", "这里还没有记忆"),
  t(
    "They are distilled from what you tell assistants. Press n to add one yourself.",
    "记忆来自你对助手说过的话，也可以按 n 手动添加。",
  ),
];

export function create() {
  const list = liveList(load, lay);
  const kinds = chips(KINDS, list.restart);
  const search = searchBox(t("Search memories, or #tag", "搜索记忆或 #标签"), list.restart);
  const state = select(t("State", "状态"), { ...STATES, "": t("Every state", "全部状态") }, "active", list.restart);

  /** Those that hold the words come first. Once they are all listed, those close in meaning follow. */
  async function load(limit) {
    const words = search.field.value.trim();
    const filter = { ...scope, kind: kinds.chosen, all: state.value !== "active" };
    const page = await ask("browse", { ...filter, state: state.value || null, words, limit });
    const wantsRelated = words && !words.startsWith("#") && page.total <= limit;
    const recalled = wantsRelated ? await ask("recall", { ...filter, query: words, limit: 20 }) : [];
    const isNew = (memory) => page.memories.every(({ id }) => id !== memory.id);
    const related = recalled.filter((memory) => isNew(memory) && (!state.value || memory.state === state.value));
    return { ...page, related, isFiltered: words || kinds.chosen || state.value !== "active" };
  }

  function lay(page) {
    kinds.count(page.kinds);
    const rowsOf = (memories) => memories.map((memory) => [memoryRow, memory]);
    const rows = [...rowsOf(page.memories), ...(page.related.length ? [[relatedRow], ...rowsOf(page.related)] : [])];
    return {
      rows: rows.length ? rows : [[emptyRow, page.isFiltered ? NO_MATCH : NONE_YET]],
      more: page.total > page.memories.length,
    };
  }

  const subtitle = t(
    "Active ones are told to conversations that they bear on.",
    "生效中的记忆会在相关的对话里告知助手。",
  );
  const top = heading(title, subtitle, button(t("Forget a topic…", "忘记某个话题…"), forgetTopic));
  return {
    element: el("", top, el(".filters", search.element, state), kinds.element, list.element),
    refresh: list.refresh,
  };
}

function relatedRow() {
  return el("h2.day", t("Related", "相关记忆"));
}

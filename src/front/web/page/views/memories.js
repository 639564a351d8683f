// Browsing and searching memories.

import { el } from "../dom.js";
import { forgetTopic } from "../forget.js";
import { liveList } from "../list.js";
import { memoryRow } from "../memory.js";
import { NO_MATCH, ONLY_NEAR, button, chips, emptyRow, groupRow, heading, searchBox, select } from "../parts.js";
import { scope } from "../projects.js";
import { lasting } from "../route.js";
import { ask } from "../server.js";
import { KINDS, STATES, t } from "../words.js";

export const title = t("Memories", "记忆");

const FEW = 20;

const NONE_YET = [
  t("No memories here yet", "这里还没有记忆"),
  t(
    "They are distilled from what you tell assistants. Press n to add one yourself.",
    "记忆来自你对助手说过的话，也可以按 n 手动添加。",
  ),
];

export function create() {
  const list = liveList(load, lay);
  const kinds = chips("kind", KINDS, list.restart);
  const search = searchBox("memories", t("Search memories, or #tag", "搜索记忆或 #标签"), list.restart);
  const states = { ...STATES, "": t("Every state", "全部状态") };
  const state = lasting("state", select(t("State", "状态"), states, "active", list.restart));

  /** Loads the memories that hold the words. If there are few, related ones follow. */
  async function load(part) {
    const words = search.typed().trim();
    const filter = { ...scope, kind: kinds.value || null, all: state.value !== "active" };
    const page = await ask("browse", { ...filter, ...part, state: state.value || null, words });
    const wantsRelated = words && !/(^|\s)[#＃]/.test(words) && page.total < FEW;
    const recalled = wantsRelated ? await ask("recall", { ...filter, query: words, limit: FEW }) : [];
    const isNew = (memory) => page.memories.every(({ id }) => id !== memory.id);
    const related = recalled.filter((memory) => isNew(memory) && (!state.value || memory.state === state.value));
    return { ...page, related, isFiltered: words || kinds.value || state.value !== "active" };
  }

  function lay({ memories, total, kinds: counts, related, isFiltered }) {
    kinds.count(counts);
    const rowsOf = (memories) => memories.map((memory) => [memoryRow, memory]);
    const [some, near] = [false, true].map((wanted) => rowsOf(related.filter(({ near }) => near === wanted)));
    const rows = [
      ...rowsOf(memories),
      total === 0 && [emptyRow, isFiltered ? NO_MATCH : NONE_YET],
      some.length > 0 && [groupRow, [t("With some of the words", "含有部分关键词")]],
      ...some,
      near.length > 0 && ONLY_NEAR,
      ...near,
    ];
    return { rows, count: memories.length, total };
  }

  const subtitle = t(
    "Active ones are told to conversations that they bear on.",
    "生效中的记忆会在相关的对话里告知助手。",
  );
  const top = heading(title, subtitle, button(t("Forget a topic…", "忘记某个话题…"), forgetTopic));
  return { content: [top, el(".filters", search.element, state), kinds.element], list };
}

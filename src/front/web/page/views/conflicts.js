// Where one person's statement has replaced another's through sync, and nobody has confirmed that.

import { toast } from "../dialogs.js";
import { el } from "../dom.js";
import { liveList } from "../list.js";
import { button, emptyRow, heading, memoryRow } from "../parts.js";
import { announceChange, scope } from "../route.js";
import { ask } from "../server.js";
import { t } from "../words.js";

export const title = t("Conflicts", "冲突");

export const waiting = async () => (await ask("conflicts", scope)).length;

const NONE = [
  t("Nothing to confirm", "没有待确认的冲突"),
  t("Every replacement has been confirmed.", "所有替换都已确认。"),
];

export function create() {
  const list = liveList(
    () => ask("conflicts", scope),
    (conflicts) => ({ rows: conflicts.length ? conflicts.map((pair) => [conflictRow, pair]) : [[emptyRow, NONE]] }),
  );
  const subtitle = t(
    "Two people said different things. The later one is told until you decide.",
    "两个人的说法不一致。在你决定之前，以较晚的说法为准。",
  );
  return { element: el("", heading(title, subtitle), list.element), refresh: list.refresh };
}

function conflictRow({ kind, earlier, later }) {
  async function settle(keep) {
    await ask("settle_conflict", { id: earlier.id, keep });
    toast(t("Settled. Your answer syncs too.", "已确认，你的选择也会同步给其他人。"));
    announceChange();
  }
  const answers = {
    later: t("Keep the later", "保留较晚的"),
    earlier: t("Keep the earlier", "保留较早的"),
    ...(kind === "replaced" && { both: t("Both are true", "两者都对") }),
  };
  const buttons = Object.entries(answers).map(([keep, label]) => button(label, () => settle(keep)));
  return el(".conflict", memoryRow(earlier), memoryRow(later), el(".tools", buttons));
}

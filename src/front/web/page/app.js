// Shows the view and the panel that the address names, and keeps them live.

import { toast } from "./dialogs.js";
import { el, fill, latest } from "./dom.js";
import { icon } from "./icons.js";
import { onKey } from "./keys.js";
import * as conversation from "./panels/conversation.js";
import * as injection from "./panels/injection.js";
import * as memory from "./panels/memory.js";
import { emptyRow } from "./parts.js";
import { link, route } from "./route.js";
import { Disconnected, ask, takeToken } from "./server.js";
import { drawSidebar, refreshCounts, refreshProjects, showHealth } from "./sidebar.js";
import * as conflicts from "./views/conflicts.js";
import * as conversations from "./views/conversations.js";
import * as memories from "./views/memories.js";
import * as prompt from "./views/prompt.js";
import * as timeline from "./views/timeline.js";
import { t } from "./words.js";

/**
 * A view exports `title`, and `create()`, which returns `{ element, refresh }`. Its icon has its name.
 * One that also exports `waiting()` is listed, with that count, only while the count is not zero.
 */
const VIEWS = { timeline, memories, conversations, prompt, conflicts };

/** A panel exports `title`, `load(route)` and `draw(data)`. It opens when the address has its name. */
const PANELS = { memory, conversation, injection };

const PULSE_INTERVAL = 1000;

const main = document.querySelector("#view");
const aside = document.querySelector("#panel");

/** Views are kept once made, and with them what was typed and chosen there. */
const made = {};
let view;
let panelShown = {};

function navigate() {
  if (takeToken()) return location.reload();
  const name = Object.hasOwn(VIEWS, route().get("view")) ? route().get("view") : "timeline";
  made[name] ??= VIEWS[name].create();
  if (view !== made[name]) {
    view = made[name];
    fill(main, view.element);
    scrollTo(0, 0);
    document.title = `${VIEWS[name].title} · memtail`;
    for (const tab of document.querySelectorAll("nav a"))
      tab.ariaCurrent = tab.hash === `#view=${name}` ? "page" : null;
    view.refresh();
  }
  markOpenRow();
  refreshPanel();
}

function markOpenRow() {
  const open = [...main.querySelectorAll("a.row[href]")].filter((row) => row.hash === location.hash);
  const marked = open.find((row) => row === document.activeElement) ?? open.find((row) => row.ariaCurrent) ?? open[0];
  for (const row of main.querySelectorAll("[aria-current]")) row.ariaCurrent = null;
  if (marked) marked.ariaCurrent = "true";
}

const refreshPanel = latest(
  async () => {
    const name = Object.keys(PANELS).find((name) => route().has(name));
    const data = await PANELS[name]?.load(route()).catch(({ message }) => ({ failure: message }));
    return { panel: PANELS[name], subject: route().get(name), data };
  },
  ({ panel, subject, data }) => {
    const earlier = panelShown;
    panelShown = { subject, contents: link() + JSON.stringify(data) };
    aside.hidden = !panel;
    if (!panel) return fill(aside);
    if (panelShown.contents === earlier.contents) return;
    const close = el("a.quiet", { href: link(), "aria-label": t("Close", "关闭") }, icon("rejected"));
    const content = "failure" in data ? emptyRow([t("It can't be shown", "无法显示"), data.failure]) : panel.draw(data);
    fill(aside, el("header", el("h2", panel.title), close), content);
    if (subject === earlier.subject) return;
    aside.scrollTop = 0;
    aside.querySelector(".sought")?.scrollIntoView({ block: "center" });
  },
);

const refreshAll = () => Promise.all([view.refresh(), refreshPanel(), refreshProjects(), refreshCounts(VIEWS)]);

/** Each round waits for the last one's drawing, so a daemon that is catching up is never swamped. */
async function stayLive() {
  let revision;
  for (;;) {
    if (!document.hidden || !revision) {
      try {
        const beat = await ask("pulse");
        showHealth(beat);
        document.querySelector(".disconnected")?.remove();
        if (beat.revision !== revision) await refreshAll();
        revision = beat.revision;
      } catch (error) {
        report(error);
      }
    }
    await new Promise((resume) => setTimeout(resume, PULSE_INTERVAL));
  }
}

function report(error) {
  if (!(error instanceof Disconnected)) return toast(error.message);
  const advice = t("Run “memtail ui”, and open the link that it prints.", "请运行 memtail ui，并打开它给出的链接。");
  const notice = el(".disconnected", { role: "alert" }, emptyRow([t("Not connected", "未连接"), advice]));
  if (!document.querySelector(".disconnected")) document.body.append(notice);
}

addEventListener("unhandledrejection", (event) => {
  if (event.reason instanceof Disconnected) event.preventDefault();
  report(event.reason);
});
addEventListener("hashchange", navigate);
addEventListener("keydown", onKey);
addEventListener("stale", refreshAll);
addEventListener("drawn", markOpenRow);

document.documentElement.lang = t("en", "zh-CN");
takeToken();
drawSidebar(VIEWS);
navigate();
stayLive();

// Shows the view and the panel that the address names, and keeps them live.

import { toast } from "./dialogs.js";
import { el, fill } from "./dom.js";
import { Disconnected, Refusal, problem } from "./errors.js";
import { clearHighlight, highlight, highlighted, restoreHighlight } from "./highlight.js";
import { onKey } from "./keys.js";
import { refreshPanel } from "./panel.js";
import { emptyRow } from "./parts.js";
import { chooseFirstProject, followAddress, loadProjects } from "./projects.js";
import { go, onStale, refreshAll, route } from "./route.js";
import { ask, takeToken } from "./server.js";
import { drawSidebar, refreshCounts, showAddress, showHealth, showTrouble } from "./sidebar.js";
import * as conversations from "./views/conversations.js";
import * as memories from "./views/memories.js";
import * as notes from "./views/notes.js";
import * as prompt from "./views/prompt.js";
import * as reflections from "./views/reflections.js";
import * as review from "./views/review.js";
import * as timeline from "./views/timeline.js";
import { dayOf, t } from "./words.js";

/**
 * A view exports `title`, and `create()`, which returns its `content` and its live `list`. Its icon has its name.
 * One that also exports `waiting()` is listed with that count.
 */
const VIEWS = { notes, review, timeline, memories, conversations, reflections, prompt };

const PULSE_INTERVAL = 1000;

/** After this many milliseconds without a reply to a poll, the page shows that it is waiting. */
const SLOW_REPLY_MS = 3000;

/** Views are kept once made, and with them what was typed and chosen there. */
const made = {};
let shown = {};

function navigate() {
  followAddress();
  const name = Object.hasOwn(VIEWS, route().get("view")) ? route().get("view") : "notes";
  const [earlier, project] = [shown, route().get("project")];
  shown = { view: (made[name] ??= VIEWS[name].create()), project };
  showAddress(name);
  if (shown.view !== earlier.view || project !== earlier.project) {
    clearHighlight();
    fill(document.querySelector("#view"), shown.view.content, shown.view.list.element);
    document.title = `${VIEWS[name].title} · memtail`;
    shown.view.list.restart({ afresh: true });
  }
  if (project !== earlier.project) refreshCounts();
  restoreHighlight();
  refreshPanel();
}

async function start() {
  await loadProjects();
  if (!route().has("project")) await chooseFirstProject();
  addEventListener("navigated", navigate);
  addEventListener("keydown", onKey);
  onStale(() => shown.view.list.refresh());
  onStale(refreshPanel);
  // No change waits for the sidebar.
  onStale(() => void refreshCounts());
  navigate();
}

/** Polls for changes. Each poll waits until the last is drawn, so a daemon that is catching up is never swamped. */
async function stayLive() {
  let drawn;
  // An instruction file may have been edited meanwhile, which is no change to the store.
  addEventListener("focus", () => (drawn &&= "outdated"));
  async function round() {
    const beat = await ask("pulse");
    document.querySelector(".disconnected")?.remove();
    showHealth(beat);
    // "Today" goes out of date without any change.
    const current = `${beat.revision} ${dayOf(Date.now())}`;
    if (!shown.view) await start();
    else if (current !== drawn) await refreshAll();
    drawn = current;
  }
  for (;;) {
    if (!document.hidden || !drawn) {
      const timer = setTimeout(showTrouble, SLOW_REPLY_MS);
      await round().catch((error) => (error instanceof Disconnected ? report(error) : showTrouble(error)));
      clearTimeout(timer);
    }
    await new Promise((resume) => setTimeout(resume, PULSE_INTERVAL));
  }
}

function report(error) {
  if (!(error instanceof Disconnected)) return toast(problem(error));
  const advice = t("Run “memtail ui”, and open the link that it prints.", "请运行 memtail ui，并打开它给出的链接。");
  const notice = el(".disconnected", { role: "alert" }, emptyRow([t("Not connected", "未连接"), advice]));
  if (!document.querySelector(".disconnected")) document.body.append(notice);
}

/** Runs before a button's own handler, so that a row is highlighted by the time that it is acted on. */
function onClick(event) {
  const { target } = event;
  // By the second click of a double one, another memory's button may be under the pointer.
  if (event.detail > 1 && target.closest("button[aria-keyshortcuts], .toast button")) return event.stopPropagation();
  if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  const [row, anchor] = [target.closest("#view .row:is([href], [data-id])"), target.closest("a[href^='#']")];
  if (anchor) {
    event.preventDefault();
    go(anchor.hash);
  }
  if (row?.isConnected) highlight(row, { scroll: false });
}

/** Tab moves the highlight too. */
function onFocus({ target }) {
  const row = target.closest("#view .row:is([href], [data-id])");
  if (row && row !== highlighted()) highlight(row);
}

addEventListener("unhandledrejection", (event) => {
  if (event.reason instanceof Disconnected || event.reason instanceof Refusal) event.preventDefault();
  report(event.reason);
});
addEventListener("hashchange", () => (takeToken() ? location.reload() : shown.view && navigate()));
addEventListener("click", onClick, { capture: true });
addEventListener("keyup", (event) => event.key === "Tab" && onFocus(event));

document.documentElement.lang = t("en", "zh-CN");
takeToken();
drawSidebar(VIEWS);
stayLive();

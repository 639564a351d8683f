// The panel beside the view, which shows the one thing that the address names.

import { el, fill, latest, rowsIn } from "./dom.js";
import { asFailure } from "./errors.js";
import { icon } from "./icons.js";
import * as conversation from "./panels/conversation.js";
import * as injection from "./panels/injection.js";
import * as memory from "./panels/memory.js";
import { failureRow, waitingSign } from "./parts.js";
import { go, route } from "./route.js";
import { t } from "./words.js";

/** A panel exports `title`, `load(route)` and `lay(data)`, which returns rows. It opens when the address has its name. */
const PANELS = { memory, conversation, injection };

const aside = document.querySelector("#panel");
const [title, body] = [el("h2"), el(".contents")];
const close = el("button.quiet", { "aria-label": t("Close", "关闭"), onclick: () => go() }, icon("rejected"));
fill(aside, el("header", title, close), waitingSign(), body);

let show, shownAddress;

const named = () => PANELS[Object.keys(PANELS).find((name) => route().has(name))];

export function refreshPanel() {
  const panel = named();
  aside.hidden = !panel;
  title.textContent = panel?.title ?? "";
  if (!panel) fill(body);
  // Until the new subject has loaded, the old one accepts no input.
  body.inert = location.hash !== shownAddress;
  aside.ariaBusy = body.inert || null;
  return reload();
}

const reload = latest(
  async () => named()?.load(route()).catch(asFailure),
  (data) => {
    const isNew = location.hash !== shownAddress;
    shownAddress = location.hash;
    if (!data) return;
    if (isNew) show = rowsIn(body);
    show(data.failure ? [[failureRow, data.failure]] : named().lay(data));
    [body.inert, aside.ariaBusy] = [false, null];
    if (!isNew) return;
    aside.scrollTop = 0;
    (body.querySelector("mark.sought") ?? body.querySelector(".sought"))?.scrollIntoView({ block: "center" });
  },
);

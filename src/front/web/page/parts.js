// Pieces that several views and panels share.

import { el, onTyping } from "./dom.js";
import { icon } from "./icons.js";
import { link } from "./route.js";
import { KINDS, STATES, date, dayName, dayOf, noonOf, number, projectName, t } from "./words.js";

export function heading(title, subtitle, ...tools) {
  return el(".heading", el("", el("h1", title), el("p", subtitle)), el(".tools", tools));
}

export function section(title, ...content) {
  return content.flat().some(Boolean) && el("section", el("h3", title), content);
}

export function button(label, onclick, { key, look = "plain" } = {}) {
  return el(
    `button.${look}`,
    { type: "button", onclick, "aria-keyshortcuts": key },
    label,
    key && el("kbd", { "aria-hidden": true }, key),
  );
}

export function select(label, options, value, onchange) {
  const choices = Object.entries(options).map(([value, name]) => el("option", { value }, name));
  return el("select", { "aria-label": label, value, onchange }, choices);
}

export function searchBox(placeholder, ontyped) {
  const field = el("input.find", { type: "search", placeholder, "aria-label": placeholder, autocomplete: "off" });
  return { field: onTyping(field, ontyped), element: el("label.search", icon("search"), field, el("kbd", "/")) };
}

/** Buttons of which one or none is pressed. `count` takes the number to show on each. */
export function chips(names, onchange) {
  const state = { chosen: undefined };
  const buttons = Object.entries(names).map(([value, name]) =>
    el(
      "button.chip",
      { value, "data-tone": value, "aria-pressed": false, onclick: () => choose(value) },
      name,
      el("b"),
    ),
  );
  function choose(value) {
    state.chosen = value === state.chosen ? undefined : value;
    for (const chip of buttons) chip.ariaPressed = chip.value === state.chosen;
    onchange();
  }
  function count(counts) {
    for (const chip of buttons) {
      chip.lastChild.textContent = number(counts[chip.value] ?? 0);
      chip.hidden = !counts[chip.value] && chip.value !== state.chosen;
    }
  }
  count({});
  return Object.assign(state, { element: el(".chips", buttons), count });
}

export function emptyRow([title, advice]) {
  return el(".empty", el("h2", title), el("p", advice));
}

export const NO_MATCH = [
  t("Nothing matches", "没有匹配的内容"),
  t("Try other words, or lift a filter.", "换个关键词，或取消筛选条件。"),
];

/** The rows of items that are sorted by time, with a heading before each day. */
export function byDay(items, timeOf, draw) {
  return items.flatMap((item, place) => {
    const day = dayOf(timeOf(item));
    const isFirst = place === 0 || day !== dayOf(timeOf(items[place - 1]));
    return isFirst
      ? [
          [dayRow, [day, dayName(day)]],
          [draw, item],
        ]
      : [[draw, item]];
  });
}

function dayRow([day, name]) {
  return el("h2.day", name, el("span", date(noonOf(day))));
}

/** Chat text. It is marked as Chinese where it is, so that browsers pick Chinese forms of the characters. */
export function said(selector, text) {
  return el(`${selector}.said`, { lang: /\p{Script=Han}/u.test(text) ? "zh" : undefined }, text);
}

export const kindTag = (kind) => el("span.kind", { "data-tone": kind }, KINDS[kind]);

export const projectTag = (project) => el("span.project", { title: project ?? "" }, projectName(project));

export const roleTag = (role) => role && el("span.badge", t(`as ${role}`, `角色 ${role}`));

export function authorTag(author) {
  const name = author === "assistant" ? t("an assistant", "助手") : author;
  return author !== "user" && el("span.badge", t(`by ${name}`, `由${name}记录`));
}

export function meter(share) {
  return el("span.meter", { "--share": Math.min(1, Math.max(0, share)) });
}

export function memoryRow(memory) {
  const { id, text, kind, state, project, role, author, tags, sources, last_seen } = memory;
  return el(
    "a.row.memory",
    { href: link({ memory: id }), "data-state": state },
    said("p", text),
    el(
      ".meta",
      kindTag(kind),
      state !== "active" && el("span.badge", STATES[state]),
      projectTag(project),
      roleTag(role),
      authorTag(author),
      tags.slice(0, 4).map((tag) => el("span", `#${tag}`)),
      el(
        "span.aside",
        sources.length > 1 && t(`said ${sources.length} times · `, `说过 ${sources.length} 次 · `),
        date(last_seen),
      ),
    ),
  );
}

export const speakerName = (turn) =>
  ({ user: t("You", "你"), assistant: t("Assistant", "助手"), tool: t("Tool", "工具") })[turn.role];

/** Text with these `[start, end]` ranges marked, counted in characters. */
export function marked(text, ranges) {
  const letters = [...text];
  const cut = (start, end) => letters.slice(start, end).join("");
  const pieces = ranges.map(([start, end], place) => [
    cut(ranges[place - 1]?.[1] ?? 0, start),
    el("mark", cut(start, end)),
  ]);
  return [pieces, cut(ranges.at(-1)?.[1] ?? 0)].flat(2);
}

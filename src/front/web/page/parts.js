// Pieces that several views and panels share.

import { el, onTyping } from "./dom.js";
import { problem } from "./errors.js";
import { icon } from "./icons.js";
import { projectName, scope } from "./projects.js";
import { lasting } from "./route.js";
import { KINDS, date, dayName, dayOf, inTokens, noonOf, number, t } from "./words.js";

export function heading(title, subtitle, ...tools) {
  return el(".heading", el("", el("h1", title), el("p", subtitle)), el(".tools", tools));
}

export function section(title, ...content) {
  return content.flat().some(Boolean) && el("section", el("h3", title), content);
}

/** A `hint` shows a key that is handled elsewhere. */
export function button(label, onclick, { key, hint = key, look = "plain" } = {}) {
  const shortcut = hint && el("kbd", { "aria-hidden": true }, hint);
  return el(`button.${look}`, { type: "button", onclick, "aria-keyshortcuts": key }, label, shortcut);
}

export function commandButtons(commands) {
  return el(
    ".tools",
    commands.map(({ label, run, key, look }) => button(label, run, { key, look })),
  );
}

export function select(label, options, value, onchange) {
  const choices = Object.entries(options).map(([value, name]) => el("option", { value }, name));
  return el("select", { "aria-label": label, value, onchange }, choices);
}

/** A search field whose text survives a reload, stored under `name`. */
export function searchBox(name, placeholder, ontyped) {
  const field = el("input.find", { type: "search", placeholder, "aria-label": placeholder, autocomplete: "off" });
  return {
    typed: onTyping(lasting(name, field), ontyped),
    element: el("label.search", icon("search"), field, el("kbd", "/")),
  };
}

/** Buttons of which one or none is pressed. `count` takes the number to show on each. */
export function chips(group, names, onchange) {
  const state = lasting(group, { value: "" });
  const buttons = Object.entries(names).map(([value, name]) =>
    el(
      "button.chip",
      { value, "data-tone": value, "aria-pressed": value === state.value, onclick: () => choose(value) },
      name,
      el("b"),
    ),
  );
  function choose(value) {
    state.value = value === state.value ? "" : value;
    for (const chip of buttons) chip.ariaPressed = chip.value === state.value;
    onchange();
  }
  function count(counts) {
    for (const chip of buttons) {
      chip.lastChild.textContent = number(counts[chip.value] ?? 0);
      chip.hidden = !counts[chip.value] && chip.value !== state.value;
    }
  }
  count({});
  return Object.assign(state, { element: el(".chips", buttons), count });
}

export function emptyRow([title, advice]) {
  return el(".empty", el("h2", title), el("p", advice));
}

export function failureRow(failure) {
  return el(".empty", el("h2", t("It can't be shown", "无法显示")), problem(failure));
}

/** A waiting message, which appears after a moment while its parent is `aria-busy`. */
export const waitingSign = () => el(".waiting", el("p", t("Waiting for memtail…", "正在等待 memtail……")));

export function groupRow([title, remark]) {
  return el("h2.day", title, remark && el("span", remark));
}

export const ONLY_NEAR = [groupRow, [t("Only near in meaning", "仅意思相近")]];

/** Text as a model gets it. */
export function blockRow({ title, text, tokens }) {
  const copy = el("button.more", t("Copy", "复制"));
  copy.onclick = () => navigator.clipboard.writeText(text).then(() => (copy.textContent = t("Copied", "已复制")));
  return el("figure.block", el("figcaption", title, el("span", inTokens(tokens)), copy), said("pre", text));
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
    return [isFirst && [groupRow, [dayName(day), date(noonOf(day))]], [draw, item]];
  });
}

/** Chat text. It is marked as Chinese where it is, so that browsers pick Chinese forms of the characters. */
export function said(selector, text) {
  return el(`${selector}.said`, { lang: /\p{Script=Han}/u.test(text) ? "zh" : undefined }, text);
}

export const kindTag = (kind) => el("span.kind", { "data-tone": kind }, KINDS[kind]);

export const projectTag = (project) => el("span.project", { title: project ?? "" }, projectName(project));

/** A project's tag, unless the sidebar already shows that project. */
export const otherProjectTag = (project) => (!project || project !== scope.project) && projectTag(project);

export const roleTag = (role) => role && el("span.badge", t(`as ${role}`, `角色 ${role}`));

export function authorTag(author) {
  const name = author === "assistant" ? t("an assistant", "助手") : author;
  return author !== "user" && el("span.badge", t(`by ${name}`, `由${name}记录`));
}

export function meter(share) {
  return el("span.meter", { "--share": Math.min(1, Math.max(0, share)) });
}

/** Text with these `[start, end]` ranges marked, counted in characters. The one that starts at `sought` stands out. */
export function marked(text, ranges, sought) {
  const letters = [...text];
  const cut = (start, end) => letters.slice(start, end).join("");
  const pieces = ranges.map(([start, end], place) => [
    cut(ranges[place - 1]?.[1] ?? 0, start),
    el(start === sought ? "mark.sought" : "mark", cut(start, end)),
  ]);
  return [pieces, cut(ranges.at(-1)?.[1] ?? 0)].flat(2);
}

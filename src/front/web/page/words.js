// The interface's two languages. Each phrase is written with its translation, so that none can lack one.

export const chinese = (localStorage.getItem("language") ?? navigator.language).startsWith("zh");

const locale = chinese ? "zh-CN" : navigator.language.startsWith("en") ? navigator.language : "en-GB";

export const t = (english, translation) => (chinese ? translation : english);

export const KINDS = {
  fact: t("Fact", "事实"),
  preference: t("Preference", "偏好"),
  rule: t("Rule", "规则"),
  decision: t("Decision", "决定"),
  progress: t("Progress", "进展"),
  todo: t("Todo", "待办"),
};

export const STATES = {
  active: t("Active", "生效中"),
  candidate: t("Candidate", "候选"),
  superseded: t("Superseded", "已失效"),
  done: t("Done", "已完成"),
  archived: t("Archived", "已归档"),
};

export const SCORES = {
  long_term: t("Lasting", "长期性"),
  importance: t("Important", "重要性"),
  usability: t("Usable", "可用性"),
};

export const EVERYWHERE = t("Everywhere", "所有项目通用");

export const number = new Intl.NumberFormat(locale).format;

export const percent = (share) => `${Math.floor(share * 100 + 1e-4)}%`;

/** `counted(2, "turn", "turns", "条发言")` */
export function counted(count, one, many, translation) {
  return `${number(count)} ${t(count === 1 ? one : many, translation)}`;
}

export function projectName(project) {
  return project?.replace(/^chat:|.*\/(?=.)/, "") ?? EVERYWHERE;
}

/** By project: its short name, or its whole one where two would look alike. */
export function projectNames(projects) {
  const uses = new Map();
  for (const name of projects.map(projectName)) uses.set(name, (uses.get(name) ?? 0) + 1);
  return Object.fromEntries(projects.map((it) => [it, uses.get(projectName(it)) > 1 ? it : projectName(it)]));
}

const formatter = (options) => {
  const { format } = new Intl.DateTimeFormat(locale, options);
  return (time) => format(new Date(time));
};

export const clock = formatter({ hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
export const date = formatter({ dateStyle: "medium" });
export const moment = (time) => `${date(time)} ${clock(time)}`;
const weekday = formatter({ weekday: "long" });

/** The local day, as `2027-01-31`. */
export function dayOf(time) {
  const local = new Date(time);
  return new Date(local - local.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
}

export const noonOf = (day) => new Date(`${day}T12:00`);

export function daysBefore(day, count) {
  const earlier = noonOf(day);
  earlier.setDate(earlier.getDate() - count);
  return dayOf(earlier);
}

export function dayName(day) {
  const today = dayOf(Date.now());
  if (day === today) return t("Today", "今天");
  return day === daysBefore(today, 1) ? t("Yesterday", "昨天") : weekday(noonOf(day));
}

/** What an edit changed, as a list in words. */
export function patchInWords({ wording, kind, tags, reach, role, state }) {
  const changes = [
    wording && t("reworded", "改写了内容"),
    kind && t(`made a ${kind}`, `类型改为${KINDS[kind]}`),
    tags && t("retagged", "修改了标签"),
    reach && t(`moved to ${projectName(reach.project)}`, `移至 ${projectName(reach.project)}`),
    role === "" && t("taken out of its role", "取消了角色"),
    role && t(`given the role ${role}`, `角色改为 ${role}`),
    state && t(`marked ${state}`, `状态改为${STATES[state]}`),
  ];
  return changes
    .filter(Boolean)
    .join(t(", ", "，"))
    .replace(/^./, (first) => first.toUpperCase());
}

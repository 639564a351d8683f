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
  dropped: t("Dropped", "已丢弃"),
};

export const SPEAKERS = { user: t("You", "你"), assistant: t("Assistant", "助手"), tool: t("Tool", "工具") };

export const SCORES = {
  long_term: t("Lasting", "长期性"),
  importance: t("Important", "重要性"),
  usability: t("Usable", "可用性"),
};

export const number = new Intl.NumberFormat(locale).format;

export const percent = (share) => `${Math.floor(share * 100 + 1e-4)}%`;

/** `counted(2, "turn", "turns", "条发言")` */
export function counted(count, one, many, translation) {
  return `${number(count)} ${t(count === 1 ? one : many, translation)}`;
}

export const inTokens = (tokens) => t(`about ${number(tokens)} tokens`, `约 ${number(tokens)} 个 token`);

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

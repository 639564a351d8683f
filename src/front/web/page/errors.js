// What went wrong, in the page's language. The server speaks English.

import { el } from "./dom.js";
import { chinese, t } from "./words.js";

/** The server is gone, or doesn't know our token. */
export class Disconnected extends Error {
  message = t("memtail doesn't answer.", "memtail 没有响应。");
}

/** Translations of the server's errors that the page can cause. */
const TRANSLATIONS = [
  [/needs some words/, "记忆里需要有文字。"],
  [/a memory is .* at most (\d+) characters/, "一条记忆是一两句话，最多 $1 个字符。"],
  [/marked <private>/, "内容带有 <private> 标记，不会保存。"],
  [/looks like a secret/, "内容里像是有密码或密钥，memtail 不保存这类信息。可以改记它存放在哪里。"],
  [/a tag has at most (\d+)/, "每个标签最多 $1 个字符。"],
  [/at most (\d+) tags/, "一条记忆最多 $1 个标签。"],
  [/is paused/, "memtail 已暂停，暂停结束或运行 memtail resume 之前不会保存任何内容。"],
  [/is excluded|is under `\[sources\] exclude`/, "这个项目已被排除，memtail 不保存它的任何内容。"],
  [/no letter or digit/, "要忘记的内容里需要有文字或数字。"],
  [/"(.*)" is not a clear date/, "看不出“$1”是哪一天。可以写成 2025-03-14、上周、上个月。"],
  [/changed meanwhile/, "这条内容刚刚有了变化，请再看一眼。"],
  [/is it mounted/, "找不到这个项目的独立存储，它所在的磁盘挂载了吗？"],
];

const BY_KIND = {
  invalid: "memtail 无法执行这个请求。",
  unavailable: "暂时联系不上守护进程。可运行 memtail stop 和 memtail start 重启它。",
  storage_full: "磁盘已满，腾出空间后再试。",
  storage: "有文件无法读写，或已损坏。",
  internal: "memtail 内部出错，详情见它的日志。",
};

const GONE = t("It is no longer here. It may have been forgotten.", "它已不在这里，可能已被忘记。");

export class Refusal extends Error {
  constructor({ error, kind = "invalid" }) {
    super(kind === "not_found" ? GONE : error.replace(/^(?!memtail)./, (first) => first.toUpperCase()));
    if (!chinese || kind === "not_found") return;
    const [pattern, translation] = TRANSLATIONS.find(([pattern]) => pattern.test(error)) ?? [];
    this.message = pattern ? error.match(pattern)[0].replace(pattern, translation) : BY_KIND[kind];
    this.original = pattern ? undefined : error;
  }
}

/** Turns a server's error into a reply, as `{ failure }`. */
export function asFailure(error) {
  if (!(error instanceof Refusal)) throw error;
  return { failure: { message: error.message, original: error.original } };
}

/** Shows an error. Where there is no translation, the server's own message stays available. */
export function problem({ message, original }) {
  return el(
    ".problem",
    message,
    original && el("details", el("summary", "英文原文"), el("p", { lang: "en" }, original)),
  );
}

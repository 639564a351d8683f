// Dialogs and toasts: the form that asks before a change, and the message that confirms one.

import { el, fill, isComposing } from "./dom.js";
import { problem } from "./errors.js";
import { button, said } from "./parts.js";
import { t } from "./words.js";

const TOAST_TIME = 8000;

/** Shows a short message. `about` is the text of the memory that changed. */
export function toast(message, { about, undo } = {}) {
  const undoing = undo && button(t("Undo", "撤销"), undo, { hint: "u" });
  const note = el(".toast", el("b", message), about && said("span", about), undoing);
  fill(document.querySelector("#toasts"), note);
  setTimeout(() => note.remove(), TOAST_TIME);
}

/**
 * A modal form. It stays open, with the reason shown, if `submit` fails. Once it has closed, `after` gets what
 * `submit` returned. Returns its confirming button.
 */
export function dialog({ title, content, confirm, look = "primary", submit, after }) {
  const failure = el(".failure", { role: "alert" });
  const confirming = confirm && el(`button.${look}`, confirm);
  const cancelling = button(confirm ? t("Cancel", "取消") : t("Close", "关闭"), () => box.close());
  const form = el("form", el("h2", title), content, failure, el(".tools", cancelling, confirming));
  const box = el("dialog", { "aria-label": title, onclose: () => box.remove() }, form);
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (confirming.disabled) return;
    confirming.disabled = true;
    let result;
    try {
      result = await submit();
    } catch (error) {
      confirming.disabled = false;
      return fill(failure, problem(error));
    }
    box.close();
    await after?.(result);
  };
  // A memory is one line, so Enter saves it.
  form.onkeydown = (event) => {
    if (event.key !== "Enter" || !event.target.matches("textarea") || isComposing(event)) return;
    event.preventDefault();
    form.requestSubmit();
  };
  document.body.append(box);
  box.showModal();
  return confirming;
}

export const field = (name, control) => el("label.field", name, control);

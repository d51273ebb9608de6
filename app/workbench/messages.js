// Warnings and refusals. Each of the service's suggestions becomes a button.

import { Problem } from "./api.js";
import { h } from "./dom.js";

const CODE = /(`+) ?(.+?) ?(?<!`)\1(?!`)/;

/**
 * A message, then a button for each suggestion that this page can follow.
 * @param {string} message
 * @param {{ label: string, fields: object }[]} [suggestions]
 * @param {(fields: object) => ((place: Element) => Promise<unknown>) | null} [follow] Gives the way to act on one.
 */
export function prose(message, suggestions = [], follow) {
  // Splitting gives words, a fence, the code inside it, words again, and so on.
  const text = message.split(CODE).map((part, at) => [part, null, h("code", {}, part)][at % 3]);
  const buttons = suggestions.map(({ label, fields }) => {
    const act = follow?.(fields);
    return act && [" ", action(label, act, { class: "advice" })];
  });
  return [text, buttons];
}

export function warnings(notices, follow) {
  return notices.map((notice) => h("p", { class: "warning" }, prose(notice.message, notice.suggestions, follow)));
}

/** Nothing, if the request was abandoned. */
export function refusal(error, follow) {
  if (error.name === "AbortError") return null;
  if (!(error instanceof Problem)) reportError(error);
  return h("p", { class: "problem", role: "alert" }, prose(error.message, error.suggestions, follow));
}

/** A button that is busy while `act` runs, and has any refusal beside it. `act` is given the button's place. */
export function action(label, act, attributes = {}) {
  let shown = null;
  const button = h("button", { type: "button", ...attributes }, label);
  button.addEventListener("click", () =>
    whileBusy(button, async () => {
      shown?.remove();
      await act(button.parentElement).catch(
        (error) => (shown = refusal(error)) && (button.closest(".row, p") ?? button).after(shown),
      );
    }),
  );
  return button;
}

/** A form whose refusals stand beside the field at fault. `blame` names that field where the service does not. */
export function form(submit, children, { blame, follow } = {}) {
  const element = h("form", {}, children);
  element.showRefusal = (error) => {
    const shown = refusal(error, follow);
    const control = element.elements.namedItem(error.errors?.[0]?.field.split(".")[0] ?? blame?.(error) ?? "");
    if (!shown || !control?.id) return shown && element.append(shown);
    shown.id = `${control.id}-problem`;
    control.closest("details")?.setAttribute("open", "");
    control.setAttribute("aria-invalid", "true");
    control.setAttribute("aria-describedby", shown.id);
    control.after(shown);
    control.focus();
    if (error.position) control.setSelectionRange?.(error.position - 1, error.position);
  };
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    whileBusy(element.querySelector("button:not([type])") ?? element, async () => {
      for (const old of element.querySelectorAll(".problem")) old.remove();
      for (const control of element.elements) control.removeAttribute("aria-invalid");
      await submit(element).catch(element.showRefusal);
    });
  });
  return element;
}

/** A disabled button would lose the keyboard's focus, so this one only ignores more clicks. */
async function whileBusy(element, work) {
  if (element.ariaBusy === "true") return;
  element.ariaBusy = "true";
  await work().finally(() => (element.ariaBusy = null));
}


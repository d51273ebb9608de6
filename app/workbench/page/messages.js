// Warnings and refusals. Each of the service's suggestions becomes a button.

import { detailsOf, Problem, wasAbandoned } from "../service/api.js";
import { h } from "./dom.js";
import { translate } from "./words.js";

/** @import { ProblemDetails, Suggestion } from "schema" */
/** @import { Fields } from "../service/api.js" */
/** @import { Attributes, Content } from "./dom.js" */
/** @typedef {(place: Element) => unknown} Act What a button does. It is given the element that holds the button. */
/** @typedef {(fields: Fields) => Act | null} Follow Gives the way to act on a suggestion, if this page has one. */

/** @type {(message?: string, suggestions?: Suggestion[], follow?: Follow) => Content} */
export function prose(message = "", suggestions = [], follow) {
  /** @param {string} words */
  const written = (words) => translate(words).map(({ text, isCode }) => (isCode ? h("code", {}, text) : text));
  const buttons = suggestions.map(({ label, fields }) => {
    const act = follow?.(fields);
    return act && [" ", action(written(label), act, { class: "advice" })];
  });
  return [written(message), buttons];
}

/** @type {(notices?: { message: string, suggestions?: Suggestion[] }[], follow?: Follow) => Content} */
export function warnings(notices = [], follow) {
  return notices.map((notice) => h("p", { class: "warning" }, prose(notice.message, notice.suggestions, follow)));
}

/** @type {(error: unknown, follow?: Follow) => HTMLElement | null} Gives null if the request was abandoned. */
export function refusal(error, follow) {
  if (wasAbandoned(error)) return null;
  if (!(error instanceof Problem)) reportError(error);
  const { detail = String(error), suggestions } = detailsOf(error);
  return h("p", { class: "problem", role: "alert" }, prose(detail, suggestions, follow));
}

/**
 * Shows news above whichever page the user is on, until it is dismissed.
 * @param {Content} content
 */
export function announce(content) {
  const dismiss = action("Dismiss", () => shown.remove(), { class: "quiet" });
  const shown = h("div", { class: "warning" }, content, " ", dismiss);
  document.getElementById("news")?.append(shown);
}

/**
 * Makes a button that is busy while `act` runs, and has any refusal beside it.
 * @param {Content} label
 * @param {Act} act
 * @param {Attributes} attributes
 * @returns {HTMLButtonElement}
 */
export function action(label, act, attributes = {}) {
  /** @type {HTMLElement | null} */
  let shown = null;
  async function run() {
    shown?.remove();
    try {
      await act(button.parentElement ?? button);
    } catch (error) {
      shown = refusal(error);
      if (shown && !button.isConnected) announce(shown);
      else if (shown) (button.closest(".row, p") ?? button).after(shown);
    }
  }
  const button = h("button", { type: "button", ...attributes, onclick: () => whileBusy(button, run) }, label);
  return button;
}

/**
 * Makes a form whose refusals stand beside the field at fault. `blame` names that field where the service does not.
 * @param {(form: HTMLFormElement) => Promise<unknown>} submit
 * @param {Content} children
 * @param {{ blame?: (details: Partial<ProblemDetails>) => string | undefined, follow?: Follow }} options
 */
export function form(submit, children, { blame, follow } = {}) {
  /** @param {unknown} error */
  function showRefusal(error) {
    const [shown, details] = [refusal(error, follow), detailsOf(error)];
    const control = element.elements.namedItem(details.errors?.[0]?.field.split(".")[0] ?? blame?.(details) ?? "");
    if (shown && !element.isConnected) announce(shown);
    else if (shown && control instanceof HTMLElement && control.id) attach(shown, control, details.position);
    else if (shown) element.append(shown);
  }
  async function run() {
    for (const old of element.querySelectorAll(".problem")) old.remove();
    for (const control of element.elements) control.removeAttribute("aria-invalid");
    await submit(element).catch(showRefusal);
  }
  const element = h("form", {}, children);
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    whileBusy(element.querySelector("button:not([type])") ?? element, run);
  });
  return Object.assign(element, { showRefusal });
}

/** @type {(problem: HTMLElement, control: HTMLElement, position?: number | null) => void} */
function attach(problem, control, position) {
  problem.id = `${control.id}-problem`;
  control.closest("details")?.setAttribute("open", "");
  control.closest("[hidden]")?.removeAttribute("hidden");
  control.setAttribute("aria-invalid", "true");
  control.setAttribute("aria-describedby", problem.id);
  control.after(problem);
  control.focus();
  if (position && control instanceof HTMLInputElement) control.setSelectionRange(position - 1, position);
}

/**
 * A disabled button would lose the keyboard's focus, so a busy one only ignores more clicks.
 * @param {Element} element
 * @param {() => Promise<void>} work
 */
async function whileBusy(element, work) {
  if (element.ariaBusy === "true") return;
  element.ariaBusy = "true";
  await work().finally(() => (element.ariaBusy = null));
}

// Building the page. Text only ever becomes a text node, so a name or a label from a file cannot become markup.

/** @typedef {unknown} Content A node, a text, or nested arrays of them. Null and false stand for nothing. */
/** @typedef {string | [value: string, label: string]} Option */
/** @typedef {Record<string, unknown>} Attributes `on…` names a listener. Null and false leave an attribute out. */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Content[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), /** @type {EventListener} */ (value));
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : String(value));
  }
  return fill(element, children);
}

/** @type {<E extends Element>(element: E, ...children: Content[]) => E} */
export function fill(element, ...children) {
  const present = children.flat(Infinity).filter((child) => child != null && child !== false);
  element.replaceChildren(...present.map((child) => (child instanceof Node ? child : String(child))));
  return element;
}

/** @type {(title: string, ...children: Content[]) => HTMLElement} */
export const section = (title, ...children) =>
  h("section", { "aria-label": title }, h("h2", { tabindex: -1 }, title), children);
/** @param {Content[]} children */
export const row = (...children) => h("div", { class: "row" }, children);
/** @param {Content[]} children */
export const note = (...children) => h("p", { class: "muted" }, children);

/**
 * The sections, under a bar that stays in view and leads to each.
 * @param {(HTMLElement | false | null | undefined)[]} sections
 */
export function withContents(...sections) {
  const buttons = sections.filter((own) => own instanceof HTMLElement).map(jumpTo);
  return [h("nav", { class: "contents", "aria-label": "On this page" }, buttons), sections];
}

/** @param {HTMLElement} target */
function jumpTo(target) {
  /** @param {Event} event */
  function jump(event) {
    event.preventDefault(); // The address after the # names the page, and so cannot name a place on it.
    target.scrollIntoView();
    target.querySelector("h2")?.focus({ preventScroll: true });
  }
  return h("a", { href: location.hash, onclick: jump }, target.getAttribute("aria-label"));
}

let fieldCount = 0;

/** @type {(label: string, control: HTMLElement) => HTMLElement} */
export function field(label, control) {
  control.id = `field-${++fieldCount}`;
  return h("div", { class: "field" }, h("label", { for: control.id }, label), control);
}

/** @type {(attributes: Attributes, options: Option[], chosen?: string | null) => HTMLSelectElement} */
export const select = (attributes, options, chosen) => offer(h("select", attributes), options, chosen);

/** @type {(control: HTMLSelectElement, options: Option[], chosen?: string | null) => HTMLSelectElement} */
export function offer(control, options, chosen) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  const elements = pairs.map(([value, label]) => h("option", { value, selected: value === chosen }, label));
  return fill(control, elements);
}

/**
 * The input is emptied after each choice, as a browser would otherwise ignore the same file when it is chosen again.
 * @param {(file: File) => unknown} use
 */
export function fileChooser(use) {
  function choose() {
    const [file] = input.files ?? [];
    input.value = "";
    if (file) use(file);
  }
  const input = h("input", { type: "file", onchange: choose });
  return input;
}

/** @type {(form: HTMLFormElement) => Record<string, string>} Gives the fields that are not empty. */
export function valuesOf(form) {
  const texts = [...new FormData(form)].filter(([, value]) => typeof value === "string" && value !== "");
  return Object.fromEntries(texts.map(([name, value]) => [name, String(value)]));
}

/** @param {string} text */
export const linesOf = (text = "") =>
  text
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);

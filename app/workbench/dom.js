// Building the page. Text only ever becomes a text node, so a name or a label from a file cannot become markup.

const MOST_ROWS_UNFOLDED = 40;

/** An element. `on…` names a listener, and children may be nested in arrays. Null and false are left out of both. */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

export const section = (title, ...children) => h("section", { "aria-label": title }, h("h2", {}, title), children);
export const row = (...children) => h("div", { class: "row" }, children);
export const note = (...children) => h("p", { class: "muted" }, children);

let fieldCount = 0;

export function field(label, control) {
  control.id = `field-${++fieldCount}`;
  return h("div", { class: "field" }, h("label", { for: control.id }, label), control);
}

/** Each option is a value, or a value and its label. */
export function select(attributes, options, chosen) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  return h(
    "select",
    attributes,
    pairs.map(([value, label]) => h("option", { value, selected: value === chosen }, label)),
  );
}

/** A form's fields that are not empty. */
export function valuesOf(form) {
  return Object.fromEntries([...new FormData(form)].filter(([, value]) => value !== "" && !(value instanceof File)));
}

export const text = (title, cell) => ({ title, cell });
export const figure = (title, cell, write = show) => ({ title, cell: (item) => write(cell(item)), class: "number" });

/** Its columns are made by `text` and `figure`. */
export function table(label, columns, items) {
  const cell = (tag, column, content) => h(tag, { class: column.class }, h("div", {}, content));
  const head = h(
    "thead",
    {},
    h(
      "tr",
      {},
      columns.map((column) => cell("th", column, column.title)),
    ),
  );
  const rows = items.map((item) =>
    h(
      "tr",
      {},
      columns.map((column) => cell("td", column, column.cell(item))),
    ),
  );
  const whole = h("table", { "aria-label": label }, head, h("tbody", {}, rows));
  const isTall = items.length > MOST_ROWS_UNFOLDED;
  const box = h("div", { class: isTall ? "scroll tall" : "scroll", tabindex: 0 }, whole);
  return [box, isTall && note(`Scroll the table for all its ${items.length} rows.`)];
}

/** Four significant digits, and whole numbers in full. No thousands mark, as readers differ on what it means. */
export function show(value) {
  if (value == null) return "–";
  if (typeof value !== "number") return String(value);
  const size = Math.abs(value);
  if (size >= 1e12 || (size > 0 && size < 1e-4)) return value.toExponential(2);
  return size >= 1000 ? value.toFixed(0) : String(Number(value.toPrecision(4)));
}

export const showP = (p) => (p == null ? "–" : p < 0.0001 ? "< 0.0001" : String(Number(p.toPrecision(2))));
export const showDay = (days) => (days == null ? "–" : new Date(days * 86_400_000).toISOString().slice(0, 10));
export const showSpan = (low, high) => (low == null && high == null ? "–" : `${show(low)} to ${show(high)}`);
export const inWords = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");

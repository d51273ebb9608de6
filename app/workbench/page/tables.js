// Tables, and the numbers in them.

import { h, note } from "./dom.js";

/** @import { Content } from "./dom.js" */
/**
 * @template Item
 * @typedef {{ title: Content, cell: (item: Item) => Content, isNumber?: boolean }} Column
 */
/** @typedef {number | null | undefined} Figure */

const MOST_ROWS_UNFOLDED = 40;

/** @type {<Item>(title: Content, cell: (item: Item) => Content) => Column<Item>} */
export const text = (title, cell) => ({ title, cell });
/** @type {<Item>(title: Content, cell: (item: Item) => unknown) => Column<Item>} */
export const figure = (title, cell) => ({ title, cell: (item) => show(cell(item)), isNumber: true });

/**
 * @template Item
 * @param {string} label
 * @param {Item[]} items
 * @param {(Column<NoInfer<Item>> | false)[]} columns
 */
export function table(label, items, columns) {
  const shown = columns.filter((column) => column !== false);
  /** @type {(tag: "th" | "td", content: (column: Column<Item>) => Content) => HTMLElement} */
  function line(tag, content) {
    const cells = shown.map((own) => h(tag, { class: own.isNumber && "number" }, h("div", {}, content(own))));
    return h("tr", {}, cells);
  }
  const head = line("th", (column) => column.title);
  const rows = items.map((item) => line("td", (column) => column.cell(item)));
  const whole = h("table", { "aria-label": label }, h("thead", {}, head), h("tbody", {}, rows));
  const isTall = items.length > MOST_ROWS_UNFOLDED;
  const box = h("div", { class: isTall ? "scroll tall" : "scroll", tabindex: 0 }, whole);
  return [box, isTall && note(`Scroll the table for all its ${items.length} rows.`)];
}

/**
 * Writes four significant digits, and whole numbers in full. It uses no thousands mark, as readers differ on that.
 * @param {unknown} value
 */
export function show(value) {
  if (value == null) return "–";
  if (typeof value !== "number") return String(value);
  const size = Math.abs(value);
  if (size >= 1e12 || (size > 0 && size < 1e-4)) return value.toExponential(2);
  return size >= 1000 ? value.toFixed(0) : String(Number(value.toPrecision(4)));
}

/** @type {(ratio: Figure) => string} A ratio near 1 gets the digits that show how far from 1 it is. */
export function showRatio(ratio) {
  if (ratio == null || ratio === 1 || Math.abs(ratio - 1) >= 0.1) return show(ratio);
  return ratio.toFixed(Math.min(15, 2 - Math.floor(Math.log10(Math.abs(ratio - 1)))));
}

/** @type {(low: Figure, high: Figure, write?: (value: Figure) => string) => string} */
export const showSpan = (low, high, write = show) =>
  low == null && high == null ? "–" : `${write(low)} to ${write(high)}`;
/** @param {Figure} p */
export const showP = (p) => (p == null ? "–" : p < 0.0001 ? "< 0.0001" : String(Number(p.toPrecision(2))));
/** @param {Figure} days */
export const showDay = (days) => (days == null ? "–" : new Date(days * 86_400_000).toISOString().slice(0, 10));
/** @param {{ created_at: string }} item */
export const showAge = (item) =>
  new Date(item.created_at).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });
/** @param {{ conf_level: number }} answer */
export const intervalOf = (answer) => `${show(100 * answer.conf_level)}% interval`;

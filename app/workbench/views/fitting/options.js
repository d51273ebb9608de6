// The controls for a fit's options. One that the kind of model does not take is hidden, unless it holds a choice.

import { field, fill, h, linesOf, note, offer, row, select } from "../../page/dom.js";
import { action } from "../../page/messages.js";
import { labelOf, LABELS } from "../../page/words.js";
import { spell } from "./formula.js";
import { CHOSEN, OF_A_COLUMN, OPTIONS } from "./request.js";

/** @import { ColumnProfile, KindDescription } from "schema" */
/** @import { State } from "../../page/place.js" */

const MAIN = ["family", "method", "tau", "alpha", "lambda", "start"];
/** @type {Record<string, string>} */
const HINTS = {
  subset: "age >= 18",
  tau: "0.5",
  alpha: "0.5",
  lambda: "min, 1se or a size",
  start: "top = 200, k = 0.1",
};

/**
 * @param {ColumnProfile[]} columns
 * @param {State} state
 */
export function optionControls(columns, state) {
  const chosen = new Map(CHOSEN.map((name) => [name, select({ name }, [])]));
  const typed = new Map(
    ["name", ...OPTIONS].map((name) => [name, h("input", { name, placeholder: HINTS[name], list: listFor(name) })]),
  );
  const by = select({ name: "by" }, [["", "No groups"], ...columns.map(({ name }) => name)]);
  const controls = new Map(Object.entries({ ...Object.fromEntries([...chosen, ...typed]), by }));
  const fields = new Map([...controls].map(([name, control]) => [name, field(LABELS[name], control)]));
  const spelled = columns.map(({ name }) => h("option", { value: spell(name) }));
  const [levels, others] = [h("datalist", { id: "levels" }), otherFields()];

  /** @param {State} texts */
  function set(texts) {
    for (const [name, value = ""] of Object.entries(texts)) {
      const [control, list] = [controls.get(name), chosen.get(name)];
      if (list && list.value !== value) offer(list, [value], value);
      else if (control) control.value = value;
    }
    others.input.value = texts.others ?? others.input.value;
  }
  const values = () => Object.fromEntries([...controls.values(), others.input].map((own) => [own.name, own.value]));

  /** @type {(offers: Record<string, string[]>, kind?: KindDescription, response?: ColumnProfile) => void} */
  function update(offers, kind, response) {
    for (const [name, control] of chosen) {
      const possible = [...new Set([...offers[name], control.value])].filter(Boolean);
      /** @type {[string, string][]} */
      const options = possible.map((value) => [value, labelOf(name, value)]);
      offer(control, name === "family" ? options : [["", "The usual"], ...options], control.value);
      fields.get(name)?.toggleAttribute("hidden", name !== "family" && possible.length < 2 && !control.value);
    }
    for (const name of OPTIONS) {
      fields.get(name)?.toggleAttribute("hidden", !kind?.options.includes(name) && !typed.get(name)?.value);
    }
    fill(
      levels,
      response?.levels?.map(({ level }) => h("option", { value: level })),
    );
    others.update(values().family === "ordinal" ? response : undefined);
  }

  set(state);
  const rest = [...fields.keys()].filter((name) => !MAIN.includes(name));
  const more = h(
    "details",
    { open: rest.some((name) => state[name]) },
    h("summary", {}, "A name, and more options"),
    row(rest.map((name) => fields.get(name))),
    h("datalist", { id: "columns" }, spelled),
    levels,
  );
  return { main: MAIN.map((name) => fields.get(name)), more: [others.element, more], set, values, update };
}

/** @param {string} name */
const listFor = (name) => (name === "event" ? "levels" : OF_A_COLUMN.includes(name) && "columns");

/** Keeps the fields that have no control of their own. Of those, only the order of a rating's levels is edited here. */
function otherFields() {
  const input = h("input", { type: "hidden", name: "others" });
  const order = h("textarea", { rows: 5, oninput: saveOrder });
  const [orderField, kept] = [field("Its levels from lowest to highest, one on each line", order), note()];
  const read = () => JSON.parse(input.value || "{}");
  /** @type {ColumnProfile | undefined} */
  let rating;
  function saveOrder() {
    const others = read();
    if (rating)
      input.value = JSON.stringify({ ...others, types: { ...others.types, [rating.name]: linesOf(order.value) } });
  }
  function drop() {
    input.value = "";
    input.dispatchEvent(new Event("input", { bubbles: true }));
  }
  /** @param {ColumnProfile} [response] */
  function update(response) {
    const others = read();
    if (response !== rating) {
      order.value = (others.types?.[response?.name ?? ""] ?? response?.levels?.map(({ level }) => level) ?? []).join(
        "\n",
      );
    }
    rating = response;
    orderField.hidden = !response?.levels;
    const settings = Object.entries(others).map(([name, value]) => `${LABELS[name] ?? name} ${JSON.stringify(value)}`);
    fill(
      kept,
      settings.length > 0 && [`Also set: ${settings.join("; ")}. `, action("Remove", drop, { class: "quiet" })],
    );
  }
  const confirm = action("Use this order", () => order.dispatchEvent(new Event("input", { bubbles: true })));
  orderField.append(row(confirm));
  return { input, element: [input, orderField, kept], update };
}

// Adding to a formula what a tick cannot: an interaction, a spline, an exposure, groups, instruments or a curve.

import { field, fill, h, offer, row, select } from "../../page/dom.js";
import { action } from "../../page/messages.js";
import { columnsOf, spell } from "./formula.js";

/** @import { ColumnProfile } from "schema" */
/** @import { Parts } from "./formula.js" */
/**
 * @typedef {object} Addition
 * @property {string} label
 * @property {[label: string, needsNumber?: boolean][]} asks The columns that it is made of.
 * @property {(parts: Parts, ...columns: string[]) => Partial<Parts>} add
 * @property {string} [family] The only family that it is for.
 * @property {string} [method] The only method that it is for.
 */

/** @type {(parts: Parts, ...removed: string[]) => string[]} */
const without = (parts, ...removed) => parts.terms.filter((term) => term !== "1" && !removed.includes(term));
/** @type {(write: (...columns: string[]) => string) => Addition["add"]} The new term takes its columns' place. */
const instead =
  (write) =>
  (parts, ...columns) => ({ terms: [...without(parts, ...columns), write(...columns)] });
/** @type {(label: string, write: (x: string) => string) => Addition} */
const curve = (label, write) => ({
  label,
  asks: [["Along", true]],
  add: (_, x) => ({ terms: [write(x)] }),
  method: "nonlinear",
});

/** @type {Addition[]} */
const ADDITIONS = [
  { label: "An interaction", asks: [["Between"], ["And"]], add: instead((a, b) => `${a} * ${b}`) },
  { label: "A spline", asks: [["Of", true]], add: instead((x) => `ns(${x}, df = 3)`) },
  { label: "A square", asks: [["Of", true]], add: (parts, x) => ({ terms: [...without(parts), x, `I(${x}^2)`] }) },
  { label: "A logarithm", asks: [["Of", true]], add: instead((x) => `log(${x})`) },
  { label: "A number as a category", asks: [["Of", true]], add: instead((x) => `factor(${x})`) },
  { label: "An exposure", asks: [["Time or size at risk", true]], add: instead((x) => `offset(log(${x}))`) },
  { label: "A random intercept for groups", asks: [["Group"]], add: instead((group) => `(1 | ${group})`) },
  {
    label: "A random slope for groups",
    asks: [["Group"], ["Slope of", true]],
    add: (parts, group, x) => ({ terms: [...without(parts, group, `(1 | ${group})`), x, `(${x} | ${group})`] }),
  },
  {
    label: "Absorbed effects, or matched sets",
    asks: [["Group"]],
    add: (parts, group) => ({ terms: without(parts, group), absorbed: [...parts.absorbed, group] }),
  },
  {
    label: "An instrument",
    asks: [["Endogenous predictor"], ["Its instrument"]],
    add: (parts, x, z) => ({
      terms: without(parts, x, z),
      endogenous: [...parts.endogenous, x],
      instruments: [...parts.instruments, z],
    }),
  },
  { label: "A baseline hazard for each group", asks: [["Group"]], add: instead((x) => `strata(${x})`), family: "cox" },
  curve("A four-parameter logistic of a dose", (x) => `SSfpl(log(${x}), A, B, xmid, scal)`),
  curve("A logistic growth curve", (x) => `SSlogis(${x}, Asym, xmid, scal)`),
  curve("A Gompertz curve", (x) => `SSgompertz(${x}, Asym, b2, b3)`),
  curve("A Michaelis-Menten curve", (x) => `SSmicmen(${x}, Vm, K)`),
  curve("An approach to a plateau", (x) => `SSasymp(${x}, Asym, R0, lrc)`),
];

/**
 * @param {ColumnProfile[]} columns
 * @param {(change: (parts: Parts) => Partial<Parts>) => void} edit
 */
export function builder(columns, edit) {
  const [chooser, details] = [select({ onchange: ask }, []), h("div", { class: "row" })];
  /** @type {string[]} */
  let responses = [];
  function ask() {
    const addition = ADDITIONS.find(({ label }) => label === chooser.value);
    if (!addition) return void fill(details);
    const predictors = columns.filter(({ name }) => !responses.includes(spell(name)));
    const controls = addition.asks.map(([, needsNumber], at) => {
      const suitable = predictors.filter(({ type }) => !needsNumber || type === "number");
      /** @type {[string, string][]} */
      const options = suitable.map(({ name }) => [spell(name), name]);
      return select({}, options, options[at]?.[0]);
    });
    const add = action("Add", () => {
      chooser.value = "";
      edit((parts) => addition.add(parts, ...controls.map((control) => control.value)));
      chooser.focus();
    });
    const fields = controls.map((control, at) => field(addition.asks[at][0], control));
    fill(details, fields, add);
  }
  /**
   * Offers the additions that some kind of model could fit.
   * @param {{ family: string, method?: string, parts: Parts }} choice
   * @param {(parts: Parts) => boolean} canBeFitted
   */
  function update({ family, method, parts }, canBeFitted) {
    responses = columnsOf(parts.response);
    const offered = ADDITIONS.filter(
      (own) =>
        (own.family ?? family) === family &&
        (own.method === "nonlinear") === (method === "nonlinear") &&
        canBeFitted({ ...parts, ...own.add(parts, "a", "b") }),
    );
    offer(chooser, ["", ...offered.map(({ label }) => label)], chooser.value);
    if (!chooser.value) fill(details);
  }
  const element = h("div", { oninput: stop }, row(field("Add a term", chooser)), details);
  return { element, update };
}

/** @type {(event: Event) => void} Choosing here changes nothing in the form until the term is added. */
const stop = (event) => event.stopPropagation();

// The controls in which a row's values are typed.

import { field, h, select } from "../../page/dom.js";
import { showSpan } from "../../page/tables.js";
import { Problem } from "../../service/api.js";

/** @import { Variable } from "schema" */

/** @param {(Variable & { isOptional?: boolean })[]} variables */
export function rowControls(variables) {
  const controls = variables.map(({ type, levels, min, max, isOptional }, at) => {
    const attributes = { name: `variable-${at}`, required: !isOptional };
    if (levels?.length) return select(attributes, levels);
    if (type === "number") return h("input", { ...attributes, type, step: "any", placeholder: showSpan(min, max) });
    return h("input", { ...attributes, type: type === "date" && type, placeholder: isOptional && "A new one" });
  });
  /** @param {number} at */
  const valueAt = (at) => (controls[at].type === "number" ? Number(controls[at].value) : controls[at].value);
  return {
    fields: variables.map(({ name }, at) => field(name, controls[at])),
    values: () =>
      Object.fromEntries(variables.flatMap(({ name }, at) => (controls[at].value ? [[name, valueAt(at)]] : []))),
    /** @param {{ column?: string | null }} problem */
    blame: ({ column }) => controls[variables.findIndex(({ name }) => name === column)]?.name,
  };
}

/**
 * Reads numbers with blanks, semicolons or a comma and a blank between them. "1,5" is refused, as it may be one or two.
 * @param {HTMLInputElement} input
 */
export function numbersIn(input) {
  const words = input.value.split(/,?\s+|;/).filter(Boolean);
  const wrong = words.find((word) => !Number.isFinite(Number(word)));
  if (!wrong) return words.map(Number);
  const detail = `${wrong} is not a number. Use a decimal point, and put a blank between numbers.`;
  throw new Problem({ detail, errors: [{ field: input.name, message: detail }] });
}

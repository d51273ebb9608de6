// Choosing the response and the predictors by clicks.

import { field, h, select } from "../../page/dom.js";
import { columnsOf, spell } from "./formula.js";

/** @import { ColumnProfile } from "schema" */
/** @import { Parts } from "./formula.js" */

/**
 * @param {ColumnProfile[]} columns
 * @param {(change: (parts: Parts) => Partial<Parts>) => void} edit
 */
export function formulaControls(columns, edit) {
  /** @type {[string, string][]} */
  const names = columns.map(({ name }) => [spell(name), name]);
  const response = select({ oninput: chooseResponse }, ["", ...names]);
  const status = select({ oninput: chooseResponse }, ["", ...names]);
  const statusField = field("Status: did the event happen?", status);
  function chooseResponse() {
    const chosen = [response.value, statusField.hidden ? "" : status.value].filter(Boolean);
    edit(({ terms }) => ({
      response: chosen.length === 2 ? `Surv(${chosen.join(", ")})` : response.value,
      terms: terms.filter((term) => !chosen.includes(term)),
    }));
  }
  const boxes = names.map(([spelled]) => {
    /** @param {Parts} parts */
    const toggled = ({ terms }) => ({
      terms: box.checked ? [...terms, spelled] : terms.filter((own) => own !== spelled),
    });
    const box = h("input", { type: "checkbox", oninput: () => edit(toggled) });
    return box;
  });

  /** @type {(parts: Parts, isSurvival: boolean) => void} */
  function update(parts, isSurvival) {
    const chosen = columnsOf(parts.response);
    [response.value, status.value] = [chosen[0], chosen[1] ?? ""];
    statusField.hidden = !isSurvival && chosen.length < 2;
    names.forEach(([spelled], at) => {
      boxes[at].checked = parts.terms.includes(spelled);
      boxes[at].disabled = chosen.includes(spelled);
    });
  }
  const labels = names.map(([, name], at) => h("label", {}, boxes[at], name));
  return {
    response: [field("Response", response), statusField],
    predictors: h("fieldset", {}, h("legend", {}, "Predictors"), h("div", { class: "choices" }, labels)),
    update,
  };
}

// Reading a model backwards: from a response to the value of a predictor that gives it.

import { field, fill, h, note, row, section, select } from "../../page/dom.js";
import { form, warnings } from "../../page/messages.js";
import { figure, intervalOf, showSpan, table, text } from "../../page/tables.js";
import { json } from "../../service/api.js";
import { call, ofModel, showCall } from "../../service/calls.js";
import { numbersIn, rowControls } from "./inputs.js";

/** @import { Inverse } from "schema" */
/** @import { Model } from "./view.js" */

/** @param {Model} model */
export function inverse(model) {
  const numbers = model.variables.filter(({ type, levels }) => type === "number" && !levels).map(({ name }) => name);
  if (!numbers.length) return null;
  const [variable, responses] = [
    select({ onchange: showOthers }, numbers),
    h("input", { name: "responses", required: true }),
  ];
  const [held, shown] = [row(), h("div", { "aria-live": "polite" })];
  let others = rowControls([]);
  function showOthers() {
    others = rowControls(model.variables.filter(({ name }) => name !== variable.value));
    fill(held, others.fields);
  }
  async function solve() {
    const body = { variable: variable.value, responses: numbersIn(responses), at: others.values() };
    const request = { path: `/fit/${model.id}/inverse`, body };
    /** @type {Inverse} */
    const found = await json(request);
    const solutions = table("Solutions", found.estimates, [
      figure("Response", (own) => own.response),
      figure(found.variable, (own) => own.estimate),
      figure(intervalOf(found), (own) => showSpan(own.conf_low, own.conf_high)),
      text("", (own) => own.extrapolation && "outside the data"),
    ]);
    fill(shown, solutions, warnings(found.warnings), showCall(request, call(`${ofModel(model.id)}.inverse`, [], body)));
  }
  showOthers();
  const element = form(solve, [
    row(field("Solve for", variable), field("Readings", responses)),
    held,
    row(h("button", {}, "Solve")),
  ]);
  element.addEventListener("input", () => fill(shown));
  const details = h("details", {}, h("summary", {}, "Enter readings"), element, shown);
  return section(
    "Calibrate",
    note("Find the value of a predictor that would give each reading of the response."),
    details,
  );
}

// Whether to trust a model: its pictures, and the checks of its assumptions.

import { field, h, row, select } from "../../page/dom.js";
import { prose } from "../../page/messages.js";
import { remember } from "../../page/place.js";
import { picture, slotUnless } from "../../page/results.js";
import { inWords } from "../../page/words.js";
import { json } from "../../service/api.js";
import { literal, ofModel, showCall } from "../../service/calls.js";

/** @import { Diagnostics } from "schema" */
/** @import { Follow } from "../../page/messages.js" */
/** @import { State } from "../../page/place.js" */
/** @import { Model } from "./view.js" */

const VERDICTS = { ok: "no concern", concern: "concern", not_available: "not checked" };
/** @type {Record<string, string>} */
const TITLES = {
  fit: "The fit",
  coefficients: "The coefficients",
  diagnostics: "The residuals",
  residuals: "Residuals against the fit",
  qq: "Normal Q-Q",
  order: "Residuals in order",
  roc: "ROC curve",
  path: "Coefficients by penalty",
};

/** @type {(model: Model, state: State, isSlow: boolean) => unknown} */
export function pictures(model, state, isSlow) {
  /** @type {[string, string][]} */
  const offered = model.pictures.map((name) => [name, TITLES[name] ?? inWords(name.replaceAll("-", " "))]);
  const kind = select({ onchange: redraw }, offered, state.picture);
  const along = select(
    { onchange: redraw },
    [["", "The usual"], ...model.variables.map(({ name }) => name)],
    state.along,
  );
  const alongField = field("Along", along);
  function draw() {
    alongField.hidden = kind.value !== "fit";
    const x = (kind.value === "fit" && along.value) || null;
    const request = { path: `/fit/${model.id}/plots/${kind.value}`, query: { x } };
    return picture(request, kind.selectedOptions[0].text, [`${ofModel(model.id)}.plot`, [literal(kind.value)], { x }]);
  }
  function redraw() {
    remember({ picture: kind.value, along: along.value });
    place.show(draw);
  }
  const place = slotUnless(isSlow, "Draw it", draw);
  return [row(field("Picture", kind), alongField), place];
}

/** @type {(model: Model, follow: Follow) => Promise<unknown>} */
export async function findings(model, follow) {
  const request = { path: `/fit/${model.id}/diagnostics`, query: { limit: 0 } };
  /** @type {Diagnostics} */
  const found = await json(request);
  const shown = found.findings.map(({ check, status, message, remedy, suggestions }) =>
    h(
      "div",
      { class: "finding" },
      h("strong", {}, inWords(check)),
      h("span", { class: `verdict ${status}` }, VERDICTS[status]),
      h("p", { class: status === "concern" ? null : "muted" }, prose(message)),
      remedy && h("p", {}, prose(remedy, suggestions, follow)),
    ),
  );
  return [shown, showCall(request, `${ofModel(model.id)}.diagnostics(limit=0).findings`)];
}

// Asking for a model, by clicks or by a formula.

import { field, fill, h, note, row, valuesOf } from "../../page/dom.js";
import { form } from "../../page/messages.js";
import { remember } from "../../page/place.js";
import { isOutdated } from "../table/reading.js";
import { builder } from "./builder.js";
import { formulaControls } from "./columns.js";
import { putTogether, spell, takeApart } from "./formula.js";
import { whatSuits } from "./kinds.js";
import { optionControls } from "./options.js";
import { amended, asRequest, asTexts, finishFit, fit, isLarge, OF_A_COLUMN } from "./request.js";

/** @import { ColumnProfile, DatasetSummary, KindDescription, ProblemDetails } from "schema" */
/** @import { Follow } from "../../page/messages.js" */
/** @import { State } from "../../page/place.js" */
/** @import { Parts } from "./formula.js" */

/**
 * @param {DatasetSummary} dataset
 * @param {KindDescription[]} allKinds
 * @param {State} state
 * @param {Follow} followReading It acts on advice about how the table is read.
 */
export function fitForm(dataset, allKinds, state, followReading) {
  const kinds = allKinds.filter((kind) => kind.tables_in_parts || !dataset.uri);
  const columns = dataset.columns.filter(({ name }) => name);
  const formula = h("input", {
    name: "formula",
    class: "formula",
    required: true,
    spellcheck: "false",
    autocapitalize: "off",
    value: state.formula,
    placeholder: "y ~ x + group",
  });
  const clicks = formulaControls(columns, edit);
  const terms = builder(columns, edit);
  const options = optionControls(columns, state);
  const [about, progress] = [note(), h("div")];
  // The family follows the response only until the user chooses one.
  let hasChosenFamily = Boolean(state.family);

  /** @param {(parts: Parts) => Partial<Parts>} change */
  function edit(change) {
    const parts = takeApart(formula.value);
    formula.value = putTogether({ ...parts, ...change(parts) });
    update();
  }
  function update() {
    const parts = takeApart(formula.value);
    const response = columns.find(({ name }) => spell(name) === parts.response);
    const usual = parts.response.startsWith("Surv(") ? "cox" : isYesOrNo(response) ? "binomial" : "gaussian";
    if (!hasChosenFamily) options.set({ family: usual });
    const { family, link, method } = options.values();
    const choice = { family, link, method, parts };
    const { offers, kind } = whatSuits(kinds, choice);
    options.update(offers, kind, response);
    clicks.update(parts, family === "cox");
    terms.update(choice, (changed) => Boolean(whatSuits(kinds, { ...choice, parts: changed }).kind));
    fill(
      about,
      usual === "binomial" && "The response has two values, so logistic regression suits it. ",
      kind ? `The model will be: ${kind.title}.` : "No kind of model combines these choices with this formula.",
    );
    remember({ ...options.values(), formula: formula.value, family: hasChosenFamily ? family : null });
  }
  const request = () => asRequest(valuesOf(element));
  /** @type {Follow} */
  const follow = (changes) =>
    followReading(changes) ??
    (() => {
      const texts = asTexts(amended(request(), changes));
      formula.value = texts.formula ?? "";
      hasChosenFamily ||= "family" in changes && changes.family !== null;
      options.set({ ...texts, name: options.values().name, family: texts.family || "gaussian" });
      update();
      element.requestSubmit();
    });
  async function submit() {
    fill(progress);
    // The page of the corrected table takes this request up.
    if (isOutdated(dataset)) return remember({ fit: "next" });
    const asJob = Boolean(dataset.uri) || isLarge(dataset.rows, columns.length);
    await fit({ dataset_id: dataset.id, ...request() }, asJob, progress, state.from);
  }

  const element = form(
    submit,
    [
      row(clicks.response, options.main),
      clicks.predictors,
      terms.element,
      field("Formula", formula),
      options.more,
      about,
      row(h("button", { class: "primary" }, "Fit")),
      progress,
    ],
    { follow, blame: (details) => fieldAtFault(details, valuesOf(element)) },
  );
  element.addEventListener("input", ({ target }) => {
    hasChosenFamily ||= target === element.elements.namedItem("family");
    update();
  });
  update();
  if (state.job) finishFit(state.job, progress, state.from).catch(element.showRefusal);
  if (state.fit) {
    remember({ fit: null });
    setTimeout(() => element.requestSubmit()); // By then the form is on the page.
  }
  return element;
}

/** @param {ColumnProfile} [column] */
function isYesOrNo(column) {
  if (column?.type === "logical") return true;
  return column?.distinct === 2 && (column.type === "category" || (column.min === 0 && column.max === 1));
}

/** @type {(details: Partial<ProblemDetails>, values: Record<string, string>) => string | undefined} */
function fieldAtFault({ status, code, term, column }, values) {
  if (status !== 422) return undefined;
  const culprit = term ?? column;
  const typed = code === "invalid_weights" ? OF_A_COLUMN : ["formula", "subset", ...OF_A_COLUMN];
  return typed.find((name) => culprit && values[name]?.includes(culprit)) ?? "formula";
}

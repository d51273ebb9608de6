// Adjusted means and average effects.

import { field, note, row, select } from "../../page/dom.js";
import { warnings } from "../../page/messages.js";
import { remember } from "../../page/place.js";
import { slot } from "../../page/results.js";
import { figure, intervalOf, show, showP, showRatio, showSpan, table, text } from "../../page/tables.js";
import { inWords } from "../../page/words.js";
import { json } from "../../service/api.js";
import { call, ofModel, showCall } from "../../service/calls.js";
import { spell } from "../fitting/formula.js";

/** @import { DatasetSummary, Effect, Effects, Mean, Means, MeansComparison, Variable } from "schema" */
/** @import { State } from "../../page/place.js" */
/** @import { Model } from "./view.js" */

const MOST_LEVELS_PAIRED = 8;

/** @type {(model: Model, dataset: DatasetSummary | null, state: State) => unknown} */
export function means(model, dataset, state) {
  const names = groupings(model, dataset);
  if (!names.length) return note("Adjusted means compare the levels of a category, and this model has none.");
  const of = select({ onchange: change }, names, state.of);
  const by = select({ onchange: change }, [["", "All rows"], ...names], state.within);
  const ask = () => meansOf(model, of.value, by.value === of.value ? "" : by.value);
  function change() {
    remember({ of: of.value, within: by.value });
    place.show(ask);
  }
  const place = slot(ask);
  return [row(field("Means of", of), names.length > 1 && field("Within", by)), place];
}

/**
 * Names the categories, the numbers with just two values, and the terms that make categories, such as cut(age, 3).
 * @param {Model} model
 * @param {DatasetSummary | null} dataset
 */
function groupings(model, dataset) {
  /** @param {Variable} variable */
  function isGrouping({ name, levels, min, max }) {
    const distinct = dataset?.columns.find((column) => column.name === name)?.distinct;
    return levels?.length || (distinct ? distinct === 2 : min === 0 && max === 1);
  }
  const variables = model.variables.filter(isGrouping).map(({ name }) => name);
  const covered = variables.map(spell).flatMap((name) => [name, `factor(${name})`]);
  return [...variables, ...model.reference_levels.map(({ term }) => term).filter((term) => !covered.includes(term))];
}

/** @type {(model: Model, of: string, by: string) => Promise<unknown>} */
async function meansOf(model, of, by) {
  const count = model.variables.find(({ name }) => name === of)?.levels?.length ?? 0;
  const body = { of: [of], by: by ? [by] : undefined, compare: count > MOST_LEVELS_PAIRED ? "reference" : "pairwise" };
  const request = { path: `/fit/${model.id}/means`, body };
  /** @type {Means} */
  const found = await json(request);
  const isBack = Boolean(found.means[0].back_transformed);
  /** @param {Mean} mean */
  const inUnits = (mean) => mean.back_transformed ?? mean;
  const onLink = model.link !== "identity" && !model.outcomes.length;
  const scale = onLink ? ` on the ${model.link} scale` : isBack ? " on the transformed scale" : "";
  return [
    note("Other categories are averaged with equal weights, and other numbers are held at their means."),
    table("Means", found.means, [
      model.outcomes.length > 0 && text("Chance of", (mean) => mean.outcome),
      text("At", (mean) => placeOf(mean.at)),
      figure(isBack ? "Mean, transformed back" : "Mean", (mean) => inUnits(mean).estimate),
      figure(intervalOf(found), (mean) => showSpan(inUnits(mean).conf_low, inUnits(mean).conf_high)),
    ]),
    note(`These are their differences${scale}, with the adjustment ${found.adjust}.`),
    differences("Comparisons", model, found, found.comparisons),
    warnings(found.warnings),
    showCall(request, call(`${ofModel(model.id)}.means`, [], body)),
  ];
}

/** @param {Model} model */
export async function effects(model) {
  if (!model.variables.length) return note("The model has no predictor.");
  const request = { path: `/fit/${model.id}/effects`, body: {} };
  /** @type {Effects} */
  const found = await json(request);
  return [
    note("Each effect is a change in the prediction, averaged over the rows used."),
    differences("Effects", model, found, found.effects),
    warnings(found.warnings),
    showCall(request, `${ofModel(model.id)}.effects()`),
  ];
}

/** @type {(title: string, model: Model, found: Means | Effects, rows: (Effect | MeansComparison)[]) => unknown} */
function differences(title, model, found, rows) {
  /** @param {Effect | MeansComparison} own */
  const label = (own) => ("variable" in own ? `${own.variable}: ${own.contrast}` : own.contrast);
  const isEffects = "effects" in found;
  return table(title, rows, [
    model.outcomes.length > 0 && text("Chance of", (own) => own.outcome),
    text("Change", (own) => [label(own), placeOf(own.at)].filter(Boolean).join(", at ")),
    figure("Estimate", (own) => own.estimate),
    figure(intervalOf(found), (own) => showSpan(own.conf_low, own.conf_high)),
    figure("p", (own) => showP(own.p_value)),
    rows.some((own) => own.ratio != null) &&
      figure(inWords((!isEffects && model.ratio_name) || "ratio of means"), (own) => showRatio(own.ratio)),
    isEffects && text("Units", (own) => "units" in own && own.units),
  ]);
}

/** @param {Record<string, unknown>} at */
const placeOf = (at) =>
  Object.entries(at)
    .map(([name, value]) => `${name} = ${show(value)}`)
    .join(", ");

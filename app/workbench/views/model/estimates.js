// What a model says: its equation, its measures of fit and its coefficients.

import { h, note } from "../../page/dom.js";
import { prose } from "../../page/messages.js";
import { figure, intervalOf, show, showP, showRatio, showSpan, table, text } from "../../page/tables.js";
import { inWords } from "../../page/words.js";

/** @import { Coefficient } from "schema" */
/** @import { Model } from "./view.js" */

/** @param {Model} model */
export function estimates(model) {
  const references = model.reference_levels.map(({ term, level }, at) => [
    at > 0 && "; ",
    `${term} = `,
    h("strong", {}, level),
  ]);
  return [
    h("pre", { tabindex: 0, "aria-label": "Equation" }, model.equation),
    measures(model),
    coefficients("Coefficients", model, model.coefficients),
    model.reading && note(prose(model.reading)),
    references.length > 0 && h("p", {}, "Categories are compared with their reference levels: ", references, "."),
    model.thresholds.length > 0 && coefficients("Thresholds", model, model.thresholds),
    model.random.length > 0 && randomEffects(model),
  ];
}

/** @param {Model} model */
function measures(model) {
  /** @type {[string, unknown][]} */
  const all = [
    ["Rows", model.n],
    ["Events", model.events],
    ["Quantile", model.tau],
    ["Penalty", model.penalty?.lambda],
    ["R²", model.r_squared],
    ["Adjusted R²", model.adj_r_squared],
    ["Within R²", model.within_r_squared],
    ["Pseudo R²", model.pseudo_r_squared],
    ["Concordance", model.concordance],
    ["Sigma", model.sigma],
    ["Deviance explained", model.deviance_explained],
    ["Theta", model.theta],
    ["AIC", model.aic],
  ];
  for (const { term, statistic } of model.first_stage) all.push([`First-stage F of ${term}`, statistic]);
  const known = all.filter(([, value]) => value != null);
  const facts = known.map(([label, value]) => h("div", {}, h("dt", {}, label), h("dd", {}, show(value))));
  return h("dl", { class: "facts" }, facts);
}

/** @type {(label: string, model: Model, rows: Coefficient[]) => unknown} */
function coefficients(label, model, rows) {
  /** @param {keyof Coefficient} name */
  const has = (name) => rows.some((own) => own[name] != null);
  const hasRatios = has("ratio") && label === "Coefficients";
  return table(label, rows, [
    has("outcome") && text("Outcome", (own) => own.outcome),
    text(label === "Thresholds" ? "Threshold" : "Term", (own) => own.term),
    figure("Estimate", (own) => own.estimate),
    has("std_error") && figure("Std. error", (own) => own.std_error),
    has("p_value") && figure("p", (own) => showP(own.p_value)),
    hasRatios && figure(inWords(model.ratio_name ?? "ratio"), (own) => showRatio(own.ratio)),
    hasRatios &&
      has("ratio_low") &&
      figure(`Its ${intervalOf(model)}`, (own) => showSpan(own.ratio_low, own.ratio_high, showRatio)),
    !hasRatios && has("conf_low") && figure(intervalOf(model), (own) => showSpan(own.conf_low, own.conf_high)),
  ]);
}

/** @param {Model} model */
function randomEffects(model) {
  const rows = model.random.flatMap(({ group, levels, terms, std_devs }) =>
    terms.map((term, at) => ({ group, levels, term, size: std_devs[at] })),
  );
  return table("Random effects", rows, [
    text("Group", (own) => own.group),
    figure("Levels", (own) => own.levels),
    text("Term", (own) => own.term),
    figure("Standard deviation", (own) => own.size),
  ]);
}

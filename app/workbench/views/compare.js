// Models side by side.

import { h, note, row, section } from "../page/dom.js";
import { action, warnings } from "../page/messages.js";
import { here, linkTo, remember } from "../page/place.js";
import { slot } from "../page/results.js";
import { figure, show, showP, showRatio, showSpan, table, text } from "../page/tables.js";
import { inWords } from "../page/words.js";
import { download, json } from "../service/api.js";
import { call, ofModel, showCall } from "../service/calls.js";

/** @import { Comparison, ModelTable, Summary, TabledEstimate, TabledMeasure, TabledTerm } from "schema" */
/** @import { Column } from "../page/tables.js" */

const FORMATS = [
  ["Markdown", "markdown", "md"],
  ["LaTeX", "latex", "tex"],
  ["HTML", "html", "html"],
  ["CSV", "csv", "csv"],
];

/** @param {string} list The models' ids, with commas between. */
export async function compareView(list) {
  const ids = list.split(",");
  /** @type {Summary[]} */
  const models = await Promise.all(ids.map((id) => json({ path: `/fit/${id}` })));
  const labels = models.map((model, at) => {
    const link = h("a", { href: linkTo("model", ids[at]) }, `Model ${at + 1}`);
    return h("p", {}, link, model.name && `, ${model.name}`, ": ", h("code", {}, model.formula.slice(0, 500)));
  });
  const [{ state }, shown] = [here(), slot()];
  const ratios = h("input", { type: "checkbox", checked: Boolean(state.ratios), onchange: ask });
  const intervals = h("input", { type: "checkbox", checked: Boolean(state.intervals), onchange: ask });
  function ask() {
    remember({ ratios: ratios.checked ? "yes" : null, intervals: intervals.checked ? "yes" : null });
    shown.show(() => sideBySide(ids, { ratios: ratios.checked, intervals: intervals.checked || undefined }));
  }
  ask();
  const choices = row(
    models.some((model) => model.ratio_name) && h("label", {}, ratios, " As ratios"),
    h("label", {}, intervals, " With intervals"),
  );
  const canTest = models.every((model) => model.supports.includes("compare"));
  const tested = canTest && slot(() => tests(ids, models));
  return [
    h("h1", {}, "Models side by side"),
    labels,
    section("Estimates", choices, shown),
    tested && section("Does the larger model fit better?", tested),
  ];
}

/** @type {(ids: string[], options: { ratios: boolean, intervals?: boolean }) => Promise<unknown>} */
async function sideBySide(ids, options) {
  const request = { path: "/fit/table", body: { model_ids: ids, ...options } };
  /** @type {ModelTable} */
  const found = await json(request);
  const write = options.ratios ? showRatio : show;
  /** @param {TabledEstimate | null} own */
  function cell(own) {
    if (!own) return "";
    const spread = found.intervals ? showSpan(own.conf_low, own.conf_high, write) : show(own.std_error);
    return `${write(own.estimate)} (${spread})`;
  }
  const titles = found.models.map(
    (own, at) => `Model ${at + 1}${own.different_rows ? " †" : ""}${own.different_response ? " ‡" : ""}`,
  );
  /** @type {Column<TabledTerm>[]} */
  const estimates = titles.map((title, at) => figure(title, (term) => cell(term.cells[at])));
  /** @type {Column<TabledMeasure>[]} */
  const measures = titles.map((title, at) => figure(title, (measure) => measure.cells[at]));
  const downloads = FORMATS.map(([label, format, suffix]) =>
    action(label, () => download({ ...request, query: { format } }, `models.${suffix}`)),
  );
  return [
    table("Estimates", found.terms, [text("Term", (own) => own.term), ...estimates]),
    table("Measures", found.measures, [text("", (own) => own.measure), ...measures]),
    found.notes.filter((own) => !found.warnings.some(({ message }) => message === own)).map((own) => note(own)),
    warnings(found.warnings),
    row("Download the table as", downloads),
    showCall({ ...request, query: { format: "markdown" } }, call("fitline.table", ids.map(ofModel), options)),
  ];
}

/** @type {(ids: string[], models: Summary[]) => Promise<unknown>} */
async function tests(ids, models) {
  const request = { path: "/fit/compare", body: { model_ids: ids } };
  /** @type {Comparison} */
  const found = await json(request);
  const shown = table("Tests", found.models, [
    text("Against the one above", ({ id }) => `Model ${models.findIndex((own) => own.id === id) + 1}`),
    figure("Coefficients added", (own) => own.df),
    figure(inWords(found.test ?? "statistic"), (own) => own.statistic),
    figure("p", (own) => showP(own.p_value)),
  ]);
  return [found.test && shown, warnings(found.warnings), showCall(request, call("fitline.compare", ids.map(ofModel)))];
}

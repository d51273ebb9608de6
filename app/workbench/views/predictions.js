// Predicting from a small form, or from a file.

import { download, json } from "../api.js";
import { call, literal, ofModel, showCall } from "../calls.js";
import { field, figure, fill, h, note, row, select, show, showDay, showSpan, table, text } from "../dom.js";
import { action, form, warnings } from "../messages.js";
import { slot } from "../results.js";

const ROWS_PREVIEWED = 10;
const LARGEST_PREVIEWED_BYTES = 1_000_000;

export function predictions(model) {
  const python = (table) => call(`${ofModel(model.id)}.predict`, [table]);
  const [typed, filed] = [h("div", { "aria-live": "polite" }), slot()];
  const controls = model.variables.map(controlFor);
  async function predictRow() {
    const cell = (control) => (control.type === "number" ? control.valueAsNumber : control.value);
    const data = [Object.fromEntries(model.variables.map(({ name }, at) => [name, cell(controls[at])]))];
    const request = { path: "/predict", body: { model_id: model.id, data } };
    fill(typed);
    fill(typed, shown(model, await json(request)), showCall(request, python(`pd.DataFrame(${literal(data)})`)));
  }
  const fields = model.variables.map(({ name }, at) => field(name, controls[at]));
  const blame = (error) => controls[model.variables.findIndex(({ name }) => name === error.column)]?.name;

  async function predictFile(file) {
    const request = { path: "/predict", body: { model_id: model.id }, file };
    const preview = file.size <= LARGEST_PREVIEWED_BYTES && shown(model, await json(request));
    return [preview, downloader("Download the predictions", request), showCall(request, python(literal(file.name)))];
  }
  const chooser = h("input", {
    type: "file",
    onchange: () => chooser.files[0] && filed.show(() => predictFile(chooser.files[0])),
  });
  const own = {
    path: "/predict",
    body: { model_id: model.id, dataset_id: model.dataset_id, on_unknown_level: "null", on_non_finite: "null" },
  };
  return [
    fields.length > 0 && form(predictRow, row(fields, h("button", {}, "Predict")), { blame }),
    typed,
    row(field("Or predict each row of a file", chooser)),
    filed,
    model.dataset_id && downloader("Download predictions for the model's own table", own),
  ];
}

function controlFor({ type, levels, min, max }, at) {
  const attributes = { name: `variable-${at}`, required: true };
  if (levels?.length) return select(attributes, levels);
  if (type === "number")
    return h("input", { ...attributes, type: "number", step: "any", placeholder: showSpan(min, max) });
  return h("input", { ...attributes, placeholder: type === "date" ? showDay(max) : null });
}

function shown(model, found) {
  const [rows, level] = [found.predictions.slice(0, ROWS_PREVIEWED), `${show(100 * found.conf_level)}%`];
  const has = (name) => rows.some((own) => own[name] != null);
  const isBack = has("back_transformed");
  const inUnits = (own) => own.back_transformed ?? own;
  const columns = [
    found.predictions.length > 1 && figure("Row", (own) => own.row),
    figure(
      isBack ? "Median, transformed back" : model.event ? `Chance of ${model.event}` : found.response,
      (own) => inUnits(own).fit,
    ),
    isBack && figure("Mean", (own) => inUnits(own).mean),
    !isBack &&
      has("conf_low") &&
      figure(`${level} interval for the mean`, (own) => showSpan(own.conf_low, own.conf_high)),
    has("pred_low") &&
      figure(`${level} interval for one row`, (own) => showSpan(inUnits(own).pred_low, inUnits(own).pred_high)),
    rows.some((own) => own.extrapolation) && text("", (own) => own.extrapolation && "outside the data"),
  ];
  const more =
    found.predictions.length > rows.length && note(`The first ${rows.length} of ${found.predictions.length} rows.`);
  return [table("Predictions", columns.filter(Boolean), rows), more, warnings(found.warnings)];
}

/** A CSV answer names its warnings in a header. */
function downloader(label, request) {
  const outcome = h("div", { "aria-live": "polite" });
  async function save() {
    const codes = (await download({ ...request, query: { format: "csv" } }, "predictions.csv")).headers.get(
      "Fitline-Warnings",
    );
    fill(
      outcome,
      codes && warnings([{ message: `The predictions came with warnings: ${codes.replaceAll("_", " ")}.` }]),
    );
  }
  return [row(action(label, save)), outcome];
}

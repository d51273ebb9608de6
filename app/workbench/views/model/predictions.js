// Predicting from a small form, or from a file.

import { field, fileChooser, fill, h, note, row } from "../../page/dom.js";
import { action, form, warnings } from "../../page/messages.js";
import { slot } from "../../page/results.js";
import { figure, intervalOf, show, showSpan, table, text } from "../../page/tables.js";
import { detailsOf, download, json, send, withoutNulls } from "../../service/api.js";
import { call, literal, ofModel, showCall } from "../../service/calls.js";
import { splitAt, unspell } from "../fitting/formula.js";
import { numbersIn, rowControls } from "./inputs.js";

/** @import { DatasetSummary, Prediction, Predictions, Variable } from "schema" */
/** @import { Column } from "../../page/tables.js" */
/** @import { Fields, Request } from "../../service/api.js" */
/** @import { Model } from "./view.js" */

const ROWS_PREVIEWED = 10;
const LARGEST_PREVIEWED_BYTES = 1_000_000;
// One row that cannot be predicted gets a gap and a warning, and the other rows get their answers.
const ROW_BY_ROW = { on_unknown_level: "null", on_non_finite: "null" };

/** @type {(model: Model, dataset: DatasetSummary | null) => unknown} */
export function predictions(model, dataset) {
  const [typed, filed] = [slot(), slot()];
  const controls = rowControls([...model.variables, ...randomGroups(model)]);
  const times = h("input", { name: "times", placeholder: "180 365" });
  const atTimes = () => (times.value ? { times: numbersIn(times) } : {});

  async function predictRow() {
    const [values, options] = [controls.values(), atTimes()];
    const request = { path: "/predict", body: { model_id: model.id, data: [values], ...options } };
    const before = JSON.stringify(request.body);
    const found = await json(request);
    const isCurrent = before === JSON.stringify({ ...request.body, data: [controls.values()], ...atTimes() });
    const python = call(`${ofModel(model.id)}.predict`, [literal(values)], options);
    if (isCurrent) fill(typed, shown(model, found), showCall(request, python));
  }
  const oneRow = form(
    predictRow,
    row(controls.fields, model.family === "cox" && field("Survival at the times", times), h("button", {}, "Predict")),
    controls,
  );
  oneRow.addEventListener("input", typed.clear);
  times.addEventListener("input", filed.clear);

  /** @type {Fields} How the model's own table was read. */
  const habits = { ...model.source, ...dataset?.source, ...dataset?.options, ...model.request };
  /** @type {(file: File, options: Fields) => Promise<void>} */
  const predictFile = (file, options) =>
    filed.show(
      async () => fromFile(model, file, withoutNulls({ ...options, ...atTimes() }), habits),
      (changes) => () => predictFile(file, { ...options, ...changes }),
    );
  const marks = dataset?.options.na_values ?? model.request?.na_values;
  const own = { path: "/predict", body: { model_id: model.id, dataset_id: dataset?.id, ...ROW_BY_ROW } };
  return [
    controls.fields.length > 0 && oneRow,
    typed,
    row(
      field(
        "Or predict each row of a file",
        fileChooser((file) => predictFile(file, { ...ROW_BY_ROW, na_values: marks })),
      ),
    ),
    filed,
    dataset && downloader("Download predictions for the model's own table", own),
  ];
}

/** @type {(model: Model) => (Variable & { isOptional: true })[]} A row with no group is taken to be of a new one. */
function randomGroups(model) {
  const names = new Set(model.random.flatMap(({ group }) => splitAt(":", group).map(unspell)));
  const others = [...names].filter((name) => !model.variables.some((variable) => variable.name === name));
  return others.map((name) => ({ name, type: "category", min: null, max: null, levels: null, isOptional: true }));
}

/**
 * Where the file's decimal mark or order of dates is unclear, it is taken to be that of the model's table.
 * @type {(model: Model, file: File, options: Fields, habits: Fields) => Promise<unknown>}
 */
async function fromFile(model, file, options, habits) {
  const request = { path: "/predict", body: { model_id: model.id, ...options }, file };
  const asCsv = { ...request, query: { format: "csv" } };
  try {
    const isSmall = file.size <= LARGEST_PREVIEWED_BYTES;
    const preview = isSmall ? shown(model, await json(request)) : await (await send(asCsv)).body?.cancel();
    const python = `${call(`${ofModel(model.id)}.predict`, [literal(file.name)], options)}.to_csv("predictions.csv")`;
    return [
      note(file.name),
      preview,
      downloader("Download the predictions", request),
      showCall(asCsv, python, "predictions.csv"),
    ];
  } catch (error) {
    const usual = detailsOf(error).suggestions?.find(({ fields }) =>
      ["decimal", "date_order"].some((name) => !options[name] && fields[name] && fields[name] === habits[name]),
    );
    if (!usual) throw error;
    return [
      note(`${usual.label}, as in the model's table.`),
      await fromFile(model, file, { ...options, ...usual.fields }, habits),
    ];
  }
}

/** @type {(model: Model, found: Predictions) => unknown} */
function shown(model, found) {
  const [rows, interval] = [found.predictions.slice(0, ROWS_PREVIEWED), intervalOf(found)];
  /** @param {keyof Prediction} name */
  const has = (name) => rows.some((own) => own[name] != null);
  const [isBack, middle] = [has("back_transformed"), model.tau == null ? "Median" : `Quantile ${model.tau}`];
  /** @param {Prediction} own */
  const inUnits = (own) => own.back_transformed ?? own;
  /** @type {Column<Prediction>[]} */
  const chances = model.outcomes.map((outcome) =>
    figure(`Chance of ${outcome}`, (own) => own.probabilities?.[outcome]),
  );
  /** @type {Column<Prediction>[]} */
  const survival = (rows.find((own) => own.survival)?.survival ?? []).map(({ time }, at) =>
    figure(`Survival at ${time}`, (own) => {
      const point = own.survival?.[at];
      return point && `${show(point.estimate)} (${showSpan(point.conf_low, point.conf_high)})`;
    }),
  );
  const answers = table("Predictions", rows, [
    found.predictions.length > 1 && figure("Row", (own) => own.row),
    !chances.length &&
      figure(isBack ? `${middle}, transformed back` : meaningOf(model, found), (own) => inUnits(own).fit),
    rows.some((own) => own.back_transformed?.mean != null) && figure("Mean", (own) => own.back_transformed?.mean),
    !isBack && has("conf_low") && figure(`Its ${interval}`, (own) => showSpan(own.conf_low, own.conf_high)),
    has("pred_low") &&
      figure(`${interval} for one row`, (own) => showSpan(inUnits(own).pred_low, inUnits(own).pred_high)),
    ...chances,
    ...survival,
    rows.some((own) => own.extrapolation) && text("", (own) => own.extrapolation && "outside the data"),
  ]);
  const more = found.predictions.length > rows.length;
  return [
    answers,
    more && note(`These are the first ${rows.length} of ${found.predictions.length} rows.`),
    warnings(found.warnings),
  ];
}

/** @type {(model: Model, found: Predictions) => string} */
function meaningOf(model, found) {
  if (["cox", "conditional"].includes(model.kind)) return `Relative to an average row: ${model.ratio_name}`;
  if (model.tau != null) return `Quantile ${model.tau} of ${found.response}`;
  return model.event ? `Chance of ${model.event}` : found.response;
}

/** @type {(label: string, request: Request) => unknown} A CSV answer names its warnings in a header. */
function downloader(label, request) {
  const outcome = h("div", { "aria-live": "polite" });
  async function save() {
    const { headers } = await download({ ...request, query: { format: "csv" } }, "predictions.csv");
    const codes = headers.get("Fitline-Warnings")?.replaceAll("_", " ");
    fill(outcome, codes && warnings([{ message: `The predictions came with warnings: ${codes}.` }]));
  }
  return [row(action(label, save)), outcome];
}

// One table: its first rows, its columns, its correlations, and the way to a model.

import { h, note, section, select, withContents } from "../../page/dom.js";
import { announce, prose, refusal, warnings } from "../../page/messages.js";
import { here } from "../../page/place.js";
import { figure, showDay, showSpan, table, text } from "../../page/tables.js";
import { json } from "../../service/api.js";
import { call, literal, ofDataset, showCall } from "../../service/calls.js";
import { titleOf } from "../catalogue.js";
import { fitForm } from "../fitting/form.js";
import { correlations } from "./correlations.js";
import { readingForm } from "./reading-form.js";
import { canReread, fileOf, optionsOf, reread } from "./reading.js";

/** @import { ColumnProfile, DatasetRow, DatasetRows, DatasetSummary, KindList } from "schema" */
/** @import { Follow } from "../../page/messages.js" */
/** @import { Column } from "../../page/tables.js" */

const TYPES = ["number", "category", "date", "logical"];
const FIRST_ROWS = 6;
const MOST_COLUMNS_PREVIEWED = 100;

/** @param {string} id */
export async function tableView(id) {
  const request = { path: `/datasets/${id}` };
  /** @type {[DatasetSummary, KindList]} */
  const [dataset, { kinds }] = await Promise.all([json(request), json({ path: "/kinds" })]);
  const preview = await firstRows(dataset).catch(refusal);
  // The choices are read last, as the user may still be making them on the page that this one replaces.
  const [{ state }, file, options] = [here(), fileOf(dataset), optionsOf(dataset)];
  /** @type {Follow} */
  const follow = (changes) => (canReread(dataset, changes) ? () => reread(dataset, changes) : null);
  const reading = readingForm(options, (changes, chosen) => reread(dataset, changes, chosen), {
    source: dataset.source ?? {},
    needsFile: !file,
    isFile: Boolean(dataset.source) && !dataset.uri,
  });
  const calls = file
    ? showCall({ path: "/datasets", body: options, file }, call("fitline.upload", [literal(file.name)], options))
    : showCall(request, `${ofDataset(id)}.columns`);
  const { sheet, sheets } = dataset.source ?? {};
  return [
    h("h1", {}, titleOf(dataset)),
    note(
      `${dataset.rows} rows, ${dataset.columns.length} columns`,
      sheets && `, from the sheet ${sheet} of ${sheets.length}`,
    ),
    warnings(dataset.warnings, follow),
    withContents(
      section(
        "First rows",
        preview,
        h("details", {}, h("summary", {}, "Rename it, or change how it is read"), reading),
      ),
      section("Columns", columns(dataset, follow), calls),
      section("Correlations", correlations(dataset, state)),
      section("Fit a model", fitForm(dataset, kinds, state, follow)),
    ),
  ];
}

/** @param {DatasetSummary} dataset */
async function firstRows(dataset) {
  /** @type {DatasetRows} */
  const { rows } = await json({ path: `/datasets/${dataset.id}/rows`, query: { limit: FIRST_ROWS } });
  /** @type {Column<DatasetRow>[]} */
  const columns = dataset.columns.slice(0, MOST_COLUMNS_PREVIEWED).map(({ name, type }) => ({
    title: name,
    cell: ({ values }) => String(values[name] ?? "").slice(0, 100),
    isNumber: type === "number",
  }));
  return table("First rows", rows, columns);
}

/** @type {(dataset: DatasetSummary, follow: Follow) => unknown} */
function columns(dataset, follow) {
  return table("Columns", dataset.columns, [
    text("Column", (column) => column.name),
    text("Type", (column) => typeChooser(dataset, column)),
    figure("Gaps", (column) => column.missing),
    text("Values", (column) => [
      spread(column),
      column.problem && h("p", { class: "problem" }, prose(column.problem.detail, column.problem.suggestions, follow)),
    ]),
  ]);
}

/** @type {(dataset: DatasetSummary, column: ColumnProfile) => HTMLSelectElement} */
function typeChooser(dataset, column) {
  const shown = column.problem ? "" : (column.type ?? "");
  async function retype() {
    control.nextElementSibling?.remove();
    await reread(dataset, { types: { [column.name]: control.value || null } }).catch((error) => {
      control.value = shown;
      if (control.isConnected) control.after(refusal(error) ?? "");
      else announce(refusal(error));
    });
  }
  /** @type {[string, string][]} */
  const unset = !shown ? [["", "choose"]] : optionsOf(dataset).types?.[column.name] ? [["", "find out again"]] : [];
  const attributes = { "aria-label": `Type of ${column.name}`, disabled: !column.name, onchange: retype };
  const control = select(attributes, [...unset, ...TYPES], shown);
  return control;
}

/** @param {ColumnProfile} column */
function spread({ type, levels, distinct, min, max }) {
  if (levels) {
    const first = levels.slice(0, 4).map(({ level, count }) => `${level.slice(0, 60)} (${count})`);
    const others = (distinct ?? 0) - first.length;
    return first.join(", ") + (others > 0 ? ` and ${others} more` : "");
  }
  if (min == null) return "";
  return type === "date" ? showSpan(min, max, showDay) : showSpan(min, max);
}

// One table: its columns, its first rows, its correlations, and the way to a model.

import { json } from "../api.js";
import { call, literal, ofDataset, showCall } from "../calls.js";
import { figure, h, note, section, select, showDay, showSpan, table, text } from "../dom.js";
import { prose, refusal, warnings } from "../messages.js";
import { correlations } from "./correlations.js";
import { fitForm } from "./fitting.js";
import { canReread, optionsOf, readingForm, reread, rereadWith, uploadOf } from "./reading.js";

const TYPES = ["number", "category", "date", "logical"];
const FIRST_ROWS = 6;
const MOST_COLUMNS_PREVIEWED = 100;

export async function dataView(id, state) {
  const request = { path: `/datasets/${id}` };
  const dataset = await json(request);
  const follow = (changes) => canReread(dataset, changes) && (() => rereadWith(dataset, changes));
  const sent = uploadOf(dataset);
  const reading = readingForm(optionsOf(dataset), (options, file) => reread(dataset, options, file), {
    source: dataset.source ?? {},
    needsFile: !sent,
    isFile: Boolean(dataset.source) && !dataset.uri,
  });
  return [
    h("h1", {}, dataset.name ?? dataset.uri ?? "A table"),
    note(`${dataset.rows} rows, ${dataset.columns.length} columns`),
    warnings(dataset.warnings, follow),
    await firstRows(dataset).catch(refusal),
    section(
      "Columns",
      columns(dataset, follow),
      h("details", {}, h("summary", {}, "Rename it, or change how it is read"), reading),
      sent
        ? showCall(
            { path: "/datasets", body: sent.options, file: sent.file },
            call("fitline.upload", [literal(sent.file.name)], sent.options),
          )
        : showCall(request, `${ofDataset(id)}.columns`),
    ),
    section("Correlations", correlations(dataset, state)),
    section("Fit a model", fitForm(dataset, state, follow)),
  ];
}

async function firstRows(dataset) {
  const { rows } = await json({ path: `/datasets/${dataset.id}/rows`, query: { limit: FIRST_ROWS } });
  const columns = dataset.columns.slice(0, MOST_COLUMNS_PREVIEWED).map(({ name, type }) => {
    const cell = ({ values }) => String(values[name] ?? "").slice(0, 100);
    return type === "number" ? figure(name, cell) : text(name, cell);
  });
  return table("First rows", columns, rows);
}

function columns(dataset, follow) {
  function typeOf(column) {
    async function retype({ target }) {
      target.nextElementSibling?.remove();
      await rereadWith(dataset, { types: { [column.name]: target.value } }).catch((error) =>
        target.after(refusal(error) ?? ""),
      );
    }
    const isSettled = column.type && !column.problem;
    const attributes = { "aria-label": `Type of ${column.name}`, disabled: !column.name, onchange: retype };
    return select(attributes, isSettled ? TYPES : [["", "choose"], ...TYPES], isSettled ? column.type : "");
  }
  const about = (column) => [
    spread(column),
    column.problem && h("p", { class: "problem" }, prose(column.problem.detail, column.problem.suggestions, follow)),
  ];
  const shown = [
    text("Column", (column) => column.name),
    text("Type", typeOf),
    figure("Gaps", (column) => column.missing),
    text("Values", about),
  ];
  return table("Columns", shown, dataset.columns);
}

function spread({ type, levels, distinct, min, max }) {
  if (levels) {
    const first = levels.slice(0, 4).map(({ level, count }) => `${level.slice(0, 60)} (${count})`);
    return first.join(", ") + (distinct > first.length ? ` and ${distinct - first.length} more` : "");
  }
  if (min == null) return "";
  return type === "date" ? `${showDay(min)} to ${showDay(max)}` : showSpan(min, max);
}

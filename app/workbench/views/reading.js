// How a table is read. A data set never changes, so a correction stores a new one.

import { json, send } from "../api.js";
import { field, h, note, row, select, valuesOf } from "../dom.js";
import { form } from "../messages.js";
import { here, linkTo } from "../place.js";

const FOR_CELLS = ["name", "types", "decimal", "na_values", "date_order"];
const FOR_FILE = ["delimiter", "header_row", "encoding", "sheet", "skip_rows", "totals"];
const LISTS = ["na_values", "skip_rows"];

// The files that this tab has uploaded, with their options, by their data sets' ids.
const uploads = new Map();

export const uploadOf = (dataset) => uploads.get(dataset.id);
export const optionsOf = (dataset) => ({ name: dataset.name, ...dataset.options, ...uploadOf(dataset)?.options });

export function canReread(dataset, changes) {
  return Object.keys(changes).every(
    (name) => FOR_CELLS.includes(name) || (uploadOf(dataset) && FOR_FILE.includes(name)),
  );
}

export async function upload(file, options) {
  const body = { name: file.name.slice(0, 200), ...withoutNulls(options) };
  const dataset = await json({ path: "/datasets", body, file });
  uploads.set(dataset.id, { file, options: body });
  return dataset;
}

/** The same, with `changes` to the options that it has. */
export function rereadWith(dataset, changes) {
  const before = optionsOf(dataset);
  return reread(dataset, {
    ...before,
    ...changes,
    types: changes.types ? { ...before.types, ...changes.types } : before.types,
  });
}

/** Reads the table with these options, and shows it in this one's place. */
export async function reread(dataset, options, file = uploadOf(dataset)?.file) {
  const cells = Object.fromEntries(FOR_CELLS.map((name) => [name, options[name]]));
  const body = { dataset_id: dataset.id, ...withoutNulls(cells) };
  const { id } = await (file ? upload(file, options) : json({ path: "/datasets", body }));
  // Others may know a data set that this tab did not make. One that a model uses stays too, as deleting it is refused.
  if (uploads.delete(dataset.id)) await send({ method: "DELETE", path: `/datasets/${dataset.id}` }).catch(() => {});
  location.replace(linkTo("data", id, here().state));
}

/** `source` is how the file was read. Without it at hand, its layout can be changed only by choosing it again. */
export function readingForm(options, submit, { source = {}, needsFile = false, isFile = true } = {}) {
  const input = (name, placeholder = source[name]) =>
    h("input", { name, placeholder, value: LISTS.includes(name) ? options[name]?.join(", ") : options[name] });
  const choice = (name, choices) => {
    const found = choices.find(([value]) => value === source[name]);
    return select({ name }, [["", found ? `Found: ${found[1]}` : "Find out"], ...choices], options[name]);
  };
  const delimiters = [
    [",", "comma"],
    [";", "semicolon"],
    ["\t", "tab"],
    ["|", "bar"],
    [" ", "blanks"],
  ];
  const cells = row(
    field("Name", input("name")),
    field(
      "Decimal mark",
      choice("decimal", [
        [".", "point"],
        [",", "comma"],
      ]),
    ),
    field(
      "Dates",
      choice("date_order", [
        ["dmy", "day first"],
        ["mdy", "month first"],
      ]),
    ),
    field("Missing marks", input("na_values", "NA, -999")),
  );
  const layout = h(
    "fieldset",
    { disabled: needsFile },
    row(
      field("Delimiter", choice("delimiter", delimiters)),
      field("Line of the names", input("header_row")),
      field("Encoding", input("encoding")),
      field("Sheet", input("sheet")),
      field("Rows to skip", input("skip_rows", "9, 12-14")),
      field(
        "Totals",
        select(
          { name: "totals" },
          [
            ["", "Leave out"],
            ["keep", "Keep as data"],
          ],
          options.totals,
        ),
      ),
    ),
  );
  const chooser = h("input", { type: "file", onchange: () => (layout.disabled = !chooser.files[0]) });
  const again = needsFile && row(field("To change how the file is laid out, choose it again", chooser));
  function read(element) {
    const values = { ...valuesOf(element), types: options.types };
    for (const name of LISTS)
      values[name] &&= values[name]
        .split(",")
        .map((item) => item.trim())
        .filter(Boolean);
    return submit(values, chooser.files[0]);
  }
  const hint = note("A list of missing marks replaces the usual ones. Line 0 means that there are no names.");
  return form(read, [cells, isFile && [again, layout], hint, row(h("button", {}, "Read again"))]);
}

const withoutNulls = (options) => Object.fromEntries(Object.entries(options).filter(([, value]) => value != null));

// Reading a table, and reading it again. A data set never changes, so a correction stores a new one in its place.

import { here, remember, replaceWith } from "../../page/place.js";
import { send, store, withoutNulls } from "../../service/api.js";

/** @import { DatasetSummary } from "schema" */
/** @import { Fields } from "../../service/api.js" */

const FOR_CELLS = ["name", "types", "decimal", "na_values", "date_order"];
const FOR_FILE = ["delimiter", "header_row", "encoding", "sheet", "skip_rows", "totals"];
const OWN = "fitline-table-"; // Local storage has the layout of each table that this browser has stored.

/** @type {Map<string, File>} The files that this tab has uploaded, by their data sets' ids. */
const files = new Map();
/** @type {Map<string, DatasetSummary>} What each data set that was read again has become. */
const successors = new Map();
/** @type {Promise<unknown>} Corrections take turns, so that each builds on the one before. */
let lastCorrection = Promise.resolve();
let waiting = 0;

/** @param {DatasetSummary} dataset */
export const fileOf = (dataset) => files.get(dataset.id);
/** @param {DatasetSummary} dataset */
export const isOutdated = (dataset) => waiting > 0 || successors.has(dataset.id);

/** @type {(dataset: DatasetSummary) => Fields} */
export function optionsOf(dataset) {
  const layout = JSON.parse(localStorage.getItem(OWN + dataset.id) ?? "{}");
  return withoutNulls({ name: dataset.name, ...dataset.options, ...layout, sheet: dataset.source?.sheet });
}

/** @type {(dataset: DatasetSummary, changes: Fields) => boolean} */
export function canReread(dataset, changes) {
  return Object.keys(changes).every((name) => FOR_CELLS.includes(name) || (fileOf(dataset) && FOR_FILE.includes(name)));
}

/** @type {(file: File, options: Fields) => Promise<DatasetSummary>} */
export async function upload(file, options) {
  const body = { name: file.name.slice(0, 200), ...withoutNulls(options) };
  const dataset = await storeTable({ body, file }, options);
  files.set(dataset.id, file);
  return dataset;
}

/**
 * Reads the table with `changes` to its options, and shows it in this one's place. A null takes an option away.
 * @param {DatasetSummary} dataset
 * @param {Fields} changes
 * @param {File} [file] The file, if the user has chosen it again.
 */
export async function reread(dataset, changes, file) {
  waiting += 1;
  const correction = lastCorrection.then(() => correct(newest(dataset), changes, file));
  lastCorrection = correction.catch(() => remember({ fit: null })); // A fit that waits for it must not go ahead.
  await correction.finally(() => {
    waiting -= 1;
    const successor = successors.get(here().id);
    if (successor && !waiting) replaceWith(newest(successor).id);
  });
}

/** @type {(dataset: DatasetSummary, changes: Fields, file?: File) => Promise<void>} */
async function correct(dataset, changes, file = fileOf(dataset)) {
  const before = optionsOf(dataset);
  const options = { ...before, ...changes, types: { ...before.types, ...changes.types } };
  const body = { dataset_id: dataset.id, ...withoutNulls(pick(options, FOR_CELLS)) };
  successors.set(dataset.id, await (file ? upload(file, options) : storeTable({ body }, options)));
  // Others may know a data set that this browser did not make. One that a model or a job uses cannot be deleted.
  if (localStorage.getItem(OWN + dataset.id) === null) return;
  const forget = () => localStorage.removeItem(OWN + dataset.id);
  await send({ method: "DELETE", path: `/datasets/${dataset.id}`, outlivesPage: true }).then(forget, () => {});
}

/** @type {(sent: { body: Fields, file?: File }, options: Fields) => Promise<DatasetSummary>} */
async function storeTable(sent, options) {
  const dataset = await store({ path: "/datasets", ...sent, outlivesPage: true });
  localStorage.setItem(OWN + dataset.id, JSON.stringify(pick(options, FOR_FILE)));
  return dataset;
}

/** @type {(dataset: DatasetSummary) => DatasetSummary} */
function newest(dataset) {
  const successor = successors.get(dataset.id);
  return successor ? newest(successor) : dataset;
}

/** @type {(fields: Fields, names: string[]) => Fields} */
const pick = (fields, names) => Object.fromEntries(names.map((name) => [name, fields[name]]));

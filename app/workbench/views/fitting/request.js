// A request for a model: as the form's texts, and on its way to the service.

import { h } from "../../page/dom.js";
import { prose, warnings } from "../../page/messages.js";
import { go, linkTo, remember } from "../../page/place.js";
import { figure, table, text } from "../../page/tables.js";
import { Problem, store, wasAbandoned, withoutNulls } from "../../service/api.js";
import { awaitJob, startJob } from "../../service/jobs.js";

/** @import { GroupFits, Summary } from "schema" */
/** @import { State } from "../../page/place.js" */
/** @import { Fields } from "../../service/api.js" */

const MOST_CELLS_AT_ONCE = 3_000_000;
const NUMBERS = ["tau", "alpha", "lambda", "lags", "folds", "seed"];
export const CHOSEN = ["family", "method", "link", "std_errors"];
export const OF_A_COLUMN = ["weights", "frequency", "sampling_weights", "strata", "cluster", "time", "fold_by"];
export const OPTIONS = ["subset", "event", "start", ...OF_A_COLUMN, ...NUMBERS];
const WITH_CONTROLS = ["formula", "name", "by", ...CHOSEN, ...OPTIONS];

/** @type {(rows: number, columns: number) => boolean} */
export const isLarge = (rows, columns) => rows * columns > MOST_CELLS_AT_ONCE;
/** @type {(request: Fields, changes: Fields) => Fields} A name belongs to the model that had it, and is not kept. */
export const amended = (request, changes) => withoutNulls({ ...request, ...changes, name: null });

/** @type {(request: Fields) => State} Fields that have no control go into `others` as JSON, so that none is lost. */
export function asTexts({ dataset_id, start, ...request }) {
  const others = Object.entries(request).filter(([name]) => !WITH_CONTROLS.includes(name));
  const starts = Object.entries(start ?? {}).map((entry) => entry.join(" = "));
  return {
    ...Object.fromEntries(WITH_CONTROLS.map((name) => [name, String(request[name] ?? "")])),
    start: starts.join(", "),
    others: others.length ? JSON.stringify(Object.fromEntries(others)) : "",
  };
}

/** @type {(texts: Record<string, string>) => Fields} */
export function asRequest({ others = "{}", start, ...texts }) {
  const numbers = NUMBERS.filter((name) => Number.isFinite(Number(texts[name]))).map((name) => [
    name,
    Number(texts[name]),
  ]);
  return withoutNulls({
    ...JSON.parse(others),
    ...texts,
    ...Object.fromEntries(numbers),
    start: start && startsOf(start),
  });
}

/** @param {string} typed */
function startsOf(typed) {
  const pairs = typed.split(",").map((pair) => pair.split("=").map((side) => side.trim()));
  if (pairs.every(([, value]) => value && Number.isFinite(Number(value)))) {
    return Object.fromEntries(pairs.map(([name, value]) => [name, Number(value)]));
  }
  const detail = "Write each starting value with its name, as in top = 200, half = 0.1.";
  throw new Problem({ detail, errors: [{ field: "start", message: detail }] });
}

/**
 * Fits the model and goes to it. A large one is a job, which `place` shows and which a reload takes up again.
 * @param {Fields} body
 * @param {boolean} asJob
 * @param {Element} place
 * @param {string} [from] The id of the model that this one changes.
 */
export async function fit(body, asJob, place, from) {
  const request = { path: body.by ? "/fit/groups" : "/fit", body };
  if (!asJob) return showResult(await store(request), place, from);
  const job = await startJob(request);
  if (place.isConnected) await finishFit(job, place, from);
}

/** @type {(job: string, place: Element, from?: string) => Promise<void>} */
export async function finishFit(job, place, from) {
  remember({ job });
  const result = await awaitJob(job, place).catch((error) => {
    if (!wasAbandoned(error)) remember({ job: null });
    throw error;
  });
  remember({ job: null });
  showResult(result, place, from);
}

/** @type {(result: Summary | GroupFits, place: Element, from?: string) => void} */
function showResult(result, place, from) {
  if (!("groups" in result)) return go("model", `${result.id}`, { from });
  const ids = result.groups.flatMap(({ model }) => model?.id ?? []);
  const shown = table("Groups", result.groups, [
    text("Group", ({ group, model }) => (model?.id ? h("a", { href: linkTo("model", model.id) }, group) : group)),
    figure("Rows", ({ model }) => model?.n),
    text("Equation", ({ model, error }) => model?.equation.slice(0, 300) ?? prose(error?.detail)),
  ]);
  const compare =
    ids.length > 1 &&
    h(
      "a",
      { href: linkTo("compare", ids.slice(0, 12).join(",")) },
      ids.length > 12 ? "Show the first 12 side by side" : "Show them side by side",
    );
  place.append(h("div", { class: "groups" }, warnings(result.warnings), shown, compare));
}

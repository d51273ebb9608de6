// The correlations as a heat map, each of whose cells opens its scatter plot.

import { field, h, note, row, select } from "../../page/dom.js";
import { action, warnings } from "../../page/messages.js";
import { remember } from "../../page/place.js";
import { picture, slot } from "../../page/results.js";
import { inWords } from "../../page/words.js";
import { json } from "../../service/api.js";
import { call, literal, ofDataset, showCall } from "../../service/calls.js";
import { awaitJob, startJob } from "../../service/jobs.js";

/** @import { CorrelationMatrix, DatasetSummary } from "schema" */
/** @import { State } from "../../page/place.js" */

const MOST_IN_MAP = 40;
/** @type {Record<string, [down: number, across: number]>} */
const ARROWS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

/** @type {(dataset: DatasetSummary, state: State) => unknown} */
export function correlations(dataset, state) {
  /** @param {unknown[]} types */
  const named = (...types) =>
    dataset.columns.filter((own) => own.name && types.includes(own.type)).map((own) => own.name);
  const [numbers, measures] = [named("number"), named("number", "date", "logical")];
  if (measures.length < 2) return note("Correlations need two columns of numbers.");

  const [map, scatter] = [slot(), slot()];
  const x = select({ onchange: plot }, ["", ...measures], state.x);
  const y = select({ onchange: plot }, ["", ...measures], state.y);
  const colour = select({ onchange: plot }, [["", "Nothing"], ...named("category", "logical")], state.color_by);
  async function plot() {
    const pair = { x: x.value, y: y.value, color_by: colour.value || undefined };
    remember(pair);
    if (!pair.x || !pair.y) return scatter.clear();
    const request = { path: "/correlation/plot", body: { dataset_id: dataset.id, ...pair } };
    const positional = [ofDataset(dataset.id), literal(pair.x), literal(pair.y)];
    const about = `A scatter plot of ${pair.y} against ${pair.x}`;
    await scatter.show(() =>
      picture(request, about, ["fitline.plot_correlation", positional, { color_by: pair.color_by }]),
    );
  }
  /** @type {(across: string, up: string) => Promise<void>} */
  async function choose(across, up) {
    if (dataset.uri) return;
    [x.value, y.value] = [across, up];
    await plot();
    await scatter
      .querySelector("img")
      ?.decode()
      .catch(() => {});
    scatter.scrollIntoView({ block: "nearest" });
  }
  /** @type {import("../../page/messages.js").Follow} */
  const follow = (changes) => (changes.missing || changes.method ? () => map.show(() => drawMap(changes)) : null);
  /** @type {(options?: { missing?: string, method?: string }) => Promise<unknown>} */
  async function drawMap(options = {}) {
    const columns = numbers.slice(0, MOST_IN_MAP);
    const request = { path: "/correlation-matrix", body: { dataset_id: dataset.id, columns, ...options } };
    /** @type {CorrelationMatrix} */
    const matrix = await (dataset.uri ? awaitJob(await startJob(request), map) : json(request));
    return [
      note(
        `The map shows ${inWords(matrix.method)}'s correlation. `,
        numbers.length > columns.length && `These are the first ${columns.length} columns of numbers. `,
        !dataset.uri && "Choose a cell to see its points.",
      ),
      heatMap(matrix, choose),
      warnings(
        matrix.warnings.filter((own) => !dataset.warnings.some((other) => other.message === own.message)),
        follow,
      ),
      showCall(
        request,
        `${call("fitline.correlation_matrix", [ofDataset(dataset.id)], { columns, ...options })}.estimate`,
      ),
    ];
  }
  if (numbers.length > 1 && dataset.uri)
    map.append(action("Read all the rows, and correlate them", () => map.show(drawMap)));
  else if (numbers.length > 1) map.show(drawMap);
  if (state.x && state.y) plot();
  const pair = row(field("Along the bottom", x), field("Up the side", y), field("Colour by", colour));
  return [map, !dataset.uri && pair, scatter];
}

/**
 * The map is one stop for the Tab key, and the arrow keys move within it.
 * @param {CorrelationMatrix} matrix
 * @param {(x: string, y: string) => void} choose
 */
function heatMap({ columns, estimate, n }, choose) {
  /** @type {(i: number, j: number) => HTMLButtonElement} */
  function cell(i, j) {
    const r = estimate[i][j];
    const about = `${columns[i]} and ${columns[j]}: r = ${r?.toFixed(3) ?? "undefined"}, ${n[i][j]} rows`;
    /** @param {KeyboardEvent} event */
    function move(event) {
      const [down, across] = ARROWS[event.key] ?? [];
      const next = buttons[i + down]?.[j + across];
      if (next) event.preventDefault();
      next?.focus();
    }
    const attributes = { title: about, "aria-label": about, tabindex: i === 1 && j === 0 ? 0 : -1, onkeydown: move };
    const button = h("button", { ...attributes, onclick: () => choose(columns[j], columns[i]) }, r?.toFixed(2) ?? "–");
    const [hue, strength] = [(r ?? 0) < 0 ? "#e8833f" : "#5aa6d6", 100 * Math.abs(r ?? 0)];
    button.style.background = `color-mix(in oklab, ${hue} ${strength}%, #f5f7f9)`;
    return button;
  }
  const buttons = columns.map((_, i) => columns.map((_, j) => cell(i, j)));
  /** @type {(scope: string) => HTMLElement[]} */
  const names = (scope) => columns.map((name) => h("th", { scope, title: name }, h("div", {}, name)));
  const rows = names("row").map((name, i) => {
    const cells = buttons[i].map((button) => h("td", {}, button));
    return h("tr", {}, name, cells);
  });
  const head = h("thead", {}, h("tr", {}, h("td"), names("col")));
  return h("div", { class: "scroll heat" }, h("table", { "aria-label": "Heat map" }, head, h("tbody", {}, rows)));
}

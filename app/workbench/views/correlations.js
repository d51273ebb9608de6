// The correlations as a heat map, each of whose cells opens its scatter plot.

import { json } from "../api.js";
import { call, literal, ofDataset, showCall } from "../calls.js";
import { field, h, note, row, select, valuesOf } from "../dom.js";
import { action, warnings } from "../messages.js";
import { remember } from "../place.js";
import { awaitJob, picture, slot, startJob } from "../results.js";

const MOST_IN_MAP = 40;
const ARROWS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

export function correlations(dataset, state) {
  const named = (...types) =>
    dataset.columns.filter((own) => own.name && types.includes(own.type)).map((own) => own.name);
  const [numbers, measures] = [named("number"), named("number", "date", "logical")];
  if (measures.length < 2) return note("Correlations need two columns of numbers.");

  const [map, scatter] = [slot(), slot()];
  const pair = h(
    "form",
    { onchange: plot, hidden: Boolean(dataset.uri) },
    row(
      field("Along the bottom", select({ name: "x" }, [["", ""], ...measures], state.x)),
      field("Up the side", select({ name: "y" }, [["", ""], ...measures], state.y)),
      field(
        "Colour by",
        select({ name: "color_by" }, [["", "Nothing"], ...named("category", "logical")], state.color_by),
      ),
    ),
  );
  function plot() {
    const { x, y, color_by } = valuesOf(pair);
    remember({ x, y, color_by });
    if (!x || !y) return;
    const request = { path: "/correlation/plot", body: { dataset_id: dataset.id, x, y, color_by } };
    const python = call("fitline.plot_correlation", [ofDataset(dataset.id), literal(x), literal(y)], { color_by });
    scatter.show(() => picture(request, `A scatter plot of ${y} against ${x}`, python));
  }
  function choose(x, y) {
    [pair.elements.x.value, pair.elements.y.value] = [x, y];
    plot();
  }
  async function drawMap() {
    const columns = numbers.slice(0, MOST_IN_MAP);
    const request = { path: "/correlation-matrix", body: { dataset_id: dataset.id, columns } };
    const matrix = await (dataset.uri ? awaitJob((await startJob(request)).id, map) : json(request));
    return [
      note(
        "Pearson's r. ",
        numbers.length > columns.length && `These are the first ${columns.length} columns of numbers. `,
        !dataset.uri && "Choose a cell to see its points.",
      ),
      heatMap(matrix, choose),
      warnings(matrix.warnings.filter((own) => !dataset.warnings.some((other) => other.message === own.message))),
      showCall(request, `${call("fitline.correlation_matrix", [ofDataset(dataset.id)], { columns })}.estimate`),
    ];
  }
  if (numbers.length > 1 && dataset.uri)
    map.append(action("Read all the rows, and correlate them", () => map.show(drawMap)));
  else if (numbers.length > 1) map.show(drawMap);
  if (state.x && state.y) plot();
  return [map, pair, scatter];
}

/** It is one stop for the Tab key, and the arrow keys move within it. */
function heatMap({ columns, estimate, n }, choose) {
  const buttons = columns.map((y, i) =>
    columns.map((x, j) => {
      const r = estimate[i][j];
      const about = `${y} and ${x}: r = ${r?.toFixed(3) ?? "undefined"}, ${n[i][j]} rows`;
      const move = (event) => {
        const [down, across] = ARROWS[event.key] ?? [];
        const next = buttons[i + down]?.[j + across];
        if (!next) return;
        event.preventDefault();
        next.focus();
      };
      const attributes = { title: about, "aria-label": about, tabindex: i === 1 && j === 0 ? 0 : -1 };
      const button = h("button", { ...attributes, onclick: () => choose(x, y), onkeydown: move }, r?.toFixed(2) ?? "–");
      button.style.background = `color-mix(in oklab, ${r < 0 ? "#e8833f" : "#5aa6d6"} ${100 * Math.abs(r)}%, #f5f7f9)`;
      return button;
    }),
  );
  const name = (scope) => (column) => h("th", { scope }, h("div", {}, column));
  const rows = columns.map((y, i) =>
    h(
      "tr",
      {},
      name("row")(y),
      buttons[i].map((button) => h("td", {}, button)),
    ),
  );
  const head = h("thead", {}, h("tr", {}, h("td"), columns.map(name("col"))));
  return h("div", { class: "scroll heat" }, h("table", { "aria-label": "Heat map" }, head, h("tbody", {}, rows)));
}

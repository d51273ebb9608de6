// One model: what it says, whether to trust it, and what can be asked of it. It shows only what the model supports.

import { fill, h, note, section, withContents } from "../../page/dom.js";
import { refusal, warnings } from "../../page/messages.js";
import { here, linkTo } from "../../page/place.js";
import { slotUnless } from "../../page/results.js";
import { labelOf, LABELS } from "../../page/words.js";
import { json, mayOnlyPredict } from "../../service/api.js";
import { call, literal, ofDataset, ofModel, showCall } from "../../service/calls.js";
import { titleOf } from "../catalogue.js";
import { amended, asTexts, finishFit, fit, isLarge } from "../fitting/request.js";
import { findings, pictures } from "./checks.js";
import { estimates } from "./estimates.js";
import { inverse } from "./inverse.js";
import { keeping } from "./keeping.js";
import { predictions } from "./predictions.js";
import { effects, means } from "./questions.js";

/** @import { DatasetSummary, KindList, Summary } from "schema" */
/** @import { Follow } from "../../page/messages.js" */
/** @import { Fields } from "../../service/api.js" */
/** @typedef {Summary & { id: string }} Model A stored model, which always has an id. */

const MOST_CELLS_UNASKED = 30_000_000;
const ROW_OPTIONS = /** @type {const} */ (["cluster", "subset", "weights", "sampling_weights", "strata", "frequency"]);

/** @param {string} reference */
export async function modelView(reference) {
  /** @type {[Model, KindList, boolean]} */
  const [model, { kinds }, isGuest] = await Promise.all([
    json({ path: `/fit/${reference}` }),
    json({ path: "/kinds" }),
    mayOnlyPredict(),
  ]);
  const name = (model.name ?? model.formula).slice(0, 200) + (model.group == null ? "" : `, for ${model.group}`);
  const heading = [h("h1", {}, name), note(describe(model, kinds.find(({ kind }) => kind === model.kind)?.title))];
  if (isGuest) return [heading, section("Predict", predictions(model, null)), section("Estimates", estimates(model))];

  /** @type {DatasetSummary | null} */
  const dataset = model.dataset_id ? await json({ path: `/datasets/${model.dataset_id}` }) : null;
  const [{ state }, request, progress] = [here(), /** @type {Fields | null} */ (model.request), h("div")];
  const [cells, can] = [model.n * model.coefficients.length, new Set(model.supports)];
  const isSlow = cells > MOST_CELLS_UNASKED;
  /** @type {Follow} One group's model cannot be fitted again alone. */
  const follow = (changes) =>
    request && !request.by ? (place) => fit(amended(request, changes), isLarge(cells, 1), place, model.id) : null;
  if (state.job) finishFit(state.job, progress, model.id).catch((error) => fill(progress, refusal(error)));
  return [
    heading,
    origins(model, dataset, state.from),
    progress,
    warnings(model.warnings, follow),
    withContents(
      section("Estimates", estimates(model), callOf(model, request)),
      model.pictures.length > 0 && section("Pictures", pictures(model, state, isSlow)),
      can.has("diagnostics") &&
        section(
          "Checks",
          slotUnless(isSlow, "Check the assumptions", () => findings(model, follow)),
        ),
      can.has("means") && section("Adjusted means", means(model, dataset, state)),
      can.has("effects") &&
        section(
          "Average effects",
          slotUnless(isSlow, "Average the effects", () => effects(model)),
        ),
      can.has("predict") && section("Predict", predictions(model, dataset)),
      can.has("inverse") && inverse(model),
      section("Keep and compare", keeping(model)),
    ),
  ];
}

/** @type {(model: Model, title?: string) => string} */
function describe(model, title = "A model") {
  const parts = [
    model.family !== "gaussian" &&
      !title.toLowerCase().includes(model.family) &&
      `${model.family.replace("_", " ")} family`,
    model.link !== "identity" && `${model.link} link`,
    !["least_squares", "maximum_likelihood"].includes(model.method) && `method: ${labelOf("method", model.method)}`,
    model.std_errors &&
      model.std_errors !== "classical" &&
      `standard errors: ${labelOf("std_errors", model.std_errors)}`,
    ...ROW_OPTIONS.map((name) => model[name] && `${LABELS[name].toLowerCase()} ${model[name]}`),
    ...model.absorbed.map(({ term, levels }) => `absorbs ${term} (${levels} levels)`),
  ];
  return `${[title, ...parts.filter(Boolean)].join(", ")}.`;
}

/** @type {(model: Model, dataset: DatasetSummary | null, from?: string) => unknown} */
function origins(model, dataset, from) {
  if (!dataset) return null;
  /** @type {(href: string, words: string) => HTMLElement} */
  const link = (href, words) => h("a", { href }, words);
  const texts = model.request && asTexts({ family: model.family, ...model.request });
  return note(
    ["It was fitted to ", link(linkTo("data", dataset.id), titleOf(dataset))],
    from && [", as a change to ", link(linkTo("model", from), "an earlier model")],
    ". ",
    from && [link(linkTo("compare", `${from},${model.id}`), "Compare the two"), " · "],
    texts && link(linkTo("data", dataset.id, { ...texts, from: model.id }), "Change it"),
  );
}

/** @type {(model: Model, request: Fields | null) => HTMLElement} */
function callOf(model, request) {
  if (!request?.formula || request.by) return showCall({ path: `/fit/${model.id}` }, ofModel(model.id));
  const { dataset_id, formula, ...options } = request;
  return showCall(
    { path: "/fit", body: request },
    call("fitline.fit", [ofDataset(dataset_id), literal(formula)], options),
  );
}

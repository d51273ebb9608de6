// One model: what it says, whether to trust it, and what can be asked of it.

import { json } from "../api.js";
import { call, literal, ofDataset, ofModel, showCall } from "../calls.js";
import {
  field,
  figure,
  fill,
  h,
  inWords,
  note,
  row,
  section,
  select,
  show,
  showP,
  showSpan,
  table,
  text,
} from "../dom.js";
import { prose, refusal, warnings } from "../messages.js";
import { linkTo, remember } from "../place.js";
import { picture, slotUnless } from "../results.js";
import { amended, finishFit, fit, FORM_FIELDS, isLarge } from "./fitting.js";
import { keeping } from "./keeping.js";
import { predictions } from "./predictions.js";
import { effects, means } from "./questions.js";

const MOST_CELLS_UNASKED = 30_000_000;
const ROW_OPTIONS = ["cluster", "subset", "weights", "sampling_weights", "strata", "frequency"];
const VERDICTS = { ok: "no concern", concern: "concern", not_available: "not checked" };
export const MEASURES = {
  n: "Rows",
  r_squared: "R²",
  adj_r_squared: "Adjusted R²",
  within_r_squared: "Within R²",
  sigma: "Sigma",
  deviance_explained: "Deviance explained",
  theta: "Theta",
  aic: "AIC",
};

export async function modelView(reference, state) {
  const model = await json({ path: `/fit/${reference}` });
  // Only a data set can be fitted again. One group's model would need its group too.
  const request = model.request?.by ? null : model.request;
  const [progress, isSlow] = [h("div"), model.n * model.coefficients.length > MOST_CELLS_UNASKED];
  function follow(changes) {
    const next = request && amended(request, changes);
    return next && ((place) => fit(next, isLarge(model.n, model.coefficients.length), place));
  }
  if (state.job) finishFit(state.job, progress).catch((error) => fill(progress, refusal(error)));
  const facts = Object.entries(MEASURES).filter(([name]) => model[name] != null);
  return [
    h("h1", {}, (model.name ?? model.formula).slice(0, 200)),
    note(describe(model), request && [" ", h("a", { href: linkToForm(request) }, "Change it")]),
    progress,
    h("pre", { tabindex: 0, "aria-label": "Equation" }, model.equation),
    h(
      "dl",
      { class: "facts" },
      facts.map(([name, label]) => h("div", {}, h("dt", {}, label), h("dd", {}, show(model[name])))),
    ),
    warnings(model.warnings, follow),
    coefficients(model),
    model.random.length > 0 && randomEffects(model),
    callOf(model, request),
    section("Pictures", pictures(model, state, isSlow)),
    section(
      "Checks",
      slotUnless(isSlow, "Check the assumptions", () => findings(model, follow)),
    ),
    section("Adjusted means", means(model, state)),
    section(
      "Average effects",
      slotUnless(isSlow, "Average the effects", () => effects(model)),
    ),
    section("Predict", predictions(model)),
    section("Keep and compare", keeping(model)),
  ];
}

export function describe(model) {
  const isLinear = model.family === "gaussian" && model.link === "identity";
  const kind = isLinear
    ? "Linear regression"
    : model.link === "logit"
      ? "Logistic regression"
      : `${inWords(model.family)} regression`;
  const parts = [
    model.random.length > 0 && "with random effects",
    !isLinear && `${model.link} link`,
    model.event && `the event is ${model.event}`,
    !["least_squares", "maximum_likelihood"].includes(model.method) && `${inWords(model.method)} method`,
    model.std_errors !== "classical" && `${model.std_errors} standard errors`,
    ...ROW_OPTIONS.map((name) => model[name] && `${name.replace("_", " ")} ${model[name]}`),
    ...model.absorbed.map(({ term, levels }) => `absorbs ${term} (${levels} levels)`),
  ];
  return `${[kind, ...parts.filter(Boolean)].join(", ")}.`;
}

export function references(model) {
  const named = model.reference_levels.map(({ term, level }, at) => [
    at > 0 && "; ",
    `${term} = `,
    h("strong", {}, level),
  ]);
  return named.length > 0 && h("p", {}, "Categories are compared with their reference levels: ", named, ".");
}

function linkToForm(request) {
  return linkTo(
    "data",
    request.dataset_id,
    Object.fromEntries(FORM_FIELDS.map((name) => [name, { family: "gaussian", ...request }[name]])),
  );
}

function callOf(model, request) {
  if (!request?.formula) return showCall({ path: `/fit/${model.id}` }, ofModel(model.id));
  const { dataset_id, formula, ...options } = request;
  return showCall(
    { path: "/fit", body: request },
    call("fitline.fit", [ofDataset(dataset_id), literal(formula)], options),
  );
}

function coefficients(model) {
  const level = `${show(100 * model.conf_level)}% interval`;
  const hasRatios = ["log", "logit"].includes(model.link);
  const ends = hasRatios
    ? (own) => showSpan(own.ratio_low, own.ratio_high)
    : (own) => showSpan(own.conf_low, own.conf_high);
  const columns = [
    text("Term", (own) => own.term),
    figure("Estimate", (own) => own.estimate),
    figure("Std. error", (own) => own.std_error),
    figure("p", (own) => own.p_value, showP),
    hasRatios && figure(model.link === "logit" ? "Odds ratio" : "Ratio", (own) => own.ratio),
    figure(hasRatios ? `Its ${level}` : level, ends),
  ];
  return [table("Coefficients", columns.filter(Boolean), model.coefficients), references(model)];
}

function randomEffects(model) {
  const rows = model.random.flatMap(({ group, levels, terms, std_devs }) =>
    terms.map((term, at) => ({ group, levels, term, size: std_devs[at] })),
  );
  const columns = [
    text("Group", (own) => own.group),
    figure("Levels", (own) => own.levels),
    text("Term", (own) => own.term),
    figure("Standard deviation", (own) => own.size),
  ];
  return table("Random effects", columns, rows);
}

function pictures(model, state, isSlow) {
  const hasRows = model.supports.includes("diagnostics");
  const kinds = [
    ...(hasRows
      ? [
          ["fit", "The fit"],
          ["diagnostics", "The residuals"],
        ]
      : []),
    ["coefficients", "The coefficients"],
    ...(model.supports.includes("random_effects") ? [["random-effects", "The random effects"]] : []),
  ];
  const kind = select({ onchange: redraw }, kinds, state.picture);
  const along = select(
    { onchange: redraw },
    [["", "The usual"], ...model.variables.map(({ name }) => name)],
    state.along,
  );
  const alongField = field("Along", along);
  function draw() {
    const x = (kind.value === "fit" && along.value) || null;
    const python = call(`${ofModel(model.id)}.plot`, [literal(kind.value)], { x });
    return picture(
      { path: `/fit/${model.id}/plots/${kind.value}`, query: { x } },
      kind.selectedOptions[0].text,
      python,
    );
  }
  function redraw() {
    alongField.hidden = kind.value !== "fit";
    remember({ picture: kind.value, along: along.value });
    place.show(draw);
  }
  alongField.hidden = kind.value !== "fit";
  const place = slotUnless(isSlow, "Draw it", draw);
  return [place, row(field("Picture", kind), alongField)];
}

async function findings(model, follow) {
  const request = { path: `/fit/${model.id}/diagnostics`, query: { limit: 0 } };
  const found = (await json(request)).findings;
  const finding = ({ check, status, message, remedy, suggestions }) =>
    h(
      "div",
      { class: "finding" },
      h("strong", {}, inWords(check)),
      h("span", { class: `verdict ${status}` }, VERDICTS[status]),
      h("p", { class: status === "concern" ? null : "muted" }, message),
      remedy && h("p", {}, prose(remedy, suggestions, follow)),
    );
  return [found.map(finding), showCall(request, `${ofModel(model.id)}.diagnostics(limit=0).findings`)];
}

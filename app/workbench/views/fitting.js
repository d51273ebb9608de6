// Asking for a model, by clicks or by a formula.

import { json } from "../api.js";
import { field, h, note, row, select, valuesOf } from "../dom.js";
import { putTogether, spell, takeApart } from "../formula.js";
import { form } from "../messages.js";
import { go, remember } from "../place.js";
import { awaitJob, startJob } from "../results.js";

const MOST_CELLS_AT_ONCE = 3_000_000;
const FAMILIES = [
  ["gaussian", "Linear"],
  ["binomial", "Logistic: yes/no"],
  ["poisson", "Poisson: counts"],
  ["negative_binomial", "Negative binomial"],
  ["gamma", "Gamma"],
  ["quasibinomial", "Quasi-binomial"],
  ["quasipoisson", "Quasi-Poisson"],
];
const METHODS = [
  ["", "The usual"],
  ["huber", "Robust: Huber"],
  ["bisquare", "Robust: bisquare"],
  ["firth", "Firth"],
];
const STD_ERRORS = [["", "The usual"], "hc0", "hc1", "hc2", "hc3", "cluster", "newey_west"];
const LINKS = [["", "The usual"], "identity", "log", "logit", "probit", "cloglog", "sqrt", "inverse"];
const TYPED = {
  name: "Name",
  subset: "Only rows where",
  weights: "Weights",
  sampling_weights: "Sampling weights",
  strata: "Strata",
  cluster: "Clusters",
  time: "Time order",
  event: "Event",
  frequency: "Row counts",
};

export const FORM_FIELDS = ["formula", "family", "method", "std_errors", "link", ...Object.keys(TYPED)];

/**
 * The request with a suggestion's fields laid over it. A name belongs to the model that had it.
 * @param {object} request
 * @param {object} fields
 */
export function amended(request, fields) {
  const merged = Object.entries({ ...request, ...fields, name: null });
  return Object.fromEntries(merged.filter(([, value]) => value != null));
}

/** Fits the model and goes to it. A large one is a job, which `place` shows and which a reload takes up again. */
export async function fit(body, isLarge, place) {
  const request = { path: "/fit", body };
  if (isLarge) await finishFit((await startJob(request)).id, place);
  else go("model", (await json(request)).id);
}

export async function finishFit(job, place) {
  remember({ job });
  const model = await awaitJob(job, place).catch((error) => {
    if (error.name !== "AbortError") remember({ job: null });
    throw error;
  });
  remember({ job: null });
  go("model", model.id);
}

export const isLarge = (rows, columns) => rows * columns > MOST_CELLS_AT_ONCE;

/** `followReading` acts on advice about how the table is read. */
export function fitForm(dataset, state, followReading) {
  const columns = new Map(dataset.columns.filter(({ name }) => name).map((column) => [spell(column.name), column]));
  const formula = h("input", {
    name: "formula",
    class: "formula",
    required: true,
    spellcheck: "false",
    autocapitalize: "off",
    value: state.formula,
    placeholder: "y ~ x + group",
  });
  const response = select({}, [["", ""], ...[...columns].map(([spelled, { name }]) => [spelled, name])]);
  const boxes = new Map([...columns.keys()].map((spelled) => [spelled, h("input", { type: "checkbox" })]));
  const family = select({ name: "family" }, FAMILIES, state.family);
  const suggestion = note("The response has two values, so logistic regression suits it.");
  let lastResponse = state.family && takeApart(formula.value).response;

  function showFormula() {
    const parts = takeApart(formula.value);
    response.value = columns.has(parts.response) ? parts.response : "";
    for (const [spelled, box] of boxes)
      Object.assign(box, { checked: parts.terms.includes(spelled), disabled: spelled === parts.response });
    suggestion.hidden = !isYesOrNo(columns.get(parts.response));
    if (parts.response !== lastResponse && !suggestion.hidden) family.value = "binomial";
    else if (suggestion.hidden && isYesOrNo(columns.get(lastResponse))) family.value = "gaussian";
    lastResponse = parts.response;
  }
  function edit({ target }) {
    const parts = takeApart(formula.value);
    const clicked = target === response ? response.value : [...boxes].find(([, box]) => box === target)?.[0];
    if (clicked !== undefined) {
      const terms = [...parts.terms.filter((term) => term !== clicked), ...(target.checked ? [clicked] : [])];
      formula.value = putTogether({ ...parts, terms, response: target === response ? clicked : parts.response });
    }
    showFormula();
    save();
  }
  const save = () => remember(Object.fromEntries(new FormData(element)));
  function follow(changes) {
    const next = amended(valuesOf(element), changes);
    const apply = async () => {
      for (const name of FORM_FIELDS.filter((name) => name !== "name"))
        element.elements.namedItem(name).value = next[name] ?? "";
      element.requestSubmit();
    };
    return Object.keys(changes).some((name) => FORM_FIELDS.includes(name)) ? apply : followReading(changes);
  }
  function submit() {
    save();
    const large = Boolean(dataset.uri) || isLarge(dataset.rows, dataset.columns.length);
    return fit({ dataset_id: dataset.id, ...valuesOf(element) }, large, element);
  }

  const choices = [...boxes].map(([spelled, box]) => h("label", {}, box, columns.get(spelled).name));
  const hasOptions = FORM_FIELDS.slice(2).some((name) => state[name]);
  const element = form(
    submit,
    [
      row(field("Response", response), field("Kind of model", family)),
      suggestion,
      h("fieldset", {}, h("legend", {}, "Predictors"), h("div", { class: "choices" }, choices)),
      field("Formula", formula),
      h(
        "details",
        { open: hasOptions },
        h("summary", {}, "A name, and more options"),
        row(
          Object.entries(TYPED).map(([name, label]) => field(label, h("input", { name, value: state[name] }))),
          field("Standard errors", select({ name: "std_errors" }, STD_ERRORS, state.std_errors)),
          field("Method", select({ name: "method" }, METHODS, state.method)),
          field("Link", select({ name: "link" }, LINKS, state.link)),
        ),
      ),
      row(h("button", { class: "primary" }, "Fit")),
    ],
    { follow, blame: (error) => fieldAtFault(error, valuesOf(element)) },
  );
  element.addEventListener("input", edit);
  showFormula();
  if (state.job) finishFit(state.job, element).catch(element.showRefusal);
  return element;
}

function isYesOrNo(column) {
  if (column?.type === "logical") return true;
  return column?.distinct === 2 && (column.type === "category" || (column.min === 0 && column.max === 1));
}

function fieldAtFault(error, values) {
  if (error.status !== 422) return null;
  const culprit = error.term ?? error.column;
  const weights = ["weights", "sampling_weights", "frequency"];
  const typed =
    error.code === "invalid_weights" ? weights : ["formula", "subset", ...weights, "strata", "cluster", "time"];
  return typed.find((name) => culprit && values[name]?.includes(culprit)) ?? "formula";
}

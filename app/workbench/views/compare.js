// Models side by side.

import { json } from "../api.js";
import { call, ofModel, showCall } from "../calls.js";
import { figure, h, inWords, note, section, show, showP, table, text } from "../dom.js";
import { warnings } from "../messages.js";
import { linkTo } from "../place.js";
import { slot } from "../results.js";
import { describe, MEASURES, references } from "./model.js";

export async function compareView(ids) {
  const models = await Promise.all(ids.split(",").map((id) => json({ path: `/fit/${id}` })));
  const label = (model) => `Model ${models.findIndex(({ id }) => id === model.id) + 1}`;
  const link = (model) => h("a", { href: linkTo("model", model.id) }, label(model));

  const byTerm = new Map(models.map((model) => [model, new Map(model.coefficients.map((own) => [own.term, own]))]));
  const terms = [...new Set([...byTerm.values()].flatMap((found) => [...found.keys()]))];
  const estimate = (model) => (term) => {
    const own = byTerm.get(model).get(term);
    return own ? `${show(own.estimate)} (${show(own.std_error)})` : "";
  };
  const measures = Object.keys(MEASURES).filter((name) => models.some((model) => model[name] != null));
  return [
    h("h1", {}, "Models side by side"),
    models.map((model) => [
      h(
        "p",
        {},
        link(model),
        model.name && `, ${model.name}`,
        ": ",
        h("code", {}, model.formula.slice(0, 500)),
        " ",
        describe(model),
      ),
      h("div", { class: "muted" }, references(model)),
    ]),
    section(
      "Estimates, with their standard errors",
      table(
        "Estimates",
        [text("Term", (term) => term), ...models.map((model) => figure(label(model), estimate(model)))],
        terms,
      ),
    ),
    section(
      "Measures of fit",
      table(
        "Measures",
        [text("", (name) => MEASURES[name]), ...models.map((model) => figure(label(model), (name) => model[name]))],
        measures,
      ),
      note("These can be compared only between models of the same response on the same rows."),
    ),
    section(
      "Does the larger model fit better?",
      slot(() => tests(models, label)),
    ),
  ];
}

async function tests(models, label) {
  const request = { path: "/fit/compare", body: { model_ids: models.map(({ id }) => id) } };
  const found = await json(request);
  const columns = [
    text("Against the one above", label),
    figure("Coefficients added", (own) => own.df),
    figure(inWords(found.test ?? "statistic"), (own) => own.statistic),
    figure("p", (own) => own.p_value, showP),
  ];
  const python = call(
    "fitline.compare",
    models.map(({ id }) => ofModel(id)),
  );
  return [found.test && table("Tests", columns, found.models), warnings(found.warnings), showCall(request, python)];
}

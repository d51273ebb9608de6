// Adjusted means and average effects.

import { json } from "../api.js";
import { call, ofModel, showCall } from "../calls.js";
import { field, figure, h, note, row, select, show, showP, showSpan, table, text, valuesOf } from "../dom.js";
import { warnings } from "../messages.js";
import { remember } from "../place.js";
import { slot } from "../results.js";

const MOST_LEVELS_PAIRED = 8;

export function means(model, state) {
  const categories = model.variables.filter(({ levels }) => levels?.length);
  if (!categories.length) return note("These compare the levels of a category, and the model has none.");
  const names = categories.map(({ name }) => name);
  const place = slot();
  const choice = h(
    "form",
    { onchange: ask },
    row(
      field("Means of", select({ name: "of" }, names, state.of)),
      names.length > 1 && field("Within", select({ name: "by" }, [["", "All rows"], ...names], state.by)),
    ),
  );
  function ask(event) {
    const { of, by } = valuesOf(choice);
    if (event) remember({ of, by });
    const isFew = categories[names.indexOf(of)].levels.length <= MOST_LEVELS_PAIRED;
    const body = { of: [of], by: by && by !== of ? [by] : undefined, compare: isFew ? "pairwise" : "reference" };
    place.show(async () => {
      const request = { path: `/fit/${model.id}/means`, body };
      const found = await json(request);
      const inUnits = (mean) => mean.back_transformed ?? mean;
      const columns = [
        text("At", (mean) => placeOf(mean.at)),
        figure(found.means[0].back_transformed ? "Mean, transformed back" : "Mean", (mean) => inUnits(mean).estimate),
        figure(intervalOf(found), (mean) => showSpan(inUnits(mean).conf_low, inUnits(mean).conf_high)),
      ];
      const scale =
        model.link !== "identity"
          ? ` on the ${model.link} scale`
          : found.means[0].back_transformed
            ? " on the transformed scale"
            : "";
      return [
        note("Other categories are averaged with equal weights, and other numbers are held at their means."),
        table("Means", columns, found.means),
        note(`Their differences${scale}, with the adjustment ${found.adjust}:`),
        differences("Comparisons", found, found.comparisons, (own) => own.contrast),
        warnings(found.warnings),
        showCall(request, call(`${ofModel(model.id)}.means`, [], body)),
      ];
    });
  }
  ask();
  return [choice, place];
}

export async function effects(model) {
  if (!model.variables.length) return note("The model has no predictor.");
  const request = { path: `/fit/${model.id}/effects`, body: {} };
  const found = await json(request);
  const label = ({ variable, contrast }) => `${variable}: ${contrast === "slope" ? "one unit more" : contrast}`;
  return [
    note(`The change in the predicted ${model.event ? "chance" : "response"}, averaged over the rows used.`),
    differences("Effects", found, found.effects, label),
    warnings(found.warnings),
    showCall(request, `${ofModel(model.id)}.effects()`),
  ];
}

function differences(title, found, rows, label) {
  const columns = [
    text("Change", (own) => [label(own), placeOf(own.at)].filter(Boolean).join(", at ")),
    figure("Estimate", (own) => own.estimate),
    figure(intervalOf(found), (own) => showSpan(own.conf_low, own.conf_high)),
    figure("p", (own) => own.p_value, showP),
    rows.some((own) => own.ratio != null) && figure("Ratio", (own) => own.ratio),
  ];
  return table(title, columns.filter(Boolean), rows);
}

const placeOf = (at) =>
  Object.entries(at)
    .map(([name, value]) => `${name} = ${show(value)}`)
    .join(", ");
const intervalOf = (found) => `${show(100 * found.conf_level)}% interval`;

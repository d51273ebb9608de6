// The start: a place to drop a file, and all that is stored.

import { json, Problem, send } from "../api.js";
import { field, figure, fill, h, note, row, section, table, text } from "../dom.js";
import { action, form, refusal } from "../messages.js";
import { go, linkTo } from "../place.js";
import { awaitJob, slot } from "../results.js";
import { readingForm, upload } from "./reading.js";

const SHOWN = 10;
const EXAMPLES = [
  ["Fuel economy", "mtcars.csv", "mpg ~ wt + gearbox"],
  ["Ozone", "airquality.csv", "Ozone ~ Temp + Wind"],
  ["Birth weight", "births.csv", "low ~ smoke + weight"],
  ["House prices", "houses.csv", "price ~ lotsize + bathrooms + aircon"],
];

export async function homeView() {
  const [{ jobs }, { aliases }] = await Promise.all([json({ path: "/jobs" }), json({ path: "/aliases" })]);
  const unfinished = jobs.filter((job) => ["queued", "running"].includes(job.status));
  return [
    h("h1", {}, "Start with a table"),
    dropZone(),
    unfinished.length > 0 && section("Jobs", unfinished.map(runningJob)),
    section("Models", models(aliases)),
    section("Tables", datasets()),
  ];
}

function dropZone() {
  const outcome = h("div");
  async function open(file, state) {
    fill(outcome, h("p", {}, h("progress", { "aria-label": "Reading" }), `Reading ${file.name}`));
    try {
      go("data", (await upload(file, {})).id, state);
    } catch (error) {
      const retry = readingForm({}, async (options) => go("data", (await upload(file, options)).id, state));
      fill(outcome, refusal(error), retry);
    }
  }
  const example = ([label, name, formula]) =>
    action(label, async () => {
      const response = await send({ path: `/workbench/examples/${name}` });
      await open(new File([await response.blob()], name), { formula });
    });
  const chooser = h("input", { type: "file", onchange: () => chooser.files[0] && open(chooser.files[0]) });
  const zone = h(
    "div",
    { class: "drop" },
    field("Drop a file here, or choose one", chooser),
    note("CSV, a workbook, Parquet, JSON, Stata or SPSS. It is stored until you delete it."),
    row(h("span", {}, "Or try:"), EXAMPLES.map(example)),
    h("details", {}, h("summary", {}, "Or use Parquet files where they lie"), registration()),
    outcome,
  );
  for (const type of ["dragover", "dragleave", "drop"]) {
    zone.addEventListener(type, (event) => {
      event.preventDefault();
      zone.classList.toggle("over", type === "dragover");
      if (type === "drop" && event.dataTransfer.files[0]) open(event.dataTransfer.files[0]);
    });
  }
  return zone;
}

function registration() {
  const uri = h("input", { name: "uri", required: true, placeholder: "s3://bucket/folder" });
  const register = async () => go("data", (await json({ path: "/datasets", body: { uri: uri.value.trim() } })).id);
  return form(register, [field("Address", uri), row(h("button", {}, "Open"))], { blame: () => "uri" });
}

function runningJob(job) {
  const place = h("div", {}, note(`Started ${when(job)}`));
  const done = (result) => (result.id ? h("a", { href: linkTo("model", result.id) }, result.formula) : "Done.");
  awaitJob(job.id, place)
    .then(done, refusal)
    .then((outcome) => fill(place, h("div", {}, outcome)));
  return place;
}

function models(aliases) {
  const ticked = new Set();
  const aliasesOf = (model) => aliases.filter((alias) => alias.model_id === model.id).map((alias) => alias.alias);
  const namesOf = (model) => [model.name, ...aliasesOf(model)].filter(Boolean).join(", ");
  const tick = (model) =>
    h("input", {
      type: "checkbox",
      "aria-label": `Compare ${model.name ?? model.formula}`,
      checked: ticked.has(model.id),
      onchange: () => ticked.delete(model.id) || ticked.add(model.id),
    });
  const compare = action("Compare the ticked", async () => {
    if (ticked.size < 2) throw new Problem({ detail: "Tick two models or more." });
    go("compare", [...ticked].join(","));
  });
  const columns = [
    text("", tick),
    text("Formula", (model) => h("a", { href: linkTo("model", model.id) }, model.formula.slice(0, 200))),
    text("Name", namesOf),
    figure("Rows", (model) => model.n),
  ];
  const words = (model) => `${model.formula} ${namesOf(model)}`;
  return catalogue("/fit", "models", "Find a model", columns, words, compare);
}

function datasets() {
  const title = (dataset) => dataset.name ?? dataset.uri ?? dataset.id;
  const link = (dataset) => h("a", { href: linkTo("data", dataset.id) }, title(dataset));
  return catalogue(
    "/datasets",
    "datasets",
    "Find a table",
    [text("Name", link), figure("Rows", (own) => own.rows)],
    title,
  );
}

/** The newest items whose `words` hold what is typed. Pages are fetched only until enough are found. */
function catalogue(path, key, label, columns, words, ...buttons) {
  const [list, search] = [slot(), h("input", { type: "search", oninput: () => refresh() })];
  const pages = [];
  let most = SHOWN;
  async function find(wanted) {
    const found = [];
    for (let at = 0, cursor; found.length <= most && cursor !== null; at++) {
      const page = await (pages[at] ??= json({ path, query: { limit: 500, cursor } }));
      found.push(...page[key].filter((item) => `${words(item)} ${item.id}`.toLowerCase().includes(wanted)));
      cursor = page.next_cursor;
    }
    return found;
  }
  function remove(item) {
    const act = async () => {
      if (!confirm(`Delete ${words(item).trim().slice(0, 200)}?`)) return;
      await send({ method: "DELETE", path: `${path}/${item.id}` });
      pages.length = 0;
      await refresh();
      search.focus();
    };
    return action("Delete", act, { class: "quiet", "aria-label": `Delete ${words(item).slice(0, 200)}` });
  }
  const refresh = () =>
    list.show(async () => {
      const found = await find(search.value.trim().toLowerCase());
      if (!found.length) return note(search.value ? "None is found." : "None yet.");
      const more = found.length > most && action("Show more", () => refresh((most += 5 * SHOWN)));
      return [table(key, [...columns, text("Stored", when), text("", remove)], found.slice(0, most)), more];
    });
  refresh();
  return [row(field(label, search), buttons), list];
}

const when = (item) => new Date(item.created_at).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

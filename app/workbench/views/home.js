// The start: a place to drop a file, and all that is stored.

import { field, fileChooser, fill, h, note, row, section } from "../page/dom.js";
import { action, form, refusal } from "../page/messages.js";
import { go, linkTo } from "../page/place.js";
import { showAge } from "../page/tables.js";
import { json, mayOnlyPredict, Problem, send, store } from "../service/api.js";
import { awaitJob, hasEnded } from "../service/jobs.js";
import { storedModels, storedTables } from "./catalogue.js";
import { readingForm } from "./table/reading-form.js";
import { upload } from "./table/reading.js";

/** @import { AliasList, JobHeader, JobList } from "schema" */
/** @import { Fields } from "../service/api.js" */

const MOST_FAILED_JOBS = 3;
const EXAMPLES = [
  ["Fuel economy", "mtcars.csv", "mpg ~ wt + gearbox"],
  ["Ozone", "airquality.csv", "Ozone ~ Temp + Wind"],
  ["Birth weight", "births.csv", "low ~ smoke + weight"],
  ["House prices", "houses.csv", "price ~ lotsize + bathrooms + aircon"],
];

export async function homeView() {
  if (await mayOnlyPredict()) return modelChooser();
  /** @type {[JobList, AliasList]} */
  const [{ jobs }, { aliases }] = await Promise.all([json({ path: "/jobs" }), json({ path: "/aliases" })]);
  const failed = jobs.filter((job) => job.error).slice(0, MOST_FAILED_JOBS);
  const shown = [...jobs.filter((job) => !hasEnded(job)), ...failed];
  return [
    h("h1", {}, "Start with a table"),
    dropZone(),
    shown.length > 0 && section("Jobs", shown.map(showJob)),
    section("Models", storedModels(aliases)),
    section("Tables", storedTables()),
  ];
}

function modelChooser() {
  const reference = h("input", { name: "model", required: true });
  const open = async () => go("model", (await json({ path: `/fit/${encodeURIComponent(reference.value.trim())}` })).id);
  return [
    h("h1", {}, "Predict from a model"),
    note("Your key is for predictions. Ask the model's owner for its alias or its id."),
    form(open, row(field("Alias or id", reference), h("button", { class: "primary" }, "Open"))),
  ];
}

function dropZone() {
  const outcome = h("div");
  /** @type {(file: File, formula?: string, options?: Fields) => Promise<void>} */
  async function open(file, formula, options = {}) {
    fill(outcome, h("p", {}, h("progress", { "aria-label": "Reading" }), `Reading ${file.name}`));
    /** @param {Fields} changed */
    const again = (changed) => open(file, formula, changed);
    try {
      const { id } = await upload(file, options);
      if (outcome.isConnected) go("data", id, { formula });
    } catch (error) {
      const shown = refusal(error, (changes) => () => again({ ...options, ...changes }));
      fill(outcome, shown, readingForm(options, again));
    }
  }
  const examples = EXAMPLES.map(([label, name, formula]) =>
    action(label, async () => {
      const response = await send({ path: `/workbench/examples/${name}` });
      await open(new File([await response.blob()], name), formula);
    }),
  );
  const zone = h(
    "div",
    { class: "drop" },
    field("Drop a file here, or choose one", fileChooser(open)),
    note("Fitline reads CSV, workbooks, Parquet, JSON, Stata and SPSS. It stores the table until you delete it."),
    row(h("span", {}, "Or try:"), examples),
    h("details", {}, h("summary", {}, "Or use Parquet files where they lie"), registration()),
    outcome,
  );
  for (const type of /** @type {const} */ (["dragover", "dragleave", "drop"])) {
    zone.addEventListener(type, (event) => {
      event.preventDefault();
      zone.classList.toggle("over", type === "dragover");
      if (type === "drop" && event.dataTransfer?.files[0]) open(event.dataTransfer.files[0]);
    });
  }
  return zone;
}

function registration() {
  const uri = h("input", { name: "uri", required: true, placeholder: "s3://bucket/folder" });
  const register = async () => go("data", (await store({ path: "/datasets", body: { uri: uri.value.trim() } })).id);
  return form(register, [field("Address", uri), row(h("button", {}, "Open"))], { blame: () => "uri" });
}

/** @param {JobHeader} job */
function showJob(job) {
  const outcome = h("div");
  /** @param {Fields} result */
  const done = (result) => (result.formula ? h("a", { href: linkTo("model", result.id) }, "Open the model") : "Done.");
  (job.error ? Promise.reject(new Problem(job.error)) : awaitJob(job.id, outcome))
    .then(done, refusal)
    .then((content) => fill(outcome, content));
  return [note(h("strong", {}, job.description), `, started ${showAge(job)}`), outcome];
}

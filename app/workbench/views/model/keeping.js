// Downloading, naming and deleting a model, and choosing another to compare it with.

import { field, fill, h, row, select } from "../../page/dom.js";
import { action, form, warnings } from "../../page/messages.js";
import { go } from "../../page/place.js";
import { slot } from "../../page/results.js";
import { showAge } from "../../page/tables.js";
import { detailsOf, download, json, send } from "../../service/api.js";

/** @import { AliasList, ModelList } from "schema" */
/** @import { Model } from "./view.js" */

/** @param {Model} model */
export function keeping(model) {
  const [path, stem] = [`/fit/${model.id}`, `fitline-${model.id.slice(2, 10)}`];
  async function remove() {
    if (!confirm("Delete this model?")) return;
    await send({ method: "DELETE", path });
    location.replace("#/");
  }
  const report = action("Download the report", () => download({ path: `${path}/report` }, `${stem}-report.html`));
  const exported = action("Download the export", () => download({ path: `${path}/export` }, `${stem}.json`));
  return [
    row(
      model.supports.includes("report") && report,
      model.supports.includes("export") && exported,
      action("Delete", remove),
    ),
    slot(() => comparer(model)),
    aliases(model),
  ];
}

/** @param {Model} model */
function aliases(model) {
  const input = h("input", { name: "alias", required: true });
  const shown = h("div", { "aria-live": "polite" });
  async function name() {
    /** @type {AliasList} */
    const all = await json({ path: "/aliases" });
    const holder = all.aliases.find(({ alias }) => alias === input.value)?.model_id;
    const moves = holder && holder !== model.id;
    if (moves && !confirm(`Programs that call ${input.value} will get this model instead. Move it?`)) return;
    const request = {
      method: "PUT",
      path: `/aliases/${encodeURIComponent(input.value)}`,
      body: { model_id: model.id },
    };
    const moved = await json({ ...request, headers: holder ? { "If-Match": `"${holder}"` } : {} });
    await refresh(moved.warnings);
  }
  /** @param {string} alias */
  async function drop(alias) {
    if (!confirm(`Programs that call ${alias} will find no model. Remove it?`)) return;
    try {
      await send({ method: "DELETE", path: `/aliases/${alias}`, headers: { "If-Match": `"${model.id}"` } });
      await refresh();
    } catch (error) {
      if (detailsOf(error).code !== "precondition_failed") throw error;
      await refresh([{ message: `${alias} no longer stands for this model, so it was left as it is.` }]);
    }
  }
  /** @param {{ message: string }[]} [notices] */
  async function refresh(notices) {
    fill(shown, (await json({ path: `/fit/${model.id}` })).aliases.map(line), warnings(notices));
  }
  /** @param {string} alias */
  const line = (alias) =>
    h(
      "p",
      {},
      "It is called ",
      h("strong", {}, alias),
      ". ",
      action("Remove the alias", () => drop(alias), { class: "quiet" }),
    );
  fill(shown, model.aliases.map(line));
  return [form(name, row(field("Alias", input), h("button", {}, "Name it")), { blame: () => "alias" }), shown];
}

/** @param {Model} model */
async function comparer(model) {
  /** @type {ModelList} */
  const { models } = await json({ path: "/fit" });
  /** @type {[string, string][]} */
  const others = models
    .filter(({ id }) => id !== model.id)
    .map((own) => [`${own.id}`, `${(own.name ?? own.formula).slice(0, 100)} ${own.group ?? ""} (${showAge(own)})`]);
  const other = select({}, others);
  const compare = action("Compare", () => go("compare", `${other.value},${model.id}`));
  return others.length > 0 && row(field("Another model", other), compare);
}

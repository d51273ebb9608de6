// The lists of stored models and tables, to find, compare and delete them.

import { field, h, note, row } from "../page/dom.js";
import { action } from "../page/messages.js";
import { go, linkTo } from "../page/place.js";
import { slot } from "../page/results.js";
import { figure, showAge, table, text } from "../page/tables.js";
import { json, Problem, send } from "../service/api.js";

/** @import { Alias, DatasetHeader, ModelHeader } from "schema" */
/** @import { Content } from "../page/dom.js" */
/** @import { Column } from "../page/tables.js" */

const SHOWN = 10;

/** @param {Alias[]} aliases */
export function storedModels(aliases) {
  const ticked = new Set();
  /** @param {ModelHeader} model */
  function namesOf(model) {
    const own = aliases.filter((alias) => alias.model_id === model.id).map((alias) => alias.alias);
    return [model.name, model.group && `group ${model.group}`, ...own].filter(Boolean).join(", ");
  }
  /** @param {ModelHeader} model */
  const tick = (model) =>
    h("input", {
      type: "checkbox",
      "aria-label": `Compare ${model.name ?? model.formula}`,
      checked: ticked.has(model.id),
      onchange: () => ticked.delete(model.id) || ticked.add(model.id),
    });
  const compare = action("Compare the ticked", () => {
    if (ticked.size < 2) throw new Problem({ detail: "Tick two models or more." });
    go("compare", [...ticked].join(","));
  });
  /** @type {Column<ModelHeader>[]} */
  const columns = [
    text("", tick),
    text("Formula", (model) => h("a", { href: linkTo("model", `${model.id}`) }, model.formula.slice(0, 200))),
    text("Name", namesOf),
    figure("Rows", (model) => model.n),
  ];
  return catalogue("/fit", "models", "Find a model", columns, (own) => `${own.formula} ${namesOf(own)}`, compare);
}

/** @param {DatasetHeader} dataset */
export const titleOf = (dataset) => dataset.name ?? dataset.uri ?? dataset.id;

export function storedTables() {
  /** @type {Column<DatasetHeader>[]} */
  const columns = [
    text("Name", (dataset) => h("a", { href: linkTo("data", dataset.id) }, titleOf(dataset))),
    figure("Rows", (dataset) => dataset.rows),
  ];
  return catalogue("/datasets", "datasets", "Find a table", columns, titleOf);
}

/**
 * Lists the newest items whose `words` hold what is typed. It fetches pages only until enough are found.
 * @template {{ id: string | null, created_at: string }} Item
 * @param {string} path
 * @param {string} key The field of the answer that holds the items.
 * @param {string} label
 * @param {Column<Item>[]} columns
 * @param {(item: Item) => string} words
 * @param {Content} [buttons]
 */
function catalogue(path, key, label, columns, words, buttons) {
  const [list, search] = [slot(), h("input", { type: "search", oninput: () => refresh() })];
  /** @type {Record<string, any>[]} */
  const pages = [];
  let most = SHOWN;
  /** @param {string} wanted */
  async function find(wanted) {
    /** @type {Item[]} */
    const found = [];
    /** @param {Item} item */
    const isWanted = (item) => `${words(item)} ${item.id}`.toLowerCase().includes(wanted);
    for (let at = 0; found.length <= most && pages[at - 1]?.next_cursor !== null; at++) {
      pages[at] ??= await json({ path, query: { limit: 500, cursor: pages[at - 1]?.next_cursor } });
      found.push(...pages[at][key].filter(isWanted));
    }
    return found;
  }
  /** @param {Item} item */
  function remove(item) {
    const name = words(item).trim().slice(0, 200);
    async function act() {
      if (!confirm(`Delete ${name}?`)) return;
      await send({ method: "DELETE", path: `${path}/${item.id}` });
      pages.length = 0;
      await refresh();
      search.focus();
    }
    return action("Delete", act, { class: "quiet", "aria-label": `Delete ${name}` });
  }
  function showMore() {
    most += 5 * SHOWN;
    return refresh();
  }
  /** @returns {Promise<void>} */
  const refresh = () =>
    list.show(async () => {
      const found = await find(search.value.trim().toLowerCase());
      if (!found.length) return note(search.value ? "None is found." : "None yet.");
      const more = found.length > most && action("Show more", showMore);
      return [table(key, found.slice(0, most), [...columns, text("Stored", showAge), text("", remove)]), more];
    });
  refresh();
  return [row(field(label, search), buttons), list];
}

// Downloading, naming and deleting a model, and choosing another to compare it with.

import { download, json, send } from "../api.js";
import { field, fill, h, row, select } from "../dom.js";
import { action, form, warnings } from "../messages.js";
import { go } from "../place.js";
import { slot } from "../results.js";

export function keeping(model) {
  const path = `/fit/${model.id}`;
  const stem = `fitline-${model.id.slice(2, 10)}`;
  const alias = h("input", {
    name: "alias",
    required: true,
    pattern: "[A-Za-z0-9][\\w.\\-]*",
    title: "Letters, digits, dots, hyphens and underscores",
  });
  async function name() {
    const taken = (await json({ path: "/aliases" })).aliases.some(
      (own) => own.alias === alias.value && own.model_id !== model.id,
    );
    if (taken && !confirm(`Programs that call ${alias.value} will get this model instead. Move it?`)) return;
    const moved = await json({ method: "PUT", path: `/aliases/${alias.value}`, body: { model_id: model.id } });
    showAliases(await json({ path }), warnings(moved.warnings));
  }
  const named = h("div", { "aria-live": "polite" });
  function showAliases({ aliases }, ...more) {
    const drop = (own) => async () => {
      if (!confirm(`Programs that call ${own} will find no model. Remove it?`)) return;
      await send({ method: "DELETE", path: `/aliases/${own}` });
      showAliases(await json({ path }));
    };
    fill(
      named,
      aliases.map((own) =>
        h(
          "p",
          {},
          "It is called ",
          h("strong", {}, own),
          ". ",
          action("Remove the alias", drop(own), { class: "quiet" }),
        ),
      ),
      more,
    );
  }
  async function remove() {
    if (!confirm("Delete this model?")) return;
    await send({ method: "DELETE", path });
    location.replace("#/");
  }
  showAliases(model);
  return [
    row(
      action("Download the report", () => download({ path: `${path}/report` }, `${stem}-report.html`)),
      action("Download the export", () => download({ path: `${path}/export` }, `${stem}.json`)),
      action("Delete", remove),
    ),
    slot(() => comparer(model)),
    form(name, row(field("Alias", alias), h("button", {}, "Name it")), { blame: () => "alias" }),
    named,
  ];
}

async function comparer(model) {
  const others = (await json({ path: "/fit" })).models.filter(({ id }) => id !== model.id);
  const when = (own) => new Date(own.created_at).toLocaleTimeString();
  const other = select(
    {},
    others.map((own) => [own.id, `${(own.name ?? own.formula).slice(0, 100)} (${when(own)})`]),
  );
  const compare = action("Compare", async () => go("compare", `${other.value},${model.id}`));
  return others.length > 0 && row(field("Another model", other), compare);
}

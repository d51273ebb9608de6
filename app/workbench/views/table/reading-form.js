// The form for how a table is read.

import { field, h, linesOf, note, row, select, valuesOf } from "../../page/dom.js";
import { form } from "../../page/messages.js";
import { CHOICES, LABELS } from "../../page/words.js";
import { Problem } from "../../service/api.js";

/** @import { Fields } from "../../service/api.js" */

/**
 * `source` says how the file was read. If the file is no longer at hand, its layout changes only once it is chosen again.
 * @param {Fields} options
 * @param {(options: Fields, file?: File) => Promise<void>} submit It is given null for each field that is empty.
 * @param {{ source?: Fields, needsFile?: boolean, isFile?: boolean }} about
 */
export function readingForm(options, submit, { source = {}, needsFile = false, isFile = true } = {}) {
  /** @type {(name: string, placeholder?: string, value?: string) => HTMLElement} */
  const typed = (name, placeholder = source[name], value = options[name]) =>
    field(LABELS[name], h("input", { name, placeholder, value }));
  /** @type {(name: string, usual?: string) => HTMLElement} */
  function chosen(name, usual = "Find out") {
    const found = !options[name] && CHOICES[name][source[name]];
    const choices = Object.entries(CHOICES[name]);
    return field(LABELS[name], select({ name }, [["", found ? `Found: ${found}` : usual], ...choices], options[name]));
  }
  const marks = h("textarea", { name: "na_values", placeholder: "One on each line" }, options.na_values?.join("\n"));
  /** @type {string[]} */
  const usualMarks = options.na_values ? [] : (source.na_values ?? ["NA"]);
  const keepsUsual = h("input", { type: "checkbox", checked: true });
  const cells = [
    row(typed("name"), chosen("decimal"), chosen("date_order"), field(LABELS.na_values, marks)),
    usualMarks.length > 0 && note(h("label", {}, keepsUsual, ` Keep the usual marks too: ${usualMarks.join("  ")}`)),
  ];
  const layout = h(
    "fieldset",
    { disabled: needsFile },
    row(
      source.sheets
        ? field(LABELS.sheet, select({ name: "sheet" }, source.sheets, source.sheet))
        : !source.format && typed("sheet"),
      chosen("delimiter"),
      typed("header_row"),
      typed("encoding"),
      typed("skip_rows", "9, 12-14", options.skip_rows?.join(", ")),
      chosen("totals", "The usual"),
    ),
    note("Line 0 means that the file has no names."),
  );
  const chooser = h("input", { type: "file", onchange: () => (layout.disabled = !chooser.files?.length) });
  const again = needsFile && row(field("To change how the file is laid out, choose it again", chooser));

  /** @param {HTMLFormElement} element */
  function read(element) {
    const [values, listed] = [valuesOf(element), linesOf(marks.value)];
    /** @type {Fields} */
    const changes = Object.fromEntries([...new FormData(element).keys()].map((name) => [name, values[name] ?? null]));
    changes.na_values = listed.length ? [...new Set([...listed, ...(keepsUsual.checked ? usualMarks : [])])] : null;
    changes.skip_rows &&= linesOf(changes.skip_rows.replaceAll(",", "\n"));
    return submit(checked(changes), chooser.files?.[0]);
  }
  /** @type {(changes: Fields) => Fields} A stored table keeps an option unless it is given another value. */
  function checked(changes) {
    const isStored = needsFile && !chooser.files?.length;
    const lost = isStored && ["decimal", "date_order", "na_values"].find((name) => options[name] && !changes[name]);
    if (lost) throw new Problem({ detail: `To empty \`${lost}\`, choose the file again.` });
    return changes;
  }
  return form(async (element) => read(element), [cells, isFile && [again, layout], row(h("button", {}, "Read again"))]);
}

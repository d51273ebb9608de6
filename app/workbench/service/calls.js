// The curl command and the Python call that make a result. The key is never written into them.

import { fill, h } from "../page/dom.js";
import { addressOf, formFields, hasKey, methodOf, withoutNulls } from "./api.js";

/** @import { Fields, Request } from "./api.js" */

/**
 * Both calls print the result, or save it in the file `saveAs`.
 * @param {Request} request
 * @param {string} python An expression on the client `fitline`, or with `saveAs` a statement that saves the result.
 * @param {string} [saveAs]
 */
export function showCall(request, python, saveAs) {
  const shown = h("div");
  const calls = () => [asCurl(request, saveAs), inProgram(saveAs ? python : `print(${python})`)];
  const write = () => fill(shown, calls().map(block));
  return h("details", { ontoggle: write }, h("summary", {}, "The call, in curl and Python"), shown);
}

/**
 * Writes `name(…)` in Python.
 * @param {string} name
 * @param {string[]} positional
 * @param {Fields} keywords
 */
export function call(name, positional = [], keywords = {}) {
  const named = Object.entries(withoutNulls(keywords)).map(
    ([key, value]) => `${key === "lambda" ? "lambda_" : key}=${literal(value)}`,
  );
  return `${name}(${[...positional, ...named].join(", ")})`;
}

/** @param {string} id */
export const ofDataset = (id) => call("fitline.dataset", [literal(id)]);
/** @param {string} id */
export const ofModel = (id) => call("fitline.model", [literal(id)]);

/** @type {(value: unknown) => string} Writes a JSON value in Python. */
export function literal(value) {
  if (Array.isArray(value)) return `[${value.map(literal).join(", ")}]`;
  if (value === null) return "None";
  if (typeof value === "boolean") return value ? "True" : "False";
  if (typeof value !== "object") return JSON.stringify(value);
  const entries = Object.entries(value).map((entry) => entry.map(literal).join(": "));
  return `{${entries.join(", ")}}`;
}

/** @param {string} statement */
function inProgram(statement) {
  const key = hasKey() ? ['api_key=os.environ["FITLINE_KEY"]'] : [];
  const client = call("fitline = Fitline", [literal(addressOf({ path: "/" }).slice(0, -1)), ...key]);
  return [...(hasKey() ? ["import os"] : []), "from fitline_client import Fitline", "", client, statement].join("\n");
}

/** @type {(request: Request, saveAs?: string) => string} */
function asCurl(request, saveAs) {
  const parts = [`curl ${quoted(addressOf(request))}`];
  if (!["GET", "POST"].includes(methodOf(request))) parts.push(`-X ${methodOf(request)}`);
  if (hasKey()) parts.push('-H "Authorization: Bearer $FITLINE_KEY"');
  if (request.file) {
    // Unlike -F, --form-string does not read a file when a value begins with @ or <.
    parts.push(...formFields(request.body).map(([name, value]) => `--form-string ${quoted(`${name}=${value}`)}`));
    parts.push(`-F ${quoted(`file=@"${request.file.name.replace(/["\\]/g, "\\$&")}"`)}`);
  } else if (request.body) {
    parts.push(`--json ${quoted(JSON.stringify(request.body))}`);
  }
  if (saveAs) parts.push(`-o ${quoted(saveAs)}`);
  return parts.join(" \\\n  ");
}

/** @param {string} word */
const quoted = (word) => `'${word.replaceAll("'", "'\\''")}'`;
/** @param {string} code */
const block = (code) => h("pre", { tabindex: 0 }, code);

// The curl command and the Python call that make a result. The key is never written into them.

import { addressOf, formFields, hasKey, methodOf } from "./api.js";
import { fill, h } from "./dom.js";

/** `python` is an expression on the client `fitline`. */
export function showCall(request, python) {
  const shown = h("div");
  const write = () =>
    fill(
      shown,
      [asCurl(request), inProgram(python)].map((code) => h("pre", { tabindex: 0 }, code)),
    );
  return h("details", { ontoggle: write }, h("summary", {}, "The call, in curl and Python"), shown);
}

/** `name(…)`, in Python. */
export function call(name, positional = [], keywords = {}) {
  const named = Object.entries(keywords).filter(([, value]) => value != null);
  return `${name}(${[...positional, ...named.map(([key, value]) => `${key}=${literal(value)}`)].join(", ")})`;
}

export const ofDataset = (id) => call("fitline.dataset", [literal(id)]);
export const ofModel = (id) => call("fitline.model", [literal(id)]);

export function literal(value) {
  if (Array.isArray(value)) return `[${value.map(literal).join(", ")}]`;
  if (value === null) return "None";
  if (typeof value === "boolean") return value ? "True" : "False";
  if (typeof value !== "object") return JSON.stringify(value);
  return `{${Object.entries(value)
    .map((entry) => entry.map(literal).join(": "))
    .join(", ")}}`;
}

function inProgram(expression) {
  const key = hasKey() ? ['api_key=os.environ["FITLINE_KEY"]'] : [];
  const imports = [hasKey() && "import os", expression.includes("pd.DataFrame(") && "import pandas as pd"];
  const client = call("fitline = Fitline", [literal(addressOf({ path: "/" }).slice(0, -1)), ...key]);
  return [...imports.filter(Boolean), "from fitline_client import Fitline", "", client, expression].join("\n");
}

function asCurl(request) {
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
  return parts.join(" \\\n  ");
}

const quoted = (word) => `'${word.replaceAll("'", "'\\''")}'`;

// Editing a formula by clicks. What was typed into it, such as log(x), stays as it is.

const RESERVED = /^(TRUE|FALSE|NA|NULL|NaN|Inf|if|else|for|in|while|repeat|function)$/;
const TOKEN = /`(?:\\.|[^`\\])*`|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|./gs;

/** A column's name, in backticks if it needs them. */
export function spell(name) {
  return /^\p{L}[\p{L}\p{M}\d._]*$/u.test(name) && !RESERVED.test(name)
    ? name
    : `\`${name.replace(/[`\\]/g, "\\$&")}\``;
}

export function takeApart(formula) {
  const [response, side = ""] = splitAt("~", formula);
  const [sum, ...absorbed] = splitAt("|", side);
  return { response, terms: splitAt("+", sum).filter(Boolean), absorbed };
}

export function putTogether({ response, terms, absorbed }) {
  return [`${response} ~ ${terms.join(" + ")}`, ...absorbed].join(" | ");
}

/** Only outside brackets and quotes. */
function splitAt(sign, text) {
  const parts = [""];
  let depth = 0;
  for (const [token] of text.matchAll(TOKEN)) {
    if (token === "(") depth += 1;
    if (token === ")") depth -= 1;
    if (token === sign && depth === 0) parts.push("");
    else parts[parts.length - 1] += token;
  }
  return parts.map((part) => part.trim());
}

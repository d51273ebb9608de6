// Editing a formula by clicks. What was typed into it, such as log(x), stays as it is.

/**
 * @typedef {object} Parts
 * @property {string} response
 * @property {string[]} terms
 * @property {string[]} absorbed The terms after a bar.
 * @property {string[]} endogenous The terms that the instruments stand in for.
 * @property {string[]} instruments
 */

const RESERVED = /^(TRUE|FALSE|NA|NULL|NaN|Inf|if|else|for|in|while|repeat|function)$/;
const TOKEN = /`(?:\\.|[^`\\])*`|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|./gs;

/** @type {(name: string) => string} Puts a column's name in backticks if it needs them. */
export function spell(name) {
  const isPlain = /^\p{L}[\p{L}\p{M}\d._]*$/u.test(name) && !RESERVED.test(name);
  return isPlain ? name : `\`${name.replace(/[`\\]/g, "\\$&")}\``;
}

/** @type {(spelled: string) => string} */
export const unspell = (spelled) => (spelled.startsWith("`") ? spelled.slice(1, -1).replace(/\\(.)/gs, "$1") : spelled);

/** @type {(formula: string) => Parts} */
export function takeApart(formula) {
  const [response, side = "", instruments] = splitAt("~", formula);
  const [terms, ...afterBars] = splitAt("|", side);
  const endogenous = instruments === undefined ? "" : afterBars.pop();
  /** @param {string} sum */
  const listed = (sum = "") => splitAt("+", sum).filter(Boolean);
  return {
    response,
    terms: listed(terms),
    absorbed: afterBars.flatMap(listed),
    endogenous: listed(endogenous),
    instruments: listed(instruments),
  };
}

/** @type {(parts: Parts) => string} */
export function putTogether({ response, terms, absorbed, endogenous, instruments }) {
  /** @param {string[]} listed */
  const sum = (listed) => [...new Set(listed)].join(" + ");
  const afterBars = [sum(absorbed), endogenous.length && `${sum(endogenous)} ~ ${sum(instruments)}`].filter(Boolean);
  return [`${response} ~ ${sum(terms) || (afterBars.length ? "1" : "")}`, ...afterBars].join(" | ");
}

/** @type {(response: string) => string[]} A time to an event has two columns, and any other response has one. */
export const columnsOf = (response) => splitAt(",", response.replace(/^Surv\((.*)\)$/s, "$1"));

/** @type {(term: string) => boolean} */
export const isRandom = (term) => term.startsWith("(") && splitAt("|", term.slice(1, -1)).length > 1;

/** @type {(sign: string, text: string) => string[]} Splits only outside brackets and quotes. */
export function splitAt(sign, text) {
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

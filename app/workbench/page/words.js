// What the workbench calls each field of a request, and each value of one. Controls and messages both use these.

/** @type {Record<string, string>} */
export const LABELS = {
  name: "Name",
  formula: "Formula",
  family: "Kind of model",
  method: "Method",
  link: "Link",
  std_errors: "Standard errors",
  by: "A model for each",
  subset: "Only rows where",
  weights: "Weights",
  frequency: "Row counts",
  sampling_weights: "Sampling weights",
  strata: "Survey strata",
  cluster: "Clusters",
  time: "Time order",
  lags: "Lags",
  event: "Event",
  tau: "Quantile",
  alpha: "Share of lasso",
  lambda: "Penalty",
  start: "Starting values",
  scheme: "Way of folding",
  folds: "Folds",
  fold_by: "A fold for each",
  seed: "Seed",
  types: "Type",
  decimal: "Decimal mark",
  date_order: "Dates",
  na_values: "Missing marks",
  delimiter: "Delimiter",
  header_row: "Line of the names",
  encoding: "Encoding",
  sheet: "Sheet",
  skip_rows: "Rows to skip",
  totals: "Totals",
  uri: "Address",
};

/** @type {Record<string, Record<string, string>>} */
export const CHOICES = {
  family: {
    gaussian: "Linear",
    binomial: "Logistic: yes/no",
    quasibinomial: "Quasi-binomial",
    poisson: "Poisson: counts",
    quasipoisson: "Quasi-Poisson",
    ordinal: "Ordinal: ratings",
    multinomial: "Multinomial: choices",
    cox: "Cox: time to an event",
  },
  method: { huber: "Robust: Huber", bisquare: "Robust: bisquare", reml: "REML", nonlinear: "Nonlinear curve" },
  std_errors: { hc0: "HC0", hc1: "HC1", hc2: "HC2", hc3: "HC3", newey_west: "Newey-West", design: "Survey design" },
  decimal: { ".": "point", ",": "comma" },
  date_order: { dmy: "day first", mdy: "month first" },
  delimiter: { ",": "comma", ";": "semicolon", "\t": "tab", "|": "bar", " ": "blanks" },
  totals: { skip: "Leave out", keep: "Keep as data" },
};

/** @param {string} name */
export const inWords = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
/** @type {(name: string, value: string) => string} */
export const labelOf = (name, value) => CHOICES[name]?.[value] ?? inWords(value);

const FIELDS = Object.keys(LABELS).join("|");
const CODE = /(`+) ?(.+?) ?(?<!`)\1(?!`)/;
const FIELD_WITH_VALUE = new RegExp(`^(${FIELDS})(?:: (.+))?$`);
// Outside code, only the first word of a message, or one with an underscore, is surely a field's name.
const BARE_FIELD = new RegExp(`^(?:${FIELDS})(?=: )|(?<![\\w'])(?=[a-z]+_)(?:${FIELDS})(?![\\w'])`, "g");
// What only a program could act on: an endpoint, a field of the answer, or a field that has no control.
const FOR_PROGRAMS = [
  /([;,]? see|(?<=this model) with) (GET|POST) \/[\w/{}]+| \(see `\w+`\)/g,
  /(?<=[.?] )[^.]*\b(GET|POST|PUT|DELETE) \/[^.]*\./g,
  new RegExp(`(?<=[.?] )[^.]*\`(?!(?:${FIELDS}):)\\w+: [^\`]*\`[^.]*\\.`, "g"),
];

/**
 * Rewrites a message of the service's in the words of the controls, and splits it into text and code.
 * @param {string} message
 * @returns {{ text: string, isCode: boolean }[]}
 */
export function translate(message) {
  // Splitting gives words, a fence, the code inside it, words again, and so on.
  const forPeople = FOR_PROGRAMS.reduce((text, pattern) => text.replace(pattern, ""), message);
  const parts = forPeople.split(CODE).filter((_, at) => at % 3 !== 1);
  return parts.map((text, at) => {
    if (at % 2) return asControl(text) ?? { text, isCode: true };
    const words = text.replace(BARE_FIELD, (name) => `“${LABELS[name]}”`);
    const leadsToControl = FIELD_WITH_VALUE.test(parts[at + 1] ?? "");
    return { text: leadsToControl ? words.replace(/\b([Ss]e)nd $/, "$1t ") : words, isCode: false };
  });
}

/** @param {string} code */
function asControl(code) {
  const [, name, value] = FIELD_WITH_VALUE.exec(code) ?? [];
  if (!name) return null;
  const plain = value?.replace(/^"(.*)"$/, "$1");
  const setting = plain && (CHOICES[name]?.[plain] ?? plain.replace(/[[\]{}"]/g, ""));
  return { text: `“${LABELS[name]}${setting ? `: ${setting}` : ""}”`, isCode: false };
}

// What the form may offer, given what has been chosen so far. All of it comes from the service's list of kinds.

import { isRandom } from "./formula.js";

/** @import { KindDescription } from "schema" */
/** @import { Parts } from "./formula.js" */
/** @typedef {{ family: string, link?: string, method?: string, parts: Parts }} Choice */

/** @type {(kinds: KindDescription[], choice: Choice) => { offers: Record<string, string[]>, kind?: KindDescription }} */
export function whatSuits(kinds, { family, link, method, parts }) {
  const forFormula = kinds.filter(
    (own) =>
      own.fixed_effects === parts.absorbed.length > 0 &&
      own.random_effects === parts.terms.some(isRandom) &&
      own.instruments === parts.endogenous.length > 0,
  );
  const [usualLink] = kinds.flatMap((own) => own.families[family] ?? []);
  const forLink = forFormula.filter((own) => own.families[family]?.some((name) => name === (link || usualLink)));
  const kind = method ? forLink.find((own) => own.methods.some((name) => name === method)) : forLink[0];
  const forMethod = forFormula.filter((own) => !method || own.methods.some((name) => name === method));
  const offers = {
    family: forFormula.flatMap((own) => Object.keys(own.families)),
    link: forMethod.flatMap((own) => own.families[family] ?? []),
    method: forLink.flatMap((own) => own.methods),
    std_errors: kind?.std_errors ?? [],
  };
  return { offers, kind };
}

// Places on the page that an answer fills.

import { currentSignal, isOutage, send } from "../service/api.js";
import { call, showCall } from "../service/calls.js";
import { fill, h, note } from "./dom.js";
import { action, refusal } from "./messages.js";

/** @import { Fields, Request } from "../service/api.js" */
/** @import { Content } from "./dom.js" */
/** @import { Follow } from "./messages.js" */
/** @typedef {() => Promise<Content>} Work */

const WIDEST_PICTURE = 800;

/**
 * Makes an element whose `show(work)` fills it with what `work` gives, or with its refusal. Only the latest counts.
 * @param {Work | null} [first]
 */
export function slot(first) {
  const element = h("div", { "aria-live": "polite" });
  let turn = 0;
  /** @type {(work: Work, follow?: Follow) => Promise<void>} */
  async function show(work, follow) {
    const own = ++turn;
    fill(element, note("Working…"));
    const again = action("Try again", () => show(work, follow));
    const content = await work().catch((error) => [refusal(error, follow), isOutage(error) && again]);
    if (own === turn) fill(element, content);
  }
  function clear() {
    turn += 1;
    fill(element);
  }
  if (first) show(first);
  return Object.assign(element, { show, clear });
}

/**
 * Makes a slot whose work waits for a click if it `isSlow`.
 * @param {boolean} isSlow
 * @param {string} label
 * @param {Work} work
 */
export function slotUnless(isSlow, label, work) {
  const element = slot(isSlow ? null : work);
  if (isSlow) element.append(action(label, () => element.show(work)));
  return element;
}

/**
 * Fetches a picture that is drawn for the width of the page. An image's address alone could not carry the key.
 * @param {Request} request
 * @param {string} description
 * @param {[name: string, positional: string[], keywords: Fields]} python
 */
export async function picture(request, description, python) {
  const width = Math.max(300, Math.min(document.querySelector("main")?.clientWidth ?? 0, WIDEST_PICTURE));
  const response = await send({ ...request, query: { ...request.query, format: "svg", width } });
  const source = URL.createObjectURL(await response.blob());
  currentSignal().addEventListener("abort", () => URL.revokeObjectURL(source));
  const calls = showCall(request, `${call(...python)}.save("picture.png")`, "picture.png");
  return [h("img", { src: source, alt: description }), calls];
}

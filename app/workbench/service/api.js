// Calling the service.

/** @import { ProblemDetails } from "schema" */
/** @typedef {Record<string, any>} Fields The fields of a request's body or query. */
/**
 * @typedef {object} Request
 * @property {string} path
 * @property {string} [method] By default POST if there is a body or a file, and otherwise GET.
 * @property {Fields} [query]
 * @property {Fields} [body]
 * @property {File} [file]
 * @property {Record<string, string>} [headers]
 * @property {boolean} [outlivesPage] The request goes on when the user leaves the page.
 */

const KEY = "fitline-key";
const GATEWAY_FAILURES = [502, 503, 504];
/** @type {Promise<void> | null} */
let asking = null;
let reads = new AbortController();
/** @type {Map<string, string>} The Idempotency-Key of each request that was sent and never answered. */
const unanswered = new Map();

export class Problem extends Error {
  /** @param {Partial<ProblemDetails>} details */
  constructor(details) {
    super(details.detail);
    this.details = details;
  }
}

/** @type {(error: unknown) => Partial<ProblemDetails>} */
export const detailsOf = (error) => (error instanceof Problem ? error.details : {});
/** @type {(error: unknown) => boolean} */
export const wasAbandoned = (error) => error instanceof DOMException && error.name === "AbortError";
/** @type {(error: unknown) => boolean} The service did not answer, so the same request may yet succeed. */
export const isOutage = (error) =>
  error instanceof Problem && [0, ...GATEWAY_FAILURES].includes(error.details.status ?? -1);

export const hasKey = () => sessionStorage.getItem(KEY) !== null;
export const forgetKey = () => sessionStorage.removeItem(KEY);
export const currentSignal = () => reads.signal;
/** @param {Request} request */
export const methodOf = (request) => request.method ?? (request.body || request.file ? "POST" : "GET");
/** @type {(fields: Fields) => Fields} */
export const withoutNulls = (fields) => Object.fromEntries(Object.entries(fields).filter(([, own]) => own != null));

/** Stops what the page that is being left has asked for. The service then stops its work too. */
export function abandonRequests() {
  reads.abort();
  reads = new AbortController();
}

/**
 * The address is relative to the page's own, so that a path prefix is kept.
 * @param {Request} request
 */
export function addressOf({ path, query = {} }) {
  const address = new URL(`.${path}`, document.baseURI);
  for (const [name, value] of Object.entries(withoutNulls(query))) address.searchParams.set(name, value);
  return address.href;
}

/**
 * In a form, a list is a repeated field and an object is JSON text.
 * @param {Fields} body
 * @returns {string[][]} Each field's name and value.
 */
export function formFields(body = {}) {
  /** @param {unknown} value */
  const spell = (value) => (typeof value === "object" ? JSON.stringify(value) : String(value));
  return Object.entries(body).flatMap(([name, value]) => [value].flat().map((item) => [name, spell(item)]));
}

/**
 * Throws a `Problem` at a refusal, and asks for a key if one is needed.
 * @param {Request} request
 */
export async function send(request) {
  const signal = request.outlivesPage ? null : reads.signal;
  for (;;) {
    const key = sessionStorage.getItem(KEY);
    const response = await fetch(addressOf(request), { signal, ...optionsOf(request, key) }).catch(failToReach);
    if (response.ok) return response;
    const { status } = response;
    if (status !== 401) throw new Problem(await response.json().catch(() => ({ status, detail: `Error ${status}.` })));
    if (key === sessionStorage.getItem(KEY)) await (asking ??= askForKey(key !== null));
  }
}

/** @type {(request: Request) => Promise<any>} */
export const json = async (request) => (await send(request)).json().catch(failToReach);

/**
 * Sends a request that stores something. If its answer is lost, sending it again does not store it twice.
 * @param {Request} request
 */
export async function store(request) {
  const asked = JSON.stringify([request, request.file?.name, request.file?.lastModified]);
  const key = unanswered.get(asked) ?? crypto.getRandomValues(new Uint32Array(4)).join("-");
  unanswered.set(asked, key);
  const answer = await json({ ...request, headers: { ...request.headers, "Idempotency-Key": key } });
  unanswered.delete(asked);
  return answer;
}

/**
 * Saves the answer as a file, and gives the response.
 * @param {Request} request
 * @param {string} fileName
 */
export async function download(request, fileName) {
  const response = await send(request);
  const link = document.createElement("a");
  Object.assign(link, { href: URL.createObjectURL(await response.blob()), download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  return response;
}

/** Whether the key is one for predictions, which may read a model and predict from it, and nothing else. */
export async function mayOnlyPredict() {
  const refusal = await send({ path: "/jobs", query: { limit: 1 } }).catch((error) => error);
  if (refusal instanceof Error && detailsOf(refusal).status !== 403) throw refusal;
  return refusal instanceof Error;
}

/** @type {(error: unknown) => never} */
function failToReach(error) {
  throw wasAbandoned(error) ? error : new Problem({ status: 0, detail: "The service cannot be reached. Try again." });
}

/** @type {(request: Request, key: string | null) => RequestInit} */
function optionsOf(request, key) {
  const options = { method: methodOf(request), headers: new Headers(request.headers) };
  if (key) options.headers.set("Authorization", `Bearer ${key}`);
  if (request.file) {
    const body = new FormData();
    for (const [name, value] of formFields(request.body)) body.append(name, value);
    body.append("file", request.file);
    return { ...options, body };
  }
  if (request.body) options.headers.set("Content-Type", "application/json");
  return { ...options, body: request.body && JSON.stringify(request.body) };
}

/** @param {boolean} wasRefused */
async function askForKey(wasRefused) {
  const dialog = /** @type {HTMLDialogElement} */ (document.getElementById("key"));
  const [input] = dialog.getElementsByTagName("input");
  dialog.querySelector(".problem")?.toggleAttribute("hidden", !wasRefused);
  dialog.showModal();
  await new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
  const key = input.validity.valid ? input.value.trim() : "";
  if (key) sessionStorage.setItem(KEY, key);
  document.getElementById("forget-key")?.toggleAttribute("hidden", !hasKey());
  [input.value, asking] = ["", null];
  if (!key) throw new Problem({ detail: "This service needs an API key. Reload the page to enter one." });
}

// Calling the service. A request is { method, path, query, body, file, headers }, and only `path` is needed.

const KEY = "fitline-key";
let asking = null;
let reads = new AbortController();

export class Problem extends Error {
  constructor(details) {
    super(details.detail);
    Object.assign(this, details);
  }
}

export const hasKey = () => sessionStorage.getItem(KEY) !== null;
export const forgetKey = () => sessionStorage.removeItem(KEY);
export const methodOf = (request) => request.method ?? (request.body || request.file ? "POST" : "GET");

/** Stops what the page that is being left has asked for. The service then stops its work too. */
export function abandonRequests() {
  reads.abort();
  reads = new AbortController();
}

export const currentSignal = () => reads.signal;

/** Beside the page's own, so that a path prefix is kept. */
export function addressOf({ path, query = {} }) {
  const address = new URL(`.${path}`, document.baseURI);
  for (const [name, value] of Object.entries(query)) if (value != null) address.searchParams.set(name, value);
  return address.href;
}

/** As a form has them: a list is a repeated field, and an object is JSON text. */
export function formFields(body = {}) {
  const spell = (value) => (typeof value === "object" ? JSON.stringify(value) : String(value));
  return Object.entries(body).flatMap(([name, value]) => [value].flat().map((item) => [name, spell(item)]));
}

/** The response. Throws a `Problem` at a refusal, and asks for a key if one is needed. */
export async function send(request) {
  const { signal } = reads;
  for (;;) {
    const key = sessionStorage.getItem(KEY);
    const response = await fetch(addressOf(request), { signal, ...optionsOf(request, key) }).catch((error) => {
      throw signal.aborted ? error : new Problem({ detail: "The service cannot be reached. Try again." });
    });
    if (response.ok) return response;
    if (response.status !== 401) {
      throw new Problem(await response.json().catch(() => ({ detail: `The answer was ${response.status}.` })));
    }
    if (key === sessionStorage.getItem(KEY)) await (asking ??= askForKey(key !== null));
  }
}

export const json = async (request) => (await send(request)).json();

/** Saves the answer as a file, and gives the response. */
export async function download(request, fileName) {
  const response = await send(request);
  const link = document.createElement("a");
  Object.assign(link, { href: URL.createObjectURL(await response.blob()), download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  return response;
}

function optionsOf(request, key) {
  const headers = { ...request.headers, ...(key && { Authorization: `Bearer ${key}` }) };
  let body;
  if (request.file) {
    body = new FormData();
    for (const [name, value] of [...formFields(request.body), ["file", request.file]]) body.append(name, value);
  } else if (request.body) {
    [body, headers["Content-Type"]] = [JSON.stringify(request.body), "application/json"];
  }
  return { method: methodOf(request), headers, body };
}

async function askForKey(wasRefused) {
  const dialog = document.getElementById("key");
  const input = dialog.querySelector("input");
  dialog.querySelector(".problem").hidden = !wasRefused;
  dialog.showModal();
  await new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
  const key = input.validity.valid ? input.value.trim() : "";
  if (key) sessionStorage.setItem(KEY, key);
  document.getElementById("forget-key").hidden = !hasKey();
  [input.value, asking] = ["", null];
  if (!key) throw new Problem({ detail: "This service needs an API key. Reload the page to enter one." });
}

// Places on the page that an answer fills.

import { currentSignal, json, Problem, send } from "./api.js";
import { showCall } from "./calls.js";
import { fill, h, note } from "./dom.js";
import { action, refusal } from "./messages.js";

const WIDEST_PICTURE = 800;

/** An element whose `show(work)` fills it with what `work` gives, or with its refusal. Only the latest counts. */
export function slot(work) {
  const element = h("div", { "aria-live": "polite" });
  let latest;
  element.show = async (next) => {
    latest = next;
    fill(element, note("Working…"));
    const content = await next().catch(refusal);
    if (latest === next) fill(element, content);
  };
  if (work) element.show(work);
  return element;
}

/** The same, but work that `isSlow` waits for a click. */
export function slotUnless(isSlow, label, work) {
  const element = slot(isSlow ? null : work);
  return isSlow
    ? fill(
        element,
        action(label, () => element.show(work)),
      )
    : element;
}

/** It is drawn for the width of the page. An address alone could not carry the key. */
export async function picture(request, description, python) {
  const width = Math.max(300, Math.min(document.querySelector("main").clientWidth, WIDEST_PICTURE));
  const response = await send({ ...request, query: { ...request.query, format: "svg", width } });
  const source = URL.createObjectURL(await response.blob());
  currentSignal().addEventListener("abort", () => URL.revokeObjectURL(source));
  return [h("img", { src: source, alt: description }), showCall(request, python)];
}

export const startJob = (request) => json({ ...request, headers: { Prefer: "respond-async" } });

/** The job's result. Until then its progress shows in `place`. */
export async function awaitJob(id, place) {
  const [bar, words, signal] = [h("progress", { "aria-label": "Progress" }), h("span"), currentSignal()];
  let last = null; // A job that ends just before it is cancelled is erased, so only the answer tells of it.
  const cancel = action("Cancel", () => (last ??= json({ method: "DELETE", path: `/jobs/${id}` })));
  const shown = h("p", {}, bar, words, " ", cancel);
  place.append(shown);
  try {
    for (let pause = 100; ; pause = Math.min(2 * pause, 1000)) {
      const job = await (last ?? json({ path: `/jobs/${id}` }));
      if (job.status === "succeeded") return job.result;
      if (job.status === "failed") throw new Problem(job.error);
      if (job.status === "cancelled") throw new Problem({ detail: "It was cancelled, and nothing was stored." });
      bar.value = job.progress;
      words.textContent = job.status === "queued" ? "Waiting its turn" : `${Math.round(100 * job.progress)}%`;
      await new Promise((resolve) => setTimeout(resolve, pause));
      signal.throwIfAborted();
    }
  } finally {
    shown.remove();
  }
}

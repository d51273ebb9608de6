// Following a job: on the page that started it, and in the background once the user has left that page.

import { h } from "../page/dom.js";
import { action, announce, refusal } from "../page/messages.js";
import { linkTo } from "../page/place.js";
import { currentSignal, isOutage, json, Problem, store } from "./api.js";

/** @import { Job } from "schema" */
/** @import { Request } from "./api.js" */

const STARTED = "fitline-job-"; // Session storage has such a key for each job whose end the user has not yet seen.
const WATCH_MILLISECONDS = 2000;
/** @type {Set<string>} The jobs whose progress is on the page. */
const shownJobs = new Set();

/** @type {(request: Request) => Promise<string>} Gives the job's id. */
export async function startJob(request) {
  const { id } = await store({ ...request, headers: { Prefer: "respond-async" }, outlivesPage: true });
  sessionStorage.setItem(STARTED + id, "");
  return id;
}

/**
 * Shows the job's progress in `place`, and gives its result. An outage only delays it.
 * @param {string} id
 * @param {Element} place
 * @returns {Promise<any>}
 */
export async function awaitJob(id, place) {
  const [bar, words, signal] = [h("progress", { "aria-label": "Progress" }), h("span"), currentSignal()];
  /** @type {Job | null} A job that ends just before it is cancelled is erased, so only the answer tells of it. */
  let cancelled = null;
  const cancel = action("Cancel", async () => (cancelled ??= await json({ method: "DELETE", path: `/jobs/${id}` })));
  const shown = place.appendChild(h("p", {}, bar, words, " ", cancel));
  shownJobs.add(id);
  try {
    for (let pause = 100; ; pause = Math.min(2 * pause, 1000)) {
      const job = cancelled ?? (await poll({ path: `/jobs/${id}` }));
      if (job && hasEnded(job)) return resultOf(job);
      bar.value = job?.progress ?? bar.value;
      words.textContent = job
        ? progressOf(job)
        : "The service cannot be reached. The job goes on, and this page waits.";
      await new Promise((resolve) => setTimeout(resolve, pause));
      signal.throwIfAborted();
    }
  } finally {
    shownJobs.delete(id);
    shown.remove();
  }
}

/** Tells the user of each job of this tab that ends while its page is not shown. */
export async function watchJobs() {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, WATCH_MILLISECONDS));
    for (const key of Object.keys(sessionStorage).filter((own) => own.startsWith(STARTED))) {
      const id = key.slice(STARTED.length);
      if (shownJobs.has(id)) continue;
      const job = await poll({ path: `/jobs/${id}`, outlivesPage: true }).catch(() => sessionStorage.removeItem(key));
      if (job && hasEnded(job) && !shownJobs.has(id)) announce(outcomeOf(job));
    }
  }
}

/** @param {Job} job */
function outcomeOf(job) {
  try {
    const { id } = resultOf(job);
    return ["A job has finished: ", id ? h("a", { href: linkTo("model", id) }, job.description) : job.description];
  } catch (error) {
    return [`A job has failed: ${job.description}`, refusal(error)];
  }
}

/** @type {(job: Job) => any} */
function resultOf(job) {
  sessionStorage.removeItem(STARTED + job.id);
  if (job.status === "succeeded") return job.result;
  throw new Problem(job.error ?? { detail: "The job was cancelled, and nothing was stored." });
}

/** @type {(request: Request) => Promise<Job | null>} Gives null during an outage. */
const poll = (request) => json(request).catch((error) => (isOutage(error) ? null : Promise.reject(error)));
/** @param {{ status: string }} job */
export const hasEnded = (job) => !["queued", "running"].includes(job.status);
/** @param {Job} job */
const progressOf = (job) => (job.status === "queued" ? "Waiting its turn" : `${Math.round(100 * job.progress)}%`);

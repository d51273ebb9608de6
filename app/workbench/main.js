// Shows the view that the address names.

import { fill, h } from "./page/dom.js";
import { action, refusal } from "./page/messages.js";
import { here, restoreScrolling, trackScrolling } from "./page/place.js";
import { abandonRequests, currentSignal, forgetKey, hasKey, isOutage } from "./service/api.js";
import { watchJobs } from "./service/jobs.js";
import { compareView } from "./views/compare.js";
import { homeView } from "./views/home.js";
import { modelView } from "./views/model/view.js";
import { tableView } from "./views/table/view.js";

/** @type {Map<string, (id: string) => Promise<import("./page/dom.js").Content>>} */
const VIEWS = new Map(Object.entries({ data: tableView, model: modelView, compare: compareView }));

async function render() {
  abandonRequests();
  const [{ view, id }, signal, top] = [here(), currentSignal(), history.state?.top ?? 0];
  const [main] = document.getElementsByTagName("main");
  const build = (/^[\w,-][\w.,-]*$/.test(id) && VIEWS.get(view)) || homeView;
  const content = await build(id).catch(failure);
  if (signal.aborted) return;
  const focused = document.activeElement?.ariaLabel;
  const [heading] = fill(main, content).getElementsByTagName("h1");
  document.title = `${heading.innerText.slice(0, 80)} · Fitline`;
  heading.tabIndex = -1;
  // A table that is read again is a new page, on which the user should stay at the same control.
  const same = [...main.querySelectorAll("select")].find((control) => focused && control.ariaLabel === focused);
  (same ?? heading).focus({ preventScroll: true });
  restoreScrolling(top);
}

/** @param {unknown} error */
function failure(error) {
  return [h("h1", {}, "This page cannot be shown"), refusal(error), isOutage(error) && action("Try again", render)];
}

const forget = document.getElementById("forget-key");
forget?.toggleAttribute("hidden", !hasKey());
forget?.addEventListener("click", () => {
  forgetKey();
  location.reload();
});
addEventListener("hashchange", render);
trackScrolling();
render();
watchJobs();

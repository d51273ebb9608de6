// Shows the view that the address names.

import { abandonRequests, forgetKey, hasKey } from "./api.js";
import { fill, h } from "./dom.js";
import { refusal } from "./messages.js";
import { here } from "./place.js";
import { compareView } from "./views/compare.js";
import { dataView } from "./views/data.js";
import { homeView } from "./views/home.js";
import { modelView } from "./views/model.js";

const VIEWS = new Map([
  ["data", dataView],
  ["model", modelView],
  ["compare", compareView],
]);

async function render() {
  abandonRequests();
  const { view, id, state } = here();
  const main = document.querySelector("main");
  const focused = document.activeElement.ariaLabel;
  try {
    const isKnown = VIEWS.has(view) && /^[\w,-][\w.,-]*$/.test(id ?? "");
    fill(main, await (isKnown ? VIEWS.get(view) : homeView)(id, state));
  } catch (error) {
    if (error.name === "AbortError") return;
    fill(main, h("h1", {}, "This cannot be shown"), refusal(error));
  }
  const heading = main.querySelector("h1");
  document.title = `${heading.textContent.slice(0, 80)} · Fitline`;
  heading.tabIndex = -1;
  // A table that is read again is a new page, on which the user should stay at the same control.
  const same = [...main.querySelectorAll("select")].find((control) => focused && control.ariaLabel === focused);
  (same ?? heading).focus();
}

const forget = document.getElementById("forget-key");
forget.hidden = !hasKey();
forget.addEventListener("click", () => {
  forgetKey();
  location.reload();
});
addEventListener("hashchange", render);
render();

// Where the user is. It is all in the address after the #, so that Reload and Back keep it, and no server sees it.

/** @typedef {Record<string, string | undefined>} State The choices that the user has made on a page. */
/** @typedef {Record<string, string | null | undefined>} Changes */

const SCROLL_PAUSE_MILLISECONDS = 100;
let growth = new ResizeObserver(() => {});

/** @returns {{ view: string, id: string, state: State }} */
export function here() {
  const [path, query] = location.hash.slice(2).split("?");
  const [view, id = ""] = path.split("/");
  return { view, id, state: Object.fromEntries(new URLSearchParams(query)) };
}

/** @type {(view: string, id: string, state?: Changes) => string} */
export function linkTo(view, id, state = {}) {
  const query = new URLSearchParams(Object.entries(state).flatMap(([name, value]) => (value ? [[name, value]] : [])));
  return `#/${view}/${id}${query.size ? `?${query}` : ""}`;
}

/** @type {(view: string, id: string, state?: Changes) => void} */
export function go(view, id, state) {
  location.hash = linkTo(view, id, state);
}

/**
 * Notes a choice on this page, without a step in the history.
 * @param {Changes} changes
 */
export function remember(changes) {
  const { view, id, state } = here();
  history.replaceState(history.state, "", linkTo(view, id, { ...state, ...changes }));
}

/**
 * Shows another table or model in this one's place, with the same choices and the same scroll position.
 * @param {string} id
 */
export function replaceWith(id) {
  history.replaceState({ top: scrollY }, "", linkTo(here().view, id, here().state));
  dispatchEvent(new HashChangeEvent("hashchange"));
}

/** Keeps the scroll position in each step of the history. The browser's own way fails on a page that is built late. */
export function trackScrolling() {
  history.scrollRestoration = "manual";
  let timer = 0;
  const save = () => history.replaceState({ top: scrollY }, "");
  addEventListener("scroll", () => {
    clearTimeout(timer);
    timer = setTimeout(save, SCROLL_PAUSE_MILLISECONDS);
  });
  addEventListener("hashchange", () => clearTimeout(timer));
  for (const type of ["wheel", "touchstart", "keydown", "pointerdown"]) {
    addEventListener(type, () => {
      growth.disconnect();
      if (type === "pointerdown") save(); // A click may leave the page before the timer has run.
    });
  }
}

/**
 * Scrolls to `top`, and again as answers lengthen the page, until the user moves.
 * @param {number} top
 */
export function restoreScrolling(top) {
  growth.disconnect();
  scrollTo({ top });
  growth = new ResizeObserver(() => scrollTo({ top }));
  if (top) growth.observe(document.body);
}

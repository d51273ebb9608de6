// Where the user is. It is all in the address after the #, so that Reload and Back keep it, and no server sees it.

export function here() {
  const [path, query] = location.hash.slice(2).split("?");
  const [view, id] = path.split("/");
  return { view, id, state: Object.fromEntries(new URLSearchParams(query)) };
}

export function linkTo(view, id, state = {}) {
  const query = new URLSearchParams(Object.entries(state).filter(([, value]) => value != null && value !== ""));
  return `#/${view}/${id}${query.size ? `?${query}` : ""}`;
}

export function go(view, id, state) {
  location.hash = linkTo(view, id, state);
}

/** Notes a choice on this page, without a step in the history. */
export function remember(changes) {
  const { view, id, state } = here();
  history.replaceState(null, "", linkTo(view, id, { ...state, ...changes }));
}

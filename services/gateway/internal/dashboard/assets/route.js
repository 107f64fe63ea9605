// All that a page shows is named by its address: #/queue?owner=alice&at=TIME.

export function route() {
  const [, path, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/);
  const [view, id] = path.split("/");
  return { path, view: view || "pool", id, params: Object.fromEntries(new URLSearchParams(query)) };
}

export function query(params) {
  const text = new URLSearchParams(Object.entries(params).filter(([, value]) => value || value === 0)).toString();
  return text && `?${text}`;
}

// linkTo stays at the same point in time.
export function linkTo(path, params = {}) {
  const { at, window } = route().params;
  return `#/${path}${query({ ...params, at, window })}`;
}

// change sets parameters of this page. With replace it leaves no step for the Back button.
export function change(params, { replace = false } = {}) {
  const now = route();
  location[replace ? "replace" : "assign"](`#/${now.path}${query({ ...now.params, ...params })}`);
}

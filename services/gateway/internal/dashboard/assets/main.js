// Signs in, and shows the view that the address names.
//
// A view is a function that returns {root, update(frame), close()}. A frame is
// one point in time: its get asks the API about that point.
import { firstEvent, get, Problem } from "./api.js";
import { chartsView } from "./charts.js";
import { clusterView } from "./cluster.js";
import { clustersView } from "./clusters.js";
import { byId } from "./dom.js";
import { showFigures } from "./figures.js";
import { jobView } from "./job.js";
import { listenForKeys } from "./keys.js";
import { follow } from "./live.js";
import { showFilters } from "./parts.js";
import { poolView } from "./pool.js";
import { queueView } from "./queue.js";
import { linkTo, route } from "./route.js";
import { signIn, signOut, takeLink } from "./session.js";
import { showTime, windowSeconds } from "./slider.js";
import { timelineView } from "./timeline.js";
import { hideTooltip } from "./tooltip.js";
import { usageView } from "./usage.js";

const views = new Map(Object.entries({
  pool: poolView, queue: queueView, timeline: timelineView, charts: chartsView, clusters: clustersView, usage: usageView, job: jobView, cluster: clusterView,
}));
const main = byId("view");

let me, began, shown, updates;

async function update(view, params, signal) {
  const { at } = params;
  const ask = (path, more) => get(path, { ...more, at }, signal);
  began ??= Date.parse((await firstEvent({}, signal))?.time ?? new Date());
  const summary = await ask("dashboard/summary");
  const now = Date.parse(summary.now);
  showTime(now, began, Boolean(at));
  showFigures(summary);
  const window = `${Math.ceil(Math.max(10, Math.min(windowSeconds(), (now - began) / 1000)))}s`;
  await view.update({ get: ask, params, now, seq: summary.seq, window, past: Boolean(at), signal });
  signal.throwIfAborted();
  showStatus();
  return at ? undefined : summary.seq;
}

function showStatus(error) {
  if (error?.status === 401) location.reload();
  const lost = error && !(error instanceof Problem);
  Object.assign(byId("notice"), { hidden: !error, textContent: lost ? `Cannot reach the pool (${error.message}). Trying again.` : error?.message });
  byId("app").classList.toggle("stale", Boolean(error));
  byId("live").textContent = route().params.at ? "Back to now" : lost ? "Offline" : "Live";
  main.ariaBusy = "false";
}

function show() {
  const { path, view, id, params } = route();
  if (!views.has(view)) return location.replace(linkTo("pool"));
  if (shown?.path !== path) {
    shown?.close?.();
    shown = { path, ...views.get(view)({ id, me, refresh: show }) };
    main.replaceChildren(shown.root);
    document.title = `${view[0].toUpperCase()}${view.slice(1)} ${id ?? ""} · Roost`;
  }
  for (const link of document.querySelectorAll("nav a")) {
    link.href = linkTo(link.dataset.view);
    link.ariaCurrent = link.dataset.view === view ? "page" : null;
  }
  byId("app").classList.toggle("past", Boolean(params.at));
  main.ariaBusy = "true";
  hideTooltip();
  showFilters(main, params);
  updates?.abort();
  const { signal } = (updates = new AbortController());
  follow(() => update(shown, params, signal), showStatus, signal);
}

takeLink();
addEventListener("hashchange", () => (takeLink() ? location.reload() : me && show()));
me = await signIn();
byId("who").textContent = `${me.name} · ${me.role}`;
byId("sign-out").onclick = signOut;
byId("app").hidden = false;
listenForKeys();
show();

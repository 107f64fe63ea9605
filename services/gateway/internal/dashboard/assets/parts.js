// The small pieces that several views show.
import { ownerColour } from "./colours.js";
import { el } from "./dom.js";
import { between } from "./format.js";
import { change, linkTo } from "./route.js";

const tones = {
  running: "good", suspended: "warn", held: "warn", failed: "bad", exited: "warn",
  Unclaimed: "good", Exhausted: "warn", Preempting: "warn", Absent: "bad", Unhealthy: "bad",
};

export const badge = (state) => el(`span.badge.${tones[state] ?? "muted"}`, state);

export const awaitsOutputs = (job) => job.awaits_outputs || (job.state === "running" && job.artifacts?.some((left) => left.unsent || left.owed));
export const jobBadge = (job) => badge(awaitsOutputs(job) ? "exited" : job.state === "completed" && job.exit_code !== 0 ? "failed" : job.state);

export const jobLink = (id) => el("a", { href: linkTo(`job/${id}`) }, id);

export const clusterLink = (id) => el("a", { href: linkTo(`cluster/${id}`) }, id);
export const nodeName = ({ dag_node: node }) => node && el("span.node-name", { title: "Its name in its workflow" }, node);
export const named = (row) => [nodeName(row), row.name];
export const mayChange = (me, jobs) => me.role === "admin" || (me.role === "user" && me.name === jobs.owner);
export const hostLink = (host) => el("a", { href: linkTo("pool", { host }) }, host);

export function swatch(colour) {
  const element = el("span.swatch");
  element.style.background = colour;
  return element;
}

export const owner = (name) => el("span", swatch(ownerColour(name)), name);

// key explains a mark of a drawing. Its classes are those of views.css.
export const key = (classes, text) => el("span", el(`span.swatch${classes}`), text);

export function meter(part, whole, colour = "") {
  const bar = el("span");
  Object.assign(bar.style, { width: `${whole ? Math.min(100, Math.round((100 * part) / whole)) : 0}%`, background: colour });
  return el("span.meter", bar);
}

// table takes columns as [heading, item => cell, classes].
export function table(columns, items, otherwise) {
  if (!items.length) return el("p.empty", otherwise);
  return el("div.scroll", el("table",
    el("thead", el("tr", columns.map(([heading, , classes = ""]) => el(`th${classes}`, heading)))),
    el("tbody", items.map((item) => el("tr", columns.map(([, cell, classes = ""]) => el(`td${classes}`, cell(item))))))));
}

// facts lists those of the [name, value] pairs that have a value.
export const facts = (pairs) =>
  el("dl.facts", pairs.filter(([, value]) => value || value === 0).flatMap(([name, value]) => [el("dt", name), el("dd", value)]));

// filter is a field that keeps a parameter of the address, and starts the paging over.
export const filter = (name, placeholder) =>
  el("input", { name, placeholder, type: "search", "aria-label": placeholder, onchange: refilter, onsearch: refilter });

export const choice = (name, label, options) =>
  el("select", { name, "aria-label": label, onchange: refilter }, options.map(([value, text]) => el("option", { value }, text)));

const refilter = ({ target }) => change({ [target.name]: target.value.trim(), page: "" });

// showFilters makes a view's fields agree with the address, but for the one being typed in.
export function showFilters(root, params) {
  for (const field of root.querySelectorAll("[name]")) {
    if (field !== document.activeElement) field.value = params[field.name] ?? "";
  }
}

// pager shows buttons for the pages before and after, where show is given them.
export function pager() {
  const [back, on, place] = [el("button", "Previous"), el("button", "Next"), el("span.muted")];
  return {
    root: el("div.row", place, back, on),
    show(previous, next, text) {
      for (const [button, page] of [[back, previous], [on, next]]) {
        Object.assign(button, { disabled: page === undefined, onclick: () => change({ page }) });
      }
      this.root.hidden = back.disabled && on.disabled;
      place.textContent = text;
    },
  };
}

// shortened says so if an answer covers less time than was asked for.
export const shortened = (frame, { from, to }) =>
  new Date(to) - new Date(from) < 1000 * (parseInt(frame.window) - 10) &&
  `The pool was too busy to show more than the last ${between(from, to)}. Move the slider to see what came before.`;

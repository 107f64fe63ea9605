// What keeps jobs off the pool though it has room: quotas, ceilings and maintenance.
import { el } from "./dom.js";
import { count, moment, number, some } from "./format.js";
import { meter, table } from "./parts.js";
import { linkTo } from "./route.js";

const mostRows = 20;

// quotas takes the pool's users, and what each owner holds of it.
export function quotas(users, held) {
  const owners = new Map(users.filter((user) => !user.sum).map((user) => [user.group ? user.name.slice(user.group.length + 1) : user.name, user]));
  const rows = [
    ...users.map((user) => ({ name: user.name, used: user.weight_in_use, most: user.quota, unit: "" })),
    ...[...owners].flatMap(([name, user]) => [
      { name, owner: name, used: held.get(name)?.cpus ?? 0, most: user.max_cpus, unit: " CPUs" },
      { name, owner: name, used: held.get(name)?.gpus ?? 0, most: user.max_gpus, unit: " GPUs" },
    ]),
  ].filter((row) => row.most !== undefined).sort((a, b) => b.used / (b.most || 1) - a.used / (a.most || 1));
  return rows.length > 0 && [el("h2", "Quotas and ceilings"), table([
    ["Group or user", (row) => (row.owner ? el("a", { href: linkTo("queue", { owner: row.owner }) }, row.name) : row.name)],
    ["In use", (row) => `${number(row.used)} of ${number(row.most)}${row.unit}`, ".number"],
    ["", (row) => meter(row.used, row.most, row.used >= row.most ? "var(--full)" : "")],
  ], rows.slice(0, mostRows))];
}

// windowOf says when a host is out of use, if it is or will be for a set time.
export function windowOf({ window, drained_until: until }) {
  if (window) return `from ${moment(window.at)}${window.until ? ` until ${moment(window.until)}` : ""}${window.reason ? `: ${window.reason}` : ""}`;
  return until && `now, until ${moment(until)}`;
}

export function maintenance(tiles) {
  const windows = new Map();
  const start = (tile) => Date.parse(tile.window?.at) || 0;
  for (const tile of tiles.filter(windowOf).sort((a, b) => start(a) - start(b))) {
    if (!windows.has(windowOf(tile))) windows.set(windowOf(tile), []);
    windows.get(windowOf(tile)).push(tile.name);
  }
  return windows.size > 0 && [el("h2", "Maintenance"), ...[...windows].slice(0, mostRows).map(([when, hosts]) =>
    el("div", el("p", hosts.length > 3 ? count(hosts.length, "host") : some(hosts)), el("p.muted", when)))];
}

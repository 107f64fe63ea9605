// The pool: its hosts as a map, and who holds them.
import { maintenance, quotas, windowOf } from "./bounds.js";
import { ownerColour } from "./colours.js";
import { el, fill } from "./dom.js";
import { Drawing } from "./drawing.js";
import { count, memory, number } from "./format.js";
import { detailOf, hostMap, resources } from "./hostmap.js";
import { badge, choice, facts, filter, hostLink, jobLink, key, meter, owner, table } from "./parts.js";
import { linkTo } from "./route.js";

const mostHosts = 10_000;
const mostRows = 20;
const stateKeys = { Unclaimed: ".outline", Exhausted: ".outline.full", Drained: ".crossed", Owner: ".crossed", Unhealthy: ".crossed.bad", Absent: ".crossed.bad" };

function heldBy(tiles) {
  const held = new Map();
  for (const holding of tiles.flatMap((tile) => tile.holdings ?? [])) {
    if (!held.has(holding.owner)) held.set(holding.owner, { cpus: 0, memory_mb: 0, gpus: 0 });
    for (const field of Object.keys(resources)) held.get(holding.owner)[field] += holding[field] ?? 0;
  }
  return held;
}

function owners(tiles, shown) {
  const total = (field) => tiles.reduce((sum, tile) => sum + (tile[field] ?? 0), 0), all = total(shown);
  return table([
    ["Owner", ([name]) => el("a", { href: linkTo("queue", { owner: name }) }, owner(name))],
    ...Object.entries(resources).filter(([field]) => total(field) > 0).map(([field, { name, show }]) => [name, ([, held]) => show(held[field]), ".number"]),
    ["", ([name, held]) => meter(held[shown], all, ownerColour(name))],
  ], [...heldBy(tiles)].sort((a, b) => b[1][shown] - a[1][shown]).slice(0, mostRows), "No job holds a CPU.");
}

function unhealthy(tiles) {
  const hosts = tiles.filter((tile) => tile.state === "Unhealthy");
  return hosts.length > 0 && [el("h2.bad", "Unhealthy hosts"), facts(hosts.slice(0, mostRows).map((tile) => [hostLink(tile.name), tile.detail]))];
}

const limitTable = (limits) => table([
  ["Limit", (limit) => limit.name],
  ["In use", (limit) => `${number(limit.in_use)} of ${limit.limit === undefined ? "any" : number(limit.limit)}`, ".number"],
  ["", (limit) => meter(limit.in_use, limit.limit, limit.in_use >= limit.limit ? "var(--full)" : "")],
], limits);

async function hostDetails(frame, name) {
  const [host, slots] = await Promise.all([frame.get(`hosts/${encodeURIComponent(name)}`), frame.get("slots", { host: name, limit: 300 })]);
  return [
    el("div.row", el("h2.grow", host.name), badge(host.state)),
    detailOf(host) && el("p.muted", detailOf(host)),
    facts([
      ["Maintenance", windowOf(host)],
      ["CPUs", `${number(host.free_cpus)} of ${number(host.cpus)} free`],
      ["Memory", `${memory(host.free_memory_mb)} of ${memory(host.memory_mb)} free`],
      ["GPUs", host.gpus > 0 && `${host.free_gpus} of ${host.gpus} free`],
      ...Object.entries(host.resources ?? {}).map(([resource, all]) => [resource, `${host.free_resources?.[resource] ?? 0} of ${all} free`]),
    ]),
    table([
      ["Job", (slot) => jobLink(slot.job)],
      ["Owner", (slot) => owner(slot.owner)],
      ["Activity", (slot) => slot.activity],
      ["CPUs", (slot) => slot.cpus, ".number"],
      ["Memory", (slot) => memory(slot.memory_mb), ".number"],
      ...(host.gpus > 0 ? [["GPUs", (slot) => slot.gpus, ".number"]] : []),
    ], slots.items.filter((slot) => slot.job), "It runs no job."),
  ];
}

export function poolView() {
  const map = new Drawing();
  const [legend, note, hostCard, ownerCard, limitCard] = [el("div.legend.grow"), el("p.empty"), el("section.card"), el("section.card"), el("section.card")];
  const [healthCard, quotaCard, windowCard] = [el("section.card"), el("section.card"), el("section.card")];
  const shows = choice("show", "Resource", Object.entries(resources).map(([field, { name }], i) => [i ? field : "", name]));
  return {
    root: el("div.split",
      el("section.card", el("div.row", legend, shows, filter("match", "Host or state")), map.canvas, note),
      el("div.stack", hostCard, healthCard, ownerCard, limitCard, quotaCard, windowCard)),
    close: () => map.close(),
    async update(frame) {
      const { host, match = "" } = frame.params, shown = Object.hasOwn(resources, frame.params.show) ? frame.params.show : "cpus";
      const [page, limits, users] = await Promise.all([
        frame.get("dashboard/map", { limit: mostHosts }), frame.get("limits", { limit: mostRows }), frame.get("users", { limit: 10_000 }),
      ]);
      const tiles = page.items.filter((tile) => tile[shown] !== undefined && `${tile.name} ${tile.state}`.toLowerCase().includes(match.toLowerCase()));
      const states = Object.keys(stateKeys).map((state) => [state, tiles.filter((tile) => tile.state === state).length]).filter(([, n]) => n);
      const counted = states.map(([state, n]) => `${number(n)} ${state}`);
      fill(legend, states.map(([state], i) => el("a.muted", { href: linkTo("pool", { match: state, show: frame.params.show }) }, key(stateKeys[state], counted[i]))));
      fill(note, !tiles.length && (page.items.length ? "No host matches." : "No host has joined."), page.next && `These are the first ${number(mostHosts)} hosts.`);
      fill(ownerCard, el("h2", "In use"), owners(tiles, shown));
      fill(healthCard, unhealthy(page.items));
      fill(quotaCard, quotas(users.items, heldBy(page.items)));
      fill(windowCard, maintenance(page.items));
      fill(limitCard, limits.items.length > 0 && [el("h2", "Licences and limits"), limitTable(limits.items)]);
      map.show(hostMap(tiles, host, shown), `Map of ${count(tiles.length, "host")}: ${counted.join(", ")}`);
      fill(hostCard, page.items.some((tile) => tile.name === host) && (await hostDetails(frame, host)));
    },
  };
}

// The pool: its hosts as a map, and who holds them.
import { ownerColour } from "./colours.js";
import { el, fill } from "./dom.js";
import { Drawing } from "./drawing.js";
import { count, memory, number } from "./format.js";
import { hostMap } from "./hostmap.js";
import { badge, facts, filter, jobLink, key, meter, owner, table } from "./parts.js";
import { linkTo } from "./route.js";

const mostHosts = 10_000;
const mostRows = 20;
const stateKeys = { Unclaimed: ".outline", Exhausted: ".outline.full", Drained: ".crossed", Owner: ".crossed", Unhealthy: ".crossed.bad", Absent: ".crossed.bad" };

function owners(tiles) {
  const held = new Map();
  for (const holding of tiles.flatMap((tile) => tile.holdings ?? [])) held.set(holding.owner, (held.get(holding.owner) ?? 0) + holding.cpus);
  const all = tiles.reduce((sum, tile) => sum + tile.cpus, 0);
  return table([
    ["Owner", ([name]) => el("a", { href: linkTo("queue", { owner: name }) }, owner(name))],
    ["CPUs", ([, cpus]) => number(cpus), ".number"],
    ["", ([name, cpus]) => meter(cpus, all, ownerColour(name))],
  ], [...held].sort((a, b) => b[1] - a[1]).slice(0, mostRows), "No job holds a CPU.");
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
    host.detail && el("p.muted", host.detail),
    facts([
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
    ], slots.items.filter((slot) => slot.job), "It runs no job."),
  ];
}

export function poolView() {
  const map = new Drawing();
  const [legend, note, hostCard, ownerCard, limitCard] = [el("div.legend.grow"), el("p.empty"), el("section.card"), el("section.card"), el("section.card")];
  return {
    root: el("div.split",
      el("section.card", el("div.row", legend, filter("match", "Host or state")), map.canvas, note),
      el("div.stack", hostCard, ownerCard, limitCard)),
    close: () => map.close(),
    async update(frame) {
      const { host, match = "" } = frame.params;
      const [page, limits] = await Promise.all([frame.get("dashboard/map", { limit: mostHosts }), frame.get("limits", { limit: mostRows })]);
      const tiles = page.items.filter((tile) => `${tile.name} ${tile.state}`.toLowerCase().includes(match.toLowerCase()));
      const states = Object.keys(stateKeys).map((state) => [state, tiles.filter((tile) => tile.state === state).length]).filter(([, n]) => n);
      const counted = states.map(([state, n]) => `${number(n)} ${state}`);
      fill(legend, states.map(([state], i) => key(stateKeys[state], counted[i])));
      fill(note, !tiles.length && (match ? "No host matches." : "No host has joined."), page.next && `These are the first ${number(mostHosts)} hosts.`);
      fill(ownerCard, el("h2", "In use"), owners(tiles));
      fill(limitCard, limits.items.length > 0 && [el("h2", "Licences and limits"), limitTable(limits.items)]);
      map.show(hostMap(tiles, host), `Map of ${count(tiles.length, "host")}: ${counted.join(", ")}`);
      fill(hostCard, page.items.some((tile) => tile.name === host) && (await hostDetails(frame, host)));
    },
  };
}

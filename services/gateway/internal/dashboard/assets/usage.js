// What one user's jobs have held and used, cluster by cluster.
import { el, fill } from "./dom.js";
import { count, hours, memory, number, percent } from "./format.js";
import { choice, clusterLink, filter, meter, owner, table } from "./parts.js";
import { countLinks } from "./progress.js";
import { heldAndBusy } from "./report.js";

const spans = [["1", "The last day"], ["7", "The last week"], ["", "The last 30 days"], ["365", "The last year"]];

const columns = [
  ["Cluster", (row) => clusterLink(row.id)],
  ["Name", (row) => row.name],
  ["Jobs", (row) => number(row.jobs), ".number"],
  ["Failed", (row) => row.failed > 0 && el("span.bad", number(row.failed)), ".number"],
  ["Core-hours", (row) => hours(row.core_hours), ".number"],
  ["GPU-hours", (row) => row.gpu_hours > 0 && hours(row.gpu_hours), ".number"],
  ["CPUs busy", (row) => row.core_hours > 0 && percent(row.cpu_hours / row.core_hours), ".number"],
  ["", (row) => row.core_hours > 0 && meter(row.cpu_hours, row.core_hours)],
  ["Peak memory", (row) => row.peak_memory_mb > 0 && `${memory(row.peak_memory_mb)} of ${memory(row.request_memory_mb)}`, ".number"],
  ["", (row) => row.peak_memory_mb > 0 && meter(row.peak_memory_mb, row.request_memory_mb)],
];

export function usageView({ me }) {
  const [heading, summary, list] = [el("h2.grow"), el("div.row"), el("div")];
  return {
    root: el("section.card", el("div.row", heading, filter("owner", "Another owner"), choice("days", "Stretch of time", spans)), summary, list),
    async update(frame) {
      const since = new Date(frame.now - 86_400_000 * (Number(frame.params.days) || 30));
      const usage = await frame.get("usage", { owner: frame.params.owner ?? me.name, since: since.toISOString() });
      const finishedSince = `JobStatus != 3 && JobStatus != 4 || EnteredCurrentStatus >= ${Math.floor(since / 1000)}`;
      fill(heading, "Usage of ", owner(usage.owner));
      fill(summary, el("span.grow", countLinks(usage, { owner: usage.owner, constraint: finishedSince })), heldAndBusy(usage));
      fill(list, table(columns, usage.largest, "No job in that time."),
        usage.clusters > usage.largest.length && el("p.empty", `These are the largest of ${count(usage.clusters, "cluster")}.`));
    },
  };
}

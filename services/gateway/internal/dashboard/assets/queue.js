// The queue, a page at a time, with the reason beside each job that waits.
import { el, fill } from "./dom.js";
import { between, duration, exit, memory, moment, number, used } from "./format.js";
import { choice, filter, hostLink, jobBadge, jobLink, named, owner, pager, table } from "./parts.js";

const pageRows = 50;
const inQueue = "idle,running,suspended,held";
const choices = [
  ["", "In the queue"], ["idle", "Idle"], ["running,suspended", "Running"], ["held", "Held"],
  ["completed,removed", "Finished"], ["completed", "Completed"], ["succeeded", "Succeeded"], ["failed", "Failed"], ["removed", "Removed"],
  [`${inQueue},completed,removed`, "All jobs"],
];

const finished = (row) => row.state === "completed" || row.state === "removed";

// time is how long a job has been in its state or, once it has finished, how long it ran.
const time = (row, now) => (finished(row) ? row.run_time_s !== undefined && duration(row.run_time_s) : between(row.since, now));

function status(row, why) {
  if (row.state === "idle") return why && el(why.never ? "span.bad" : "span", why.summary);
  if (row.state === "held") return row.hold_reason;
  if (finished(row)) {
    const end = row.state === "completed" ? exit(row) : "removed";
    return el("span.muted", end, row.host && [" on ", hostLink(row.host)], `, ${moment(row.since)}`);
  }
  if (row.awaits_outputs) return "has exited, and waits for its outputs";
  return row.host && [el("span.muted", "on "), hostLink(row.host), row.nodes > 1 && el("span.muted", ` and ${row.nodes - 1} more`),
    row.used && el("span.muted", `; used ${used(row.used)}`)];
}

const columns = (now, whys) => [
  ["Job", (row) => [jobLink(row.id), row.count > 1 && el("span.muted", ` and ${number(row.count - 1)} more`)]],
  ["Owner", (row) => owner(row.owner)],
  ["Name", named],
  ["State", jobBadge],
  ["Time", (row) => time(row, now), ".number"],
  ["CPUs", (row) => (row.nodes > 1 ? `${row.nodes} × ${row.cpus}` : row.cpus), ".number"],
  ["Memory", (row) => memory(row.memory_mb), ".number"],
  ["Where, or why not", (row) => status(row, whys.get(row.id)), ".prose"],
];

async function explain(frame, rows) {
  const jobs = rows.filter((row) => row.state === "idle").map((row) => row.id).join();
  return new Map(jobs ? (await frame.get("dashboard/why", { jobs })).map((why) => [why.job, why]) : []);
}

export function queueView() {
  const [list, pages] = [el("div"), pager()];
  const constraint = filter("constraint", "Constraint, such as RequestCpus > 4");
  constraint.classList.add("grow");
  // A cursor only leads on, so the way back is remembered.
  const before = new Map();
  let whys = new Map();
  return {
    root: el("section.card",
      el("div.row", choice("state", "State", choices), filter("owner", "Owner"), filter("cluster", "Cluster"), constraint,
        choice("order", "Order", [["", "Newest first"], ["asc", "Oldest first"]])),
      list, pages.root),
    async update(frame) {
      const { state = inQueue, order = "desc", page = "", owner, cluster, constraint } = frame.params;
      const { items, next } = await frame.get("dashboard/queue", { state, order, owner, cluster, constraint, after: page, limit: pageRows });
      const show = () => fill(list, table(columns(frame.now, whys), items, next ? "No match so far. Next searches on." : "No job matches."));
      before.set(next, page);
      pages.show(page ? before.get(page) ?? "" : undefined, next, "");
      show();
      whys = await explain(frame, items);
      show();
    },
  };
}

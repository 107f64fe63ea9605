// How far a cluster's jobs have come: a bar, and counts that lead to the jobs.
import { el } from "./dom.js";
import { number } from "./format.js";
import { linkTo } from "./route.js";

const kinds = [["succeeded"], ["failed"], ["removed"], ["running", "running,suspended"], ["held"], ["idle"]];

// totals gives a cluster's counts the names that a report has.
export const totals = (cluster) => ({ ...cluster, jobs: cluster.total, succeeded: cluster.completed - cluster.failed });

const present = (counts) => kinds.filter(([kind]) => counts[kind] > 0);

export function progress(counts) {
  const parts = present(counts).map(([kind]) => {
    const part = el(`span.${kind}`);
    part.style.flexGrow = counts[kind] / counts.jobs * 1000;
    return part;
  });
  const finished = counts.succeeded + counts.failed + counts.removed;
  return el("span.progress", { role: "img", "aria-label": `${number(finished)} of ${number(counts.jobs)} finished` }, parts);
}

// countLinks takes the parameters by which the queue finds the jobs.
export const countLinks = (counts, params) => el("span.counts", present(counts).map(([kind, state = kind]) =>
  el(kind === "failed" ? "a.bad" : kind === "held" ? "a.warn" : "a", { href: linkTo("queue", { ...params, state }) }, `${number(counts[kind])} ${kind}`)));

// nodesOf finds the jobs of a workflow.
export const nodesOf = (workflow) => ({ owner: workflow.owner, constraint: `DAGManJobId == ${workflow.id}` });

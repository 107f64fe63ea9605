// One cluster or workflow: its progress, and its report.
import { bulkActions } from "./bulk.js";
import { el, fill } from "./dom.js";
import { moment } from "./format.js";
import { clusterLink, jobLink, named, owner } from "./parts.js";
import { countLinks, nodesOf, progress, totals } from "./progress.js";
import { reportPane } from "./report.js";
import { workflowPane } from "./workflow.js";

export function clusterView({ id, me, refresh }) {
  const [bulk, report, workflow] = [bulkActions(me, refresh), reportPane(), workflowPane()];
  const [heading, buttons, standing] = [el("h1.grow"), el("div.row", { onclick: bulk.onclick }), el("div.stack")];
  const root = el("div.stack", { hidden: true },
    el("section.card", el("div.row", heading, bulk.note, buttons), standing, bulk.dialog), workflow.root, report.root);
  let reported, latest;
  return {
    root,
    close: () => [report, workflow].forEach((pane) => pane.close()),
    async update(frame) {
      const cluster = await frame.get("dashboard/cluster", { id }).catch((error) => {
        root.hidden ||= error.status === 404;
        throw error;
      });
      // A report reads every job, so that of a cluster which is done is asked for once.
      const version = cluster.done && `${frame.params.at}`;
      if (!version || version !== reported) [latest, reported] = [await frame.get(`jobs/${cluster.id}/report`), version];
      const [counts, jobs] = cluster.runs_workflow ? [latest, nodesOf(cluster)] : [totals(cluster), { cluster: cluster.id }];
      root.hidden = false;
      fill(heading, `${cluster.runs_workflow ? "Workflow" : "Cluster"} ${cluster.id} `, el("span.muted", named(cluster)));
      fill(buttons, bulk.buttons(cluster, frame.past));
      fill(standing, progress(counts), el("div.row", el("span.grow", countLinks(counts, jobs)),
        cluster.runs_workflow && el("span.muted", "run by job ", jobLink(`${cluster.id}.0`)),
        cluster.workflow && el("span.muted", "of workflow ", clusterLink(cluster.workflow)),
        owner(cluster.owner), el("span.muted", `submitted ${moment(cluster.submitted_at)}`)));
      report.show(latest);
      await workflow.show(frame, cluster.runs_workflow && cluster.id);
    },
  };
}

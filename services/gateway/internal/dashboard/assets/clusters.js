// A row for each cluster, newest first, with its progress and what can be done to all its jobs.
import { bulkActions } from "./bulk.js";
import { el, fill } from "./dom.js";
import { count, moment, number } from "./format.js";
import { choice, clusterLink, filter, named, owner, pager, table } from "./parts.js";
import { countLinks, progress, totals } from "./progress.js";

const pageRows = 50;

const nodeTotals = ({ nodes }) => ({ jobs: nodes.total, succeeded: nodes.done, failed: nodes.failed, removed: 0, idle: nodes.total - nodes.done - nodes.failed });
const nodeCounts = ({ nodes }) => el("span.muted", `; ${number(nodes.done)} of ${count(nodes.total, "node")} done`);

export function clustersView({ me, refresh }) {
  const bulk = bulkActions(me, refresh), pages = pager(), list = el("div", { onclick: bulk.onclick });
  // A cursor only leads on, so the way back is remembered.
  const before = new Map();
  return {
    root: el("section.card",
      el("div.row", choice("queued", "Clusters", [["", "All clusters"], ["true", "In the queue"]]), filter("owner", "Owner"), bulk.note),
      list, pages.root, bulk.dialog),
    async update(frame) {
      const { queued, page = "" } = frame.params;
      const { items, next } = await frame.get("dashboard/clusters", { queued, owner: frame.params.owner, after: page, limit: pageRows });
      before.set(next, page);
      pages.show(page ? before.get(page) ?? "" : undefined, next, "");
      fill(list, table([
        ["Cluster", (cluster) => clusterLink(cluster.id)],
        ["Owner", (cluster) => owner(cluster.owner)],
        ["Name", named],
        ["Submitted", (cluster) => moment(cluster.submitted_at)],
        ["Progress", (cluster) => progress(cluster.nodes ? nodeTotals(cluster) : totals(cluster))],
        ["Jobs", (cluster) => [countLinks(totals(cluster), { cluster: cluster.id }), cluster.nodes && nodeCounts(cluster)], ".wide"],
        ["", (cluster) => bulk.buttons(cluster, frame.past), ".buttons"],
      ], items, "No cluster matches."));
    },
  };
}

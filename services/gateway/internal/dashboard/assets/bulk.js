// Hold, release, remove and rerun, for all the jobs of a cluster.
import { request } from "./api.js";
import { el, fill } from "./dom.js";
import { count } from "./format.js";
import { clusterLink, mayChange } from "./parts.js";

const queued = (cluster) => cluster.idle + cluster.running + cluster.held;
const changed = (done) => (answer, id) => `${count(answer.count, "job")} of cluster ${id} ${done}.`;

const actions = {
  hold: {
    label: "Hold", jobs: (cluster) => cluster.idle + cluster.running,
    send: (id) => request(`jobs/${id}/hold`, {}, { method: "POST" }), tell: changed("held"),
  },
  release: {
    label: "Release", jobs: (cluster) => cluster.held,
    send: (id) => request(`jobs/${id}/release`, {}, { method: "POST" }), tell: changed("released"),
  },
  rerun: {
    // A workflow would not see the rerun of a node, and resumes when its file is submitted again.
    label: "Rerun failed", jobs: (cluster) => !cluster.runs_workflow && !cluster.workflow && cluster.failed,
    ask: (jobs, id) => [`Rerun ${count(jobs, "failed job")} of cluster ${id}?`, "They are queued as a new cluster, with the requests that they had."],
    send: (id) => request(`clusters/${id}/rerun`, {}, { method: "POST", body: JSON.stringify({ states: ["failed"] }) }),
    tell: (answer) => [`${count(answer.count, "job")} queued again, as cluster `, clusterLink(answer.cluster), "."],
  },
  remove: {
    label: "Remove", tone: ".bad", jobs: queued,
    ask: (jobs, id) => [`Remove ${count(jobs, "job")} of cluster ${id}?`, "They are stopped and leave the queue for good."],
    send: (id) => request(`jobs/${id}`, {}, { method: "DELETE" }), tell: changed("removed"),
  },
};

export function bulkActions(me, refresh) {
  const [note, dialog] = [el("p", { role: "status" }), el("dialog.card")];

  async function send(action, id) {
    dialog.close();
    try {
      const answer = await (await action.send(id)).json();
      fill(note, action.tell(answer, id), answer.warning && el("span.warn", ` ${answer.warning}`));
    } catch (error) {
      fill(note, el("span.bad", error.message));
    }
    refresh();
  }

  return {
    note, dialog,
    buttons: (cluster, past) => !past && mayChange(me, cluster) && Object.entries(actions).filter(([, action]) => action.jobs(cluster) > 0)
      .map(([name, action]) => el(`button${action.tone ?? ""}`, { "data-action": name, "data-cluster": cluster.id, "data-jobs": action.jobs(cluster) }, action.label)),
    // A live update keeps a row's elements and changes what they say, so a button is read when it is pressed.
    onclick({ target }) {
      const { action: name, cluster: id, jobs } = target.dataset, action = actions[name];
      if (!action) return;
      if (!action.ask) return send(action, id);
      const [question, detail] = action.ask(Number(jobs), id);
      dialog.replaceChildren(el("h2", question), el("p.muted", detail), el("div.row", el("button", { onclick: () => dialog.close() }, "Cancel"),
        el(`button${action.tone ?? ".primary"}`, { id: "confirm", onclick: () => send(action, id) }, action.label)));
      dialog.showModal();
    },
  };
}

// A workflow's graph, with each node's state.
import { el, fill } from "./dom.js";
import { Drawing } from "./drawing.js";
import { count, number } from "./format.js";
import { graph, nodeTones } from "./graph.js";
import { swatch } from "./parts.js";

export function workflowPane() {
  const [drawing, legend, note] = [new Drawing(), el("div.legend"), el("p.muted")];
  const root = el("section.card", { hidden: true }, el("div.row", el("h2.grow", "Nodes"), legend), drawing.canvas, note);
  return {
    root,
    close: () => drawing.close(),
    // show takes the workflow's cluster, or nothing for a job that runs none.
    async show(frame, id) {
      root.hidden = !id;
      if (!id) return;
      const workflow = await frame.get("dashboard/workflow", { id });
      const states = Object.keys(nodeTones).map((state) => [state, workflow.nodes.filter((node) => node.state === state).length]).filter(([, n]) => n);
      const counted = states.map(([state, n]) => `${number(n)} ${state}`);
      fill(legend, states.map(([state], i) => el("span", swatch(`var(--${nodeTones[state]})`), counted[i])));
      drawing.canvas.hidden = !workflow.nodes.length;
      fill(note, drawing.canvas.hidden && "There is no graph of a workflow with over 1,000 nodes, or of one from an earlier release.");
      if (!drawing.canvas.hidden) drawing.show(graph(workflow), `Graph of ${count(workflow.nodes.length, "node")}: ${counted.join(", ")}`);
    },
  };
}

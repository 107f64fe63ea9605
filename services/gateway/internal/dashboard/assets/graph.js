// The scene of a workflow: its nodes in layers, each below all of its parents.
import { count } from "./format.js";
import { label, outline } from "./pen.js";
import { linkTo } from "./route.js";

// From roomy to tight. The first with which no layer takes more than a few rows is used.
const sizes = [{ w: 150, h: 40, gap: 12, fall: 36 }, { w: 96, h: 24, gap: 6, fall: 32 }, { w: 16, h: 16, gap: 4, fall: 28 }];
const mostRows = 4;

export const nodeTones = { done: "good", failed: "bad", held: "warn", running: "accent", undecided: "accent", idle: "text", waiting: "muted", "not run": "muted" };
const meanings = { undecided: "waits for its POST script or a retry", waiting: "waits for its parents, its PRE script or its turn" };

// layersOf puts each node one layer below its lowest parent, and the FINAL node last.
function layersOf({ nodes, links }) {
  const depths = nodes.map(() => 0);
  // The rounds are bounded, since an owner can edit a cycle into the graph.
  for (let round = 0, moved = true; moved && round < nodes.length; round++) {
    moved = false;
    for (const { from, to } of links) {
      const below = Math.min(nodes.length, 1 + Math.max(...from.map((parent) => depths[parent])));
      for (const child of to.filter((n) => depths[n] < below)) [depths[child], moved] = [below, true];
    }
  }
  if (nodes.at(-1).final) depths[nodes.length - 1] = 1 + Math.max(...depths);
  const layers = [];
  depths.forEach((depth, n) => (layers[depth] ??= []).push(n));
  return layers.filter(Boolean);
}

// place orders each layer by where its nodes' parents are, so that few lines cross.
function place(layers, links, width, { w, h, gap, fall }) {
  const columns = Math.max(1, Math.floor((width + gap) / (w + gap))), boxes = [], parents = [];
  for (const { from, to } of links) for (const child of to) (parents[child] ??= []).push(from);
  const pull = (n) => {
    const xs = (parents[n] ?? []).flat().map((parent) => boxes[parent]?.x ?? 0);
    return xs.reduce((sum, x) => sum + x, 0) / Math.max(1, xs.length);
  };
  let y = 2;
  for (const layer of layers) {
    const sorted = layer.map((n) => [pull(n), n]).sort((a, b) => a[0] - b[0] || a[1] - b[1]).map(([, n]) => n);
    for (let first = 0; first < sorted.length; first += columns, y += h + gap) {
      const row = sorted.slice(first, first + columns), left = Math.round((width + gap - row.length * (w + gap)) / 2);
      row.forEach((n, i) => (boxes[n] = { x: left + i * (w + gap), y, w, h }));
    }
    y += fall - gap;
  }
  return { boxes, height: y - fall + 2 };
}

function curve(pen, [x1, y1], [x2, y2]) {
  pen.moveTo(x1, y1);
  pen.bezierCurveTo(x1, (y1 + y2) / 2, x2, (y1 + y2) / 2, x2, y2);
}

// Several parents of several children meet in a point, so that the lines add up and do not multiply.
function paintLink(pen, colour, { from, to }, boxes) {
  const starts = from.map((n) => [boxes[n].x + boxes[n].w / 2, boxes[n].y + boxes[n].h]), ends = to.map((n) => [boxes[n].x + boxes[n].w / 2, boxes[n].y]);
  const all = [...starts, ...ends];
  const joint = [all.reduce((sum, [x]) => sum + x, 0) / all.length, (Math.max(...starts.map(([, y]) => y)) + Math.min(...ends.map(([, y]) => y))) / 2];
  const meet = starts.length === 1 ? starts[0] : ends.length === 1 ? ends[0] : joint;
  pen.beginPath();
  starts.forEach((start) => curve(pen, start, meet));
  ends.forEach((end) => curve(pen, meet, end));
  Object.assign(pen, { strokeStyle: colour, lineWidth: 1 });
  pen.stroke();
}

function paintNode(pen, ink, mark) {
  const { node, x, y, w, h } = mark, colour = ink[nodeTones[node.state]], toCome = node.state === "waiting" || node.state === "not run";
  for (const [fillStyle, globalAlpha] of [[ink.card, 1], [colour, toCome || node.state === "idle" ? 0 : w > 20 ? 0.14 : 0.7]]) {
    Object.assign(pen, { fillStyle, globalAlpha }).beginPath();
    pen.roundRect(x, y, w, h, 5);
    pen.fill();
  }
  pen.globalAlpha = 1;
  outline(pen, colour, mark, { radius: 5, dash: node.state === "not run" ? [3, 3] : [] });
  if (w > 20) label(pen, toCome ? ink.muted : ink.text, node.name, x + w / 2, y + (h > 30 ? 13 : h / 2), { align: "center", room: w - 10 });
  if (h > 30) label(pen, colour, node.state + (node.tries > 1 ? `, try ${node.tries}` : ""), x + w / 2, y + 28, { align: "center" });
}

const describe = (node) => [
  node.name + (node.final ? " (FINAL)" : ""), meanings[node.state] ?? node.state,
  node.cluster && `${count(node.jobs, "job")} in cluster ${node.cluster}${node.tries > 1 ? `, try ${node.tries}` : ""}`,
];

export function graph(workflow) {
  const layers = layersOf(workflow), widest = Math.max(...layers.map((layer) => layer.length));
  return (width) => {
    const size = sizes.find(({ w, gap }, i) => widest * (w + gap) <= width * (i ? mostRows : 1)) ?? sizes.at(-1);
    const { boxes, height } = place(layers, workflow.links, width, size);
    const marks = workflow.nodes.map((node, n) => ({
      ...boxes[n], id: n + 1, node, lines: () => describe(node),
      open: node.cluster && (() => location.assign(linkTo(node.jobs > 1 ? `cluster/${node.cluster}` : `job/${node.cluster}.0`))),
    }));
    return {
      height, marks,
      paint(pen, ink, picked) {
        pen.globalAlpha = 0.45;
        for (const link of workflow.links) paintLink(pen, ink.muted, link, boxes);
        pen.globalAlpha = 1;
        const n = picked && picked.id - 1;
        for (const { from, to } of picked ? workflow.links : []) {
          if (from.includes(n)) paintLink(pen, ink.text, { from: [n], to }, boxes);
          if (to.includes(n)) paintLink(pen, ink.text, { from, to: [n] }, boxes);
        }
        for (const mark of marks) paintNode(pen, ink, mark);
        if (picked) outline(pen, ink.text, picked, { width: 2, radius: 5 });
      },
    };
  };
}

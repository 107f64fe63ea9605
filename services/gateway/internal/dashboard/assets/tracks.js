// The scene of the timeline: a track for each host, as tall as its cores.
import { ownerColour } from "./colours.js";
import { count, duration, moment, number } from "./format.js";
import { owner } from "./parts.js";
import { block, hatch, label, outline, timeAxis } from "./pen.js";
import { linkTo } from "./route.js";

const [gutter, axis, gap, screenful] = [104, 20, 4, 590];
const onColour = "#10151c";
// Bars of a later kind lie over those of an earlier one, but what is reserved shows only where it is idle.
const layers = ["reservation", "drained", "unhealthy", "absent", "run"];

const nameOf = (bar) => (bar.dag_node ? `${bar.job} ${bar.dag_node}` : bar.job);

function describe(bar, host, from) {
  const when = `${moment(from + bar.start_s * 1000)}, for ${duration(bar.end_s - bar.start_s)}`;
  if (!bar.job) return [`${host} is ${bar.kind}`, when];
  const what = bar.kind === "reservation" ? `Reserved for ${bar.job}` : bar.jobs > 1 ? `${number(bar.jobs)} short runs, from ${bar.job}` : nameOf(bar);
  return [what, owner(bar.owner), `${count(bar.cpus ?? 0, "CPU")} on ${host}`, bar.nodes && `A gang of ${bar.nodes} nodes`, when];
}

function place(bar, row, perSecond) {
  const x = Math.round(row.x + bar.start_s * perSecond), w = Math.max(1, Math.round(row.x + bar.end_s * perSecond) - x);
  if (bar.kind !== "run") return { ...row, x, w };
  const edge = (core) => row.y + Math.round((row.h * Math.min(core, row.cpus)) / row.cpus);
  const y = edge(bar.core ?? 0);
  return { x, w, y, h: Math.max(1, edge((bar.core ?? 0) + bar.cpus) - y) };
}

function paintBar(pen, ink, mark) {
  const { bar } = mark;
  if (!bar.job) return hatch(pen, bar.kind === "drained" ? ink.muted : ink.bad, mark, { crossed: true });
  const colour = ownerColour(bar.owner);
  if (bar.kind === "reservation") {
    hatch(pen, colour, mark);
    return outline(pen, colour, mark, { dash: [3, 2] });
  }
  block(pen, ink.card, mark);
  block(pen, colour, { ...mark, w: mark.w > 3 ? mark.w - 1 : mark.w, h: mark.h > 3 ? mark.h - 1 : mark.h });
  if (bar.nodes && mark.w > 3) outline(pen, ink.text, mark);
  const text = bar.nodes ? `${bar.job} × ${bar.nodes}` : nameOf(bar);
  if (bar.jobs === 1 && mark.h >= 12 && mark.w > 7 * text.length + 8) label(pen, onColour, text, mark.x + 5, mark.y + mark.h / 2 + 0.5);
}

export const tracks = (timeline) => (width) => {
  const from = Date.parse(timeline.from), perSecond = ((width - gutter) * 1000) / (Date.parse(timeline.to) - from);
  const perCore = Math.min(24, (screenful - gap * timeline.tracks.length) / timeline.tracks.reduce((sum, track) => sum + track.cpus, 0));
  let height = axis;
  const rows = timeline.tracks.map((track) => {
    const row = { ...track, x: gutter, y: height, w: width - gutter, h: Math.max(14, Math.floor(track.cpus * perCore)) };
    height += row.h + gap;
    return row;
  });
  const marks = layers.flatMap((kind) => rows.flatMap((row) => row.bars.filter((bar) => bar.kind === kind).map((bar) => ({
    ...place(bar, row, perSecond), bar, id: `${kind} ${row.host} ${bar.job} ${bar.core}`,
    lines: () => describe(bar, row.host, from), open: bar.job && (() => location.assign(linkTo(`job/${bar.job}`))),
  }))));
  return {
    height, marks,
    paint(pen, ink, picked) {
      for (const row of rows) {
        block(pen, ink.free, row);
        label(pen, ink.muted, row.host, 0, row.y + row.h / 2, { room: gutter - 8 });
      }
      timeAxis(pen, ink, timeline, { x: gutter, y: axis - 4, w: width - gutter, h: height - axis }, 7);
      const dims = picked?.bar.job && (picked.bar.nodes || picked.bar.kind === "reservation");
      for (const mark of marks) {
        pen.globalAlpha = dims && mark.bar.job !== picked.bar.job ? 0.3 : 1;
        paintBar(pen, ink, mark);
      }
      pen.globalAlpha = 1;
      if (picked) outline(pen, ink.text, picked, { width: 2 });
    },
  };
};

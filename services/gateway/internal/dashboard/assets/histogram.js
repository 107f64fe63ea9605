// The scene of a histogram: how many jobs have each amount, beside what they asked for.
import { count, number } from "./format.js";
import { block, label } from "./pen.js";
import { tickFor } from "./plot.js";

const [gutter, top, axis, height] = [40, 16, 20, 170];
// A request further out than this would leave the bars no room, so it is only named.
const farthestRequest = 3;
const leastSteps = 10;
const labelWidth = 72;

export const histogram = ({ step, histogram: bins }, request, show) => (width) => {
  const end = step * bins.length, marked = request > 0 && request <= farthestRequest * Math.max(end, leastSteps * step);
  const steps = Math.max(leastSteps, bins.length, marked ? Math.floor(request / step) + 1 : 0);
  const box = { x: gutter, y: top, w: width - gutter - 24, h: height - top - axis }, column = box.w / steps;
  const most = Math.max(...bins), y = (jobs) => Math.round(box.y + box.h * (1 - jobs / most));
  const marks = bins.map((jobs, i) => ({
    ...box, x: box.x + i * column, w: column, id: i + 1, jobs,
    lines: () => [count(jobs, "job"), `${show(i * step)} up to ${show((i + 1) * step)}`],
  }));
  return {
    height, marks,
    paint(pen, ink, picked) {
      for (let jobs = 0; jobs <= most; jobs += tickFor(most)) {
        block(pen, ink.line, { ...box, y: y(jobs), h: 1 });
        label(pen, ink.muted, number(jobs), gutter - 8, y(jobs), { align: "right", room: gutter - 8 });
      }
      for (const mark of marks.filter(({ jobs }) => jobs > 0)) {
        const h = Math.max(2, y(0) - y(mark.jobs));
        block(pen, mark === picked ? ink.text : ink.accent, { x: mark.x, y: y(0) - h, w: Math.max(1, column - 1), h });
      }
      const every = [1, 2, 5, 10, 20, 50, 100].find((n) => n * column >= labelWidth) ?? steps;
      for (let i = 0; i <= steps; i += every) label(pen, ink.muted, show(i * step), box.x + i * column, height - 8, { align: "center" });
      if (!marked) return;
      const x = Math.round(box.x + (request / step) * column), right = x > width / 2;
      block(pen, ink.warn, { x, y: 2, w: 2, h: y(0) - 2 });
      label(pen, ink.warn, "requested", right ? x - 5 : x + 7, 7, { align: right ? "right" : "left" });
    },
  };
};

// The scene of a chart: stacked areas against time, under a ceiling.
import { moment, number } from "./format.js";
import { swatch } from "./parts.js";
import { block, label, timeAxis } from "./pen.js";

const [gutter, top, axis] = [52, 8, 20];

export function tickFor(most) {
  const power = 10 ** Math.floor(Math.log10(most / 4));
  return Math.max(1, [1, 2, 5, 10].map((n) => n * power).find((tick) => most / tick <= 4));
}

// plot takes areas as {name, colour, values}, and a ceiling as {name, values} that is negative where there is none.
export const plot = (window, height, areas, ceiling) => (width) => {
  const box = { x: gutter, y: top, w: width - gutter, h: height - top - axis };
  const zeros = window.capacity.map(() => 0), column = box.w / zeros.length;
  const tops = areas.reduce((below, area) => [...below, below.at(-1).map((sum, i) => sum + area.values[i])], [zeros]);
  const most = 1.05 * Math.max(1, ...tops.at(-1), ...(ceiling?.values ?? []));
  const y = (value) => box.y + box.h * (1 - value / most);
  const from = Date.parse(window.from), length = Date.parse(window.to) - from;
  const marks = zeros.map((_, i) => ({
    ...box, x: box.x + i * column, w: column, id: i + 1,
    lines: () => [
      moment(from + (length * (i + 0.5)) / zeros.length),
      ...areas.map((area) => [swatch(area.colour), `${area.name}: ${number(area.values[i])}`]).reverse(),
      ceiling?.values[i] >= 0 && `${ceiling.name}: ${number(ceiling.values[i])}`,
    ],
  }));
  const trace = (pen, values) => values.forEach((value, i) => {
    const to = value < 0 ? "moveTo" : "lineTo";
    pen[values[i - 1] < 0 ? "moveTo" : to](marks[i].x, y(value));
    pen[to](marks[i].x + column, y(value));
  });
  return {
    height, marks,
    paint(pen, ink, picked) {
      timeAxis(pen, ink, window, box, height - 8);
      for (let value = 0; value <= most; value += tickFor(most)) {
        block(pen, ink.line, { ...box, y: Math.round(y(value)), h: 1 });
        label(pen, ink.muted, number(value), gutter - 8, y(value), { align: "right", room: gutter - 8 });
      }
      for (let n = areas.length; n > 0; n--) {
        pen.beginPath();
        pen.moveTo(box.x, y(0));
        trace(pen, tops[n]);
        pen.lineTo(box.x + box.w, y(0));
        pen.fillStyle = areas[n - 1].colour;
        pen.fill();
      }
      pen.beginPath();
      trace(pen, ceiling?.values ?? []);
      pen.strokeStyle = ink.text;
      pen.setLineDash([4, 3]);
      pen.stroke();
      if (picked) block(pen, ink.text, { ...box, x: picked.x + column / 2, w: 1 });
    },
  };
};

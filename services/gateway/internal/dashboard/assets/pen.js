// Strokes that the drawings share.
import { clock, day } from "./format.js";

export function block(pen, colour, { x, y, w, h }) {
  pen.fillStyle = colour;
  pen.fillRect(x, y, w, h);
}

export function outline(pen, colour, { x, y, w, h }, { width = 1, dash = [], radius = 0 } = {}) {
  Object.assign(pen, { strokeStyle: colour, lineWidth: width });
  pen.setLineDash(dash);
  pen.beginPath();
  pen.roundRect(x + width / 2, y + width / 2, Math.max(0, w - width), Math.max(0, h - width), radius);
  pen.stroke();
  pen.setLineDash([]);
}

const stripes = new Map();

// hatch marks what is set aside, or with crossed what is out of use.
export function hatch(pen, colour, box, { crossed = false } = {}) {
  const style = `${colour} ${crossed}`;
  if (!stripes.has(style)) {
    const tile = new OffscreenCanvas(6, 6), tilePen = tile.getContext("2d");
    Object.assign(tilePen, { fillStyle: colour, globalAlpha: crossed ? 0.55 : 1 });
    for (let i = 0; i < 6; i++) {
      tilePen.fillRect(i, 5 - i, 1, 1);
      if (crossed) tilePen.fillRect(i, (i + 1) % 6, 1, 1);
    }
    stripes.set(style, pen.createPattern(tile, "repeat"));
  }
  block(pen, stripes.get(style), box);
}

// label cuts a text to fit. It keeps the end, where the names of hosts differ.
export function label(pen, colour, text, x, y, { room = Infinity, align = "left" } = {}) {
  let fitted = text;
  for (let kept = Math.min(text.length, 40); kept > 0 && pen.measureText(fitted).width > room; kept--) {
    fitted = `${text.slice(0, kept >> 1)}…${text.slice((kept >> 1) - kept)}`;
  }
  Object.assign(pen, { fillStyle: colour, textAlign: align });
  pen.fillText(fitted, x, y);
}

const tickSeconds = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400, 172800, 604800];

// timeAxis rules a box at round local times, and names them at the height labelY.
export function timeAxis(pen, ink, window, box, labelY) {
  const from = Date.parse(window.from), to = Date.parse(window.to);
  const least = ((to - from) * 90) / box.w;
  const step = tickSeconds.map((s) => s * 1000).find((ms) => ms >= least) ?? least;
  const zone = new Date(to).getTimezoneOffset() * 60_000;
  for (let time = Math.ceil((from - zone) / step) * step + zone; time <= to; time += step) {
    const x = Math.round(box.x + (box.w * (time - from)) / (to - from));
    const text = step >= 86_400_000 || clock(time) === "00:00:00" ? day(time) : clock(time).slice(0, step < 60_000 ? 8 : 5);
    block(pen, ink.line, { ...box, x, w: 1 });
    if (x < box.x + box.w - 26) label(pen, ink.muted, text, x, labelY, { align: "center" });
  }
}

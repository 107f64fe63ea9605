// The scene of the pool: a tile for each host, and in it a square for each core, gigabyte or GPU.
import { windowOf } from "./bounds.js";
import { ownerColour } from "./colours.js";
import { count, memory, number } from "./format.js";
import { owner } from "./parts.js";
import { hatch, label, outline } from "./pen.js";
import { change } from "./route.js";

// From roomy to tight. The first with which the map fits on a screen is used.
const sizes = [
  { cell: 28, pad: 10, gap: 10, named: true },
  { cell: 20, pad: 8, gap: 8, named: true },
  { cell: 14, pad: 7, gap: 8, named: true },
  { cell: 10, pad: 6, gap: 6, named: true },
  { cell: 7, pad: 3, gap: 4 },
  { cell: 5, pad: 3, gap: 3 },
  { cell: 5, pad: 2, gap: 3 },
  { cell: 4, pad: 2, gap: 3 },
  { cell: 3, pad: 2, gap: 3 },
  { cell: 2, pad: 2, gap: 2 },
];
const screenful = 680;
const textLine = 17;
// In a larger host, a square stands for several cores.
const mostCells = 128;

// resources has what the map can show, by its field in a tile.
export const resources = {
  cpus: { name: "CPUs", perCell: 1, show: number },
  memory_mb: { name: "Memory", perCell: 1024, show: memory },
  gpus: { name: "GPUs", perCell: 1, show: number },
};

const cellsIn = (tiles) => Math.max(1, ...tiles.map((tile) => tile.cells));

// arrange makes all tiles as wide, and each row as tall as its largest host needs.
function arrange(tiles, width, size) {
  const cells = cellsIn(tiles);
  const wide = size.named ? Math.max(Math.ceil(80 / size.cell), Math.min(cells, cells > 64 ? 16 : 8)) : Math.ceil(Math.sqrt(cells));
  const columns = Math.max(1, Math.floor((width + size.gap) / (wide * size.cell + 2 * size.pad + size.gap)));
  const pitch = Math.floor((width + size.gap) / columns);
  const w = size.named ? pitch - size.gap : wide * size.cell + 2 * size.pad;
  const cell = Math.floor((w - 2 * size.pad) / wide), boxes = [];
  let y = 0;
  for (let first = 0; first < tiles.length; first += columns) {
    const row = tiles.slice(first, first + columns);
    const h = Math.ceil(cellsIn(row) / wide) * cell + 2 * size.pad + (size.named ? 2 * textLine : 0);
    boxes.push(...row.map((_, i) => ({ x: i * pitch, y, w, h })));
    y += h + size.gap;
  }
  return { ...size, cell, wide, boxes, height: Math.max(0, y - size.gap) };
}

function paintCores(pen, ink, tile, { x, y }, { cell, wide }) {
  const { cells, field } = tile, side = cell - (cell > 12 ? 2 : cell > 3 ? 1 : 0);
  let drawn = 0, held = 0;
  const paintUpTo = (end, colour) => {
    pen.fillStyle = colour;
    for (; drawn < Math.min(end, cells); drawn++) pen.fillRect(x + (drawn % wide) * cell, y + Math.floor(drawn / wide) * cell, side, side);
  };
  for (const holding of tile.holdings ?? []) {
    held += holding[field] ?? 0;
    paintUpTo(Math.ceil((held * cells) / tile[field]), ownerColour(holding.owner));
  }
  paintUpTo(cells, ink.free);
}

function paintTile(pen, ink, mark, grid) {
  const { tile } = mark, { pad, named } = grid;
  const tone = { Exhausted: ink.warn, Absent: ink.bad, Unhealthy: ink.bad, Drained: ink.muted, Owner: ink.muted }[tile.state];
  const cores = { x: mark.x + pad, y: mark.y + pad + (named ? textLine : 0) };
  paintCores(pen, ink, tile, cores, grid);
  if (tone && tile.state !== "Exhausted") {
    const cells = cellsIn([tile]), { cell, wide } = grid;
    hatch(pen, tone, named ? { ...cores, w: Math.min(cells, wide) * cell - 2, h: Math.ceil(cells / wide) * cell - 2 } : mark, { crossed: true });
  }
  outline(pen, tile.state === "Exhausted" ? ink.full : tone ?? ink.line, mark, { radius: named ? 6 : 2 });
  if (!named) return;
  const room = mark.w - 2 * pad;
  const state = tone ? tile.state : [`${resources[tile.field].show(tile[`free_${tile.field}`] ?? 0)} free`, tile.window ? "maintenance ahead" : tile.detail].filter(Boolean).join(", ");
  label(pen, ink.text, tile.name, cores.x, mark.y + pad + 6, { room });
  label(pen, tone ?? ink.muted, state, cores.x, mark.y + mark.h - pad - 5, { room });
}

// detailOf leaves out the time of a window, which is shown beside it in the viewer's zone.
export const detailOf = (host) => (windowOf(host) ? host.detail?.replace(/(maintenance from|until) [\dT:Z+-]+$/, "").trim() : host.detail);

const describe = (tile) => [
  tile.name,
  [tile.state, detailOf(tile)].filter(Boolean).join(": "),
  windowOf(tile) && `Maintenance ${windowOf(tile)}`,
  `${number(tile.free_cpus)} of ${count(tile.cpus, "CPU")} free`,
  `${memory(tile.free_memory_mb)} of ${memory(tile.memory_mb)} free`,
  tile.gpus && `${number(tile.free_gpus ?? 0)} of ${count(tile.gpus, "GPU")} free`,
  ...(tile.holdings ?? []).slice(0, 12).map((holding) => [owner(holding.owner),
    `: ${count(holding.cpus, "CPU")}, ${memory(holding.memory_mb)}${holding.gpus ? `, ${count(holding.gpus, "GPU")}` : ""}`]),
];

export const hostMap = (hosts, chosen, field) => (width) => {
  const tiles = hosts.map((host) => ({ ...host, field, cells: Math.min(mostCells, Math.ceil(host[field] / resources[field].perCell)) }));
  const grids = sizes.map((size) => arrange(tiles, width, size));
  const grid = grids.find(({ height }) => height <= screenful) ?? grids.at(-1);
  const marks = tiles.map((tile, i) => ({
    ...grid.boxes[i], id: tile.name, tile,
    lines: () => describe(tile), open: () => change({ host: tile.name === chosen ? "" : tile.name }),
  }));
  return {
    height: grid.height, marks,
    paint(pen, ink, picked) {
      for (const mark of marks) {
        paintTile(pen, ink, mark, grid);
        if (mark === picked || mark.id === chosen) outline(pen, ink.accent, mark, { width: 2, radius: grid.named ? 6 : 2 });
      }
    },
  };
};

import { byId, el, fill } from "./dom.js";

const tooltip = byId("tooltip");
const offset = 14;

// showTooltip puts lines beside a point of the window.
export function showTooltip(x, y, lines) {
  fill(tooltip, lines.filter(Boolean).map((line) => el("div", line)));
  tooltip.hidden = false;
  const place = (at, size, room) => `${Math.max(0, at + 2 * offset + size > room ? at - offset - size : at + offset)}px`;
  tooltip.style.left = place(x, tooltip.offsetWidth, innerWidth);
  tooltip.style.top = place(y, tooltip.offsetHeight, innerHeight);
}

export function hideTooltip() {
  tooltip.hidden = true;
}

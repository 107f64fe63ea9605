// An owner has one colour in every view, for as long as the page is open.

const palette = ["#5b8fd6", "#e8a252", "#4db3a1", "#d9738c", "#9a84d6", "#9cba55", "#58b9dc", "#c48a6a", "#d4be52", "#c97fc4"];
const given = new Map();

export const others = "#8b95a3";

export function ownerColour(name) {
  if (!given.has(name)) given.set(name, palette[given.size] ?? `hsl(${(given.size * 137.5) % 360} 45% 60%)`);
  return given.get(name);
}

// inks returns the theme's colours, for drawing on a canvas.
export function inks() {
  const style = getComputedStyle(document.documentElement);
  const names = ["card", "line", "free", "text", "muted", "accent", "good", "warn", "full", "bad", "sans"];
  return Object.fromEntries(names.map((name) => [name, style.getPropertyValue(`--${name}`)]));
}

// The keys that work on every page.
import { byId } from "./dom.js";
import { goLive, nudge } from "./slider.js";
import { toggleTheme } from "./theme.js";

function moveRow(by) {
  const links = [...document.querySelectorAll("main tbody td:first-child a")];
  links[Math.max(0, links.indexOf(document.activeElement) + by)]?.focus();
}

const actions = new Map([
  ...[...document.querySelectorAll("nav a")].map((link, i) => [String(i + 1), () => link.click()]),
  ["/", () => document.querySelector("main input[type=search]")?.focus()],
  ["j", () => moveRow(1)],
  ["k", () => moveRow(-1)],
  ["[", () => nudge(-1)],
  ["]", () => nudge(1)],
  ["l", goLive],
  ["t", toggleTheme],
  ["?", () => byId("keys").showModal()],
]);

export function listenForKeys() {
  byId("theme").onclick = toggleTheme;
  byId("show-keys").onclick = actions.get("?");
  addEventListener("keydown", (event) => {
    if (event.target.matches("input:not([type=range]), select")) {
      if (event.key === "Escape") event.target.blur();
    } else if (actions.has(event.key) && !event.metaKey && event.ctrlKey === event.altKey) {
      // Ctrl with Alt is AltGr, which some layouts need for brackets.
      event.preventDefault();
      actions.get(event.key)();
    }
  });
}

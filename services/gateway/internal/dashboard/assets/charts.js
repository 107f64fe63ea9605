// Share, waiting jobs and licence use against time.
import { others, ownerColour } from "./colours.js";
import { el, fill } from "./dom.js";
import { Drawing } from "./drawing.js";
import { number } from "./format.js";
import { key, shortened, swatch, table } from "./parts.js";
import { plot } from "./plot.js";
import { linkTo } from "./route.js";

const mostAccounts = 12;
const licence = "#6f8fb8";

function chart(title) {
  const [drawing, legend] = [new Drawing(), el("div.legend")];
  return {
    root: el("section.card", el("div.row", el("h2.grow", title), legend), drawing.canvas),
    close: () => drawing.close(),
    show(scene, keys) {
      fill(legend, keys);
      drawing.show(scene, `${title}: ${[...legend.children].map((entry) => entry.textContent).join(", ")}`);
    },
  };
}

const accounts = (users) => table([
  ["Account", (user) => user.name],
  ["CPUs", (user) => number(user.cpus_in_use), ".number"],
  ["Idle", (user) => (user.group || !user.idle ? number(user.idle) : el("a", { href: linkTo("queue", { owner: user.name, state: "idle" }) }, number(user.idle))), ".number"],
  ["Factor", (user) => number(user.factor), ".number"],
  ["Priority", (user) => number(Math.round(user.priority)), ".number"],
], users.sort((a, b) => b.cpus_in_use - a.cpus_in_use || b.usage - a.usage).slice(0, mostAccounts), "Nobody has submitted a job.");

export function chartsView() {
  const [share, waiting, limits] = [chart("Share of CPUs"), chart("Idle jobs"), new Map()];
  const [note, accountCard, small] = [el("p.muted"), el("section.card"), el("div.multiples", waiting.root)];

  function showLimits(charts) {
    for (const [name, shown] of limits) shown.root.hidden = !charts.limits.some((limit) => limit.name === name);
    for (const { name, in_use: values, size } of charts.limits) {
      if (!limits.has(name)) small.append(limits.set(name, chart(name)).get(name).root);
      limits.get(name).show(plot(charts, 170, [{ name: "In use", colour: licence, values }], { name: "Limit", values: size }),
        [el("span", `peak ${number(Math.max(...values))}`), size.at(-1) >= 0 && key(".dashed", `limit ${number(size.at(-1))}`)]);
    }
  }

  return {
    root: el("div.stack", note, el("div.split.level", share.root, accountCard), small),
    close: () => [share, waiting, ...limits.values()].forEach((shown) => shown.close()),
    async update(frame) {
      const [charts, users] = await Promise.all([frame.get("dashboard/charts", { window: frame.window }), frame.get("users", { limit: 10_000 })]);
      // In order of name, so that areas keep their places as shares change.
      const areas = charts.shares.sort((a, b) => !a.owner - !b.owner || a.owner.localeCompare(b.owner))
        .map(({ owner, cpus }) => ({ name: owner ?? "all others", colour: owner ? ownerColour(owner) : others, values: cpus }));
      share.show(plot(charts, 320, areas, { name: "Pool", values: charts.capacity }),
        [...areas.map((area) => el("span", swatch(area.colour), area.name)), key(".dashed", "pool")]);
      waiting.show(plot(charts, 170, [{ name: "Idle", colour: others, values: charts.waiting }]), [el("span", `peak ${number(Math.max(...charts.waiting))}`)]);
      showLimits(charts);
      fill(note, shortened(frame, charts));
      fill(accountCard, el("h2", "Fair share"), accounts(users.items), el("p.muted", "A lower priority is better."));
    },
  };
}

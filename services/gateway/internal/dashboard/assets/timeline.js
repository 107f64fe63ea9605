// Hosts against time, a page of hosts at a time.
import { el, fill } from "./dom.js";
import { Drawing } from "./drawing.js";
import { count, number } from "./format.js";
import { filter, key, owner, pager, shortened } from "./parts.js";
import { tracks } from "./tracks.js";

const pageHosts = 50;
const mostOwners = 16;

export function timelineView() {
  const [drawing, legend, note, pages] = [new Drawing(), el("div.legend.grow"), el("p.muted"), pager()];
  return {
    root: el("section.card", el("div.row", legend, pages.root, filter("match", "Host")), drawing.canvas, note),
    close: () => drawing.close(),
    async update(frame) {
      const skip = Number(frame.params.page) || 0;
      const timeline = await frame.get("dashboard/timeline", { window: frame.window, match: frame.params.match, skip });
      const bars = timeline.tracks.flatMap((track) => track.bars), end = skip + timeline.tracks.length;
      const jobs = (wanted) => new Set(bars.filter(wanted).map((bar) => bar.job)).size;
      fill(legend, [...new Set(bars.map((bar) => bar.owner).filter(Boolean))].sort().slice(0, mostOwners).map(owner),
        key("", "idle"), key(".gang", "gang"), key(".hatch", "reserved"), key(".crossed", "drained"), key(".crossed.bad", "absent or unhealthy"));
      fill(note, timeline.tracks.length ? shortened(frame, timeline) : "No host matches.");
      pages.show(skip ? Math.max(0, skip - pageHosts) : undefined, end < timeline.hosts ? end : undefined,
        `${number(skip + 1)} to ${number(end)} of ${number(timeline.hosts)}`);
      drawing.show(tracks(timeline), `Timeline of ${count(timeline.tracks.length, "host")}: ${count(jobs((bar) => bar.kind === "run"), "job")}, ` +
        `${count(jobs((bar) => bar.nodes), "gang")}, ${count(jobs((bar) => bar.kind === "reservation"), "reservation")}`);
    },
  };
}

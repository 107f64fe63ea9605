// The pool in a few figures, above every view.
import { byId, el, fill } from "./dom.js";
import { number } from "./format.js";

const figure = (name, value, ...notes) => el("div", el("dt", name), el("dd", number(value ?? 0), notes));
const note = (n, text, tone) => n > 0 && el(`small.${tone}`, `${number(n)} ${text}`);

export function showFigures({ jobs, hosts, drained, unhealthy, absent, cpus, busy_cpus: busy }) {
  fill(byId("figures"),
    figure("CPUs in use", busy, el("small.muted", `of ${number(cpus)}`)),
    figure("Hosts", hosts, note(drained, "drained", "muted"), note(unhealthy, "unhealthy", "bad"), note(absent, "absent", "bad")),
    figure("Running", jobs.running),
    figure("Idle", jobs.idle),
    figure("Held", jobs.held),
    figure("Completed", jobs.completed, note(jobs.failed, "failed", "bad")));
}

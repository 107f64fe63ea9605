// The pool in a few figures, above every view.
import { byId, el, fill } from "./dom.js";
import { memory, number } from "./format.js";
import { linkTo } from "./route.js";

const figure = (name, href, value, ...notes) => el("div", el("dt", name), el("dd", el("a", { href }, value), notes));
const note = (n, text, tone, href) => n > 0 && el("small", el(`a.${tone}`, { href }, `${number(n)} ${text}`));
const of = (all) => el("small.muted", `of ${all}`);
const hostsThat = (match) => linkTo("pool", { match });
const jobsThat = (state) => linkTo("queue", { state });

export function showFigures({ jobs, hosts, drained, unhealthy, absent, ...pool }) {
  fill(byId("figures"),
    figure("CPUs in use", linkTo("pool"), number(pool.busy_cpus), of(number(pool.cpus))),
    figure("Memory in use", linkTo("pool", { show: "memory_mb" }), memory(pool.busy_memory_mb), of(memory(pool.memory_mb))),
    pool.gpus > 0 && figure("GPUs in use", linkTo("pool", { show: "gpus" }), number(pool.busy_gpus), of(number(pool.gpus))),
    figure("Hosts", linkTo("pool"), number(hosts), note(drained, "drained", "muted", hostsThat("Drained")),
      note(unhealthy, "unhealthy", "bad", hostsThat("Unhealthy")), note(absent, "absent", "bad", hostsThat("Absent"))),
    figure("Running", jobsThat("running,suspended"), number(jobs.running ?? 0)),
    figure("Idle", jobsThat("idle"), number(jobs.idle ?? 0)),
    figure("Held", jobsThat("held"), number(jobs.held ?? 0)),
    figure("Completed", jobsThat("completed"), number(jobs.completed ?? 0), note(jobs.failed, "failed", "bad", jobsThat("failed"))));
}

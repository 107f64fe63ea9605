// What jobs asked for and used, how they failed, and what to ask for next time.
import { el, fill } from "./dom.js";
import { Drawing } from "./drawing.js";
import { count, disk, duration, exit, hours, memory, number, percent } from "./format.js";
import { histogram } from "./histogram.js";
import { hostLink, jobLink, nodeName, table } from "./parts.js";

const cpus = (n) => n.toFixed(n % 1 ? 2 : 0);

const figures = (report) => [
  ["Memory", report.request_memory_mb, report.peak_memory_mb, memory],
  ["Disk", report.request_disk_kb, report.peak_disk_kb, disk],
  ["CPUs", report.request_cpus, report.used_cpus, cpus],
  ["CPU efficiency", {}, report.cpu_efficiency, percent],
  ["Run time", report.request_time_s, report.run_time_s, duration],
  ["Wait", {}, report.wait_s, duration],
].map(([name, asked, used, show]) => ({ name, asked, used, show })).filter(({ used }) => used.count > 0);

const requested = ({ asked, show }) => asked.count > 0 && (asked.min === asked.max ? show(asked.max) : `${show(asked.min)} to ${show(asked.max)}`);

const spreads = (rows) => table([
  ["", (row) => row.name],
  ["Requested", requested, ".number"],
  ...[["Min", "min"], ["Median", "median"], ["95%", "p95"], ["Max", "max"]].map(([heading, field]) => [heading, (row) => row.show(row.used[field]), ".number"]),
], rows, "No job has ended yet.");

export const heldAndBusy = ({ core_hours: held, cpu_hours: busy, gpu_hours: gpus }) =>
  held > 0 && `${hours(held)} core-hours held, ${percent(busy / held)} of that busy${gpus > 0 ? `, and ${hours(gpus)} GPU-hours` : ""}`;

const failures = (items) => table([
  ["Failure", (failure) => (failure.hold_code ? el("span.warn", `held, code ${failure.hold_code}`) : el("span.bad", exit(failure)))],
  ["Host", (failure) => (failure.other_hosts ? `${number(failure.other_hosts)} others` : failure.host && hostLink(failure.host))],
  ["Jobs", (failure) => [number(failure.jobs), failure.host_jobs && el("span.muted", ` of ${number(failure.host_jobs)}`)], ".number"],
  ["First", (failure) => [jobLink(failure.first), nodeName(failure)]],
  ["Last line of its stderr", (failure) => [failure.stderr && el("code", failure.stderr), failure.hold_reason && el("p.muted", failure.hold_reason)], ".prose"],
], items);

const advice = (suggestions) => el("pre.advice", suggestions.flatMap(({ command, value, reason }) => [el("span.muted", `# ${reason}\n`), `${command} = ${value}\n`]));

function chart(name) {
  const [drawing, legend] = [new Drawing(), el("span.muted")];
  const root = el("section.card", el("div.row", el("h2.grow", name), legend), drawing.canvas);
  return {
    root, close: () => drawing.close(),
    show(rows) {
      const row = rows.find((figure) => figure.name === name);
      root.hidden = !row;
      if (!row) return;
      fill(legend, requested(row) && `requested ${requested(row)}`);
      const request = row.show === percent ? 1 : row.asked.min === row.asked.max && row.asked.max;
      drawing.show(histogram(row.used, request, row.show),
        `${name} of ${count(row.used.count, "job")}: ${row.show(row.used.min)} to ${row.show(row.used.max)}`);
    },
  };
}

export function reportPane() {
  const charts = ["Memory", "Run time", "CPU efficiency"].map(chart);
  const [spreadCard, adviceCard, failureCard] = [el("section.card"), el("section.card"), el("section.card")];
  return {
    root: el("div.stack", failureCard, el("div.multiples", spreadCard, adviceCard), el("div.multiples", charts.map(({ root }) => root))),
    close: () => charts.forEach((shown) => shown.close()),
    show(report) {
      const rows = figures(report);
      fill(failureCard, report.failures.length > 0 && [el("h2", "Failures"), failures(report.failures)]);
      fill(spreadCard, el("div.row", el("h2.grow", "Requested and used"), el("span.muted", heldAndBusy(report))), spreads(rows));
      fill(adviceCard, report.suggestions.length > 0 && [el("h2", "For the next submit file"), advice(report.suggestions)]);
      charts.forEach((shown) => shown.show(rows));
    },
  };
}

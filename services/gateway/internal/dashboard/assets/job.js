// One job: what it is, why it waits, what has happened to it and what it prints.
import { actions } from "./actions.js";
import { el, fill } from "./dom.js";
import { between, count, exit, memory, moment, used } from "./format.js";
import { outputPane } from "./output.js";
import { facts, hostLink, jobBadge, owner } from "./parts.js";
import { linkTo } from "./route.js";
import { Story } from "./story.js";

const mostHosts = 24;

const pairs = (object = {}) => Object.entries(object).map(([name, value]) => `${name} = ${value}`).join(", ");
const code = (text) => text && el("code", text);

function details(job, now) {
  const hosts = [...new Set(job.hosts)], cluster = job.id.split(".")[0];
  const request = [count(job.request_cpus, "CPU"), memory(job.request_memory_mb), job.request_gpus && count(job.request_gpus, "GPU"),
    ...Object.entries(job.resources ?? {}).map(([resource, amount]) => `${amount} ${resource}`)];
  const end = job.finished_at ?? (job.state === "running" && now);
  return facts([
    ["Owner", owner(job.owner)],
    ["Group", job.accounting_group],
    ["Cluster", el("a", { href: linkTo("queue", { cluster, state: "idle,running,suspended,held,completed,removed" }) }, cluster)],
    ["Command", code([job.executable, ...(job.arguments ?? [])].join(" "))],
    ["Directory", code(job.initial_dir)],
    ["Request", (job.machine_count > 1 ? `${job.machine_count} nodes of ` : "") + request.filter(Boolean).join(", ")],
    ["Requirements", code(job.requirements)],
    ["Attributes", code(pairs(job.attributes))],
    ["Limits", pairs(job.concurrency_limits)],
    ["After", job.after?.join(", ")],
    ["Hosts", hosts.length > 0 && [...hosts.slice(0, mostHosts).flatMap((host) => [hostLink(host), " "]), hosts.length > mostHosts && "…"]],
    ["Submitted", moment(job.submitted_at)],
    ["Started", job.started_at && moment(job.started_at) + (job.attempts > 1 ? `, attempt ${job.attempts}` : "")],
    ["Run time", job.started_at && end && between(job.started_at, end)],
    ["Result", job.state === "completed" && exit(job)],
    ["Used", job.usage && used(job.usage)],
  ]);
}

const reasons = (why) => [
  el(why.never ? "h2.bad" : "h2", why.summary),
  el("div.muted", (why.details ?? []).map((line) => el("p", line))),
  why.suggestion && el("p", why.suggestion),
];

export function jobView({ id, me, refresh }) {
  const path = encodeURIComponent(id);
  const [heading, whyCard, factCard, storyCard] = [el("div.row.grow"), el("section.card"), el("section.card"), el("section.card")];
  const [buttons, output, story] = [actions(path, me, refresh), outputPane(path), new Story(id)];
  const root = el("div.stack", { hidden: true },
    el("section.card", el("div.row", heading, buttons.root)),
    el("div.split", el("div.stack", whyCard, output.root), el("div.stack", factCard, storyCard)));
  return {
    root,
    close: output.close,
    async update(frame) {
      const job = await frame.get(`jobs/${path}`).catch((error) => {
        root.hidden ||= error.status === 404;
        throw error;
      });
      root.hidden = false;
      fill(heading, el("h1", job.id, job.batch_name && el("span.muted", ` ${job.batch_name}`)), jobBadge(job));
      fill(factCard, details(job, frame.now));
      buttons.show(job, frame.past);
      output.show(job, frame.past);
      fill(storyCard, el("h2", "Story"), await story.tell(frame));
      fill(whyCard, (job.state === "idle" || job.state === "held") && reasons(await frame.get(`jobs/${path}/why`)));
    },
  };
}

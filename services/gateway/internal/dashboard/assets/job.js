// One job: what it is, why it waits, what has happened to it and what it prints.
import { actions } from "./actions.js";
import { el, fill } from "./dom.js";
import { between, count, disk, duration, exit, failed, memory, moment, used } from "./format.js";
import { outputPane } from "./output.js";
import { awaitsOutputs, clusterLink, facts, hostLink, jobBadge, meter, nodeName, owner, table } from "./parts.js";
import { Story } from "./story.js";
import { workflowPane } from "./workflow.js";

const mostHosts = 24;

const pairs = (object = {}) => Object.entries(object).map(([name, value]) => `${name} = ${value}`).join(", ");
const code = (text) => text && el("code", text);

function details(job, now) {
  const hosts = [...new Set(job.hosts)], cluster = job.id.split(".")[0];
  const request = [count(job.request_cpus, "CPU"), memory(job.request_memory_mb), job.request_gpus && count(job.request_gpus, "GPU"),
    ...Object.entries(job.resources ?? {}).map(([resource, amount]) => `${amount} ${resource}`)];
  const rerunOf = job.attributes?.RerunOf;
  const attributes = Object.fromEntries(Object.entries(job.attributes ?? {}).filter(([name]) => !/^(DAG|RerunOf$)/.test(name)));
  const end = job.finished_at ?? (job.state === "running" && !awaitsOutputs(job) && now);
  return facts([
    ["Owner", owner(job.owner)],
    ["Group", job.accounting_group],
    ["Cluster", clusterLink(cluster)],
    ["Workflow", job.workflow && clusterLink(job.workflow)],
    ["Rerun of", Number(rerunOf) > 0 && clusterLink(Number(rerunOf))],
    ["Command", code([job.executable, ...(job.arguments ?? [])].join(" "))],
    ["Directory", code(job.initial_dir)],
    ["Request", (job.machine_count > 1 ? `${job.machine_count} nodes of ` : "") + request.filter(Boolean).join(", ")],
    ["Requirements", code(job.requirements)],
    ["Attributes", code(pairs(attributes))],
    ["Limits", pairs(job.concurrency_limits)],
    ["After", job.after?.join(", ")],
    ["After any end of", job.after_any?.join(", ")],
    ["Image", code(job.container_image)],
    ["Hosts", hosts.length > 0 && [...hosts.slice(0, mostHosts).flatMap((host) => [hostLink(host), " "]), hosts.length > mostHosts && "…"]],
    ["Submitted", moment(job.submitted_at)],
    ["Started", job.started_at && moment(job.started_at) + (job.attempts > 1 ? `, attempt ${job.attempts}` : "")],
    ["Run time", job.started_at && end && between(job.started_at, end)],
    ["Result", (job.state === "completed" || failed(job)) && exit(job)],
    ["Finished", job.finished_at && moment(job.finished_at)],
    ["Used", job.usage && used(job.usage)],
  ]);
}

// usage holds what a job has used against its request. Its figures are live while it runs.
function usage(job, now) {
  const { user_cpu_s: user = 0, system_cpu_s: system = 0, peak_memory_mb: peak, peak_disk_kb: kb } = job.usage ?? {};
  const until = job.measured_at ?? job.finished_at, seconds = (new Date(until) - new Date(job.started_at)) / 1000;
  const cpus = job.request_cpus * job.machine_count, limit = job.allowed_execute_duration_s, running = job.state === "running" && !awaitsOutputs(job);
  const ran = running ? (now - new Date(job.started_at)) / 1000 : seconds;
  const rows = [
    ["Peak memory", peak > 0 && peak, job.request_memory_mb, memory],
    // The CPU time is that of all attempts, and the start that of the last.
    ["CPUs busy", job.attempts === 1 && seconds > 0 && (user + system) / seconds, cpus, (n) => n.toFixed(n % 1 ? 2 : 0)],
    ["Peak disk", kb >= 1024 && kb, job.request_disk_kb, disk],
    ["Time", limit > 0 && ran > 0 && ran, limit, duration],
  ].filter(([, value]) => value !== false);
  return rows.length > 0 && [
    el("div.row", el("h2.grow", running ? "Using" : "Used"), job.measured_at && el("span.muted", `measured ${moment(job.measured_at)}`)),
    table([
      ["", ([name]) => name],
      ["", ([, value, most, show]) => [show(value), most && el("span.muted", ` of ${show(most)}`)], ".number"],
      ["", ([name, value, most]) => most && meter(value, most, value > 0.9 * most && name !== "CPUs busy" ? "var(--full)" : "")],
    ], rows),
  ];
}

const runsWorkflow = (job) => job.universe === "local" && job.api_access && job.executable === "roost";

const reasons = (why) => [
  el(why.never ? "h2.bad" : "h2", why.summary),
  el("div.muted", (why.details ?? []).map((line) => el("p", line))),
  why.suggestion && el("p", why.suggestion),
];

export function jobView({ id, me, refresh }) {
  const path = encodeURIComponent(id);
  const [heading, whyCard, factCard, storyCard] = [el("div.row.grow"), el("section.card"), el("section.card"), el("section.card")];
  const [buttons, output, story] = [actions(path, me, refresh), outputPane(path), new Story(id)];
  const [usageCard, workflow] = [el("section.card.headless"), workflowPane()];
  const root = el("div.stack", { hidden: true },
    el("section.card", el("div.row", heading, buttons.root)),
    el("div.split", el("div.stack", whyCard, workflow.root, output.root), el("div.stack", usageCard, factCard, storyCard)));
  return {
    root,
    close: () => [output, workflow].forEach((pane) => pane.close()),
    async update(frame) {
      const job = await frame.get(`jobs/${path}`).catch((error) => {
        root.hidden ||= error.status === 404;
        throw error;
      });
      root.hidden = false;
      fill(heading, el("h1", job.id, job.batch_name && el("span.muted", ` ${job.batch_name}`)), nodeName(job), jobBadge(job));
      fill(usageCard, usage(job, frame.now));
      fill(factCard, details(job, frame.now));
      buttons.show(job, frame.past);
      output.show(job, frame.past);
      fill(storyCard, el("h2", "Story"), await story.tell(frame));
      fill(whyCard, (job.state === "idle" || job.state === "held" || awaitsOutputs(job)) && reasons(await frame.get(`jobs/${path}/why`)));
      await workflow.show(frame, runsWorkflow(job) && parseInt(job.id));
    },
  };
}

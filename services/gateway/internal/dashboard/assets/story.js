// A job's story, told from its events.
import { events } from "./api.js";
import { el } from "./dom.js";
import { exit, moment, some } from "./format.js";

const mostLines = 200;

const hostsOf = (slots = []) => [...new Set(slots.map((slot) => slot.host))];
const capitalized = (text) => text.charAt(0).toUpperCase() + text.slice(1);

// The server's sentence tells each event but these: the steps of a claim are
// left out, and a gang's nodes make one line.
const untold = ["slot.matched", "slot.claimed", "node.exited", "claim.deactivated", "claim.released"];
const retold = {
  "job.submitted": ({ data }) => `Submitted${data.count > 1 ? `, one of ${data.count}` : ""}`,
  "reservation.made": ({ data }) => `Reserved ${some([...hostsOf(data.slots), ...Object.keys(data.limits ?? {})])}`,
  "claim.activated": ({ data }, matched) => !data.node && `Started on ${some(hostsOf(matched))}`,
  "job.vacating": ({ data, sentence }) => data.cause !== "done" && sentence,
  "job.edited": ({ data, sentence }) => !data.edit.attributes?.DAG_NodesDone && sentence,
  "job.completed": ({ data }) => `Completed: ${exit(data)}`,
};

// Story reads each part of the log once.
export class Story {
  #lines = [];
  #matched = [];
  #read = 0;

  constructor(id) {
    this.id = id;
  }

  async tell({ seq, signal }) {
    if (seq > this.#read) {
      for await (const event of events({ job: this.id, after: this.#read, until: seq, describe: true }, signal)) {
        this.#take(event);
        if (this.#read === Infinity) break;
      }
      this.#read = Math.max(this.#read, seq);
    }
    return el("ol.story", this.#lines.filter((line) => line.seq <= seq).slice(-mostLines).map(({ time, text, actor }) =>
      el("li", el("span.muted", moment(time)), el("span", text, !actor.includes(":") && el("span.muted", ` · ${actor}`)))));
  }

  #take(event) {
    const { seq, time, type, actor, data, sentence } = event;
    if (seq <= this.#read) return;
    this.#read = type === "job.completed" || type === "job.removed" ? Infinity : seq;
    if (type === "slot.matched") (this.#matched = data.node ? this.#matched : []).push(data);
    const text = !untold.includes(type) && capitalized((retold[type] ? retold[type](event, this.#matched) : sentence) || "");
    if (text && text !== this.#lines.at(-1)?.text) this.#lines.push({ seq, time, text, actor });
  }
}

// A job's story, told from its events.
import { events } from "./api.js";
import { el } from "./dom.js";
import { exit, moment, some } from "./format.js";

const mostLines = 200;

const because = (text, reason) => (reason ? `${text}: ${reason}` : text);
const hostsOf = (slots = []) => [...new Set(slots.map((slot) => slot.host))];

const sentences = {
  "job.submitted": (data) => `Submitted${data.count > 1 ? `, one of ${data.count}` : ""}`,
  "reservation.made": (data) => `Reserved ${some([...hostsOf(data.slots), ...Object.keys(data.limits ?? {})])}`,
  "reservation.ended": () => "The reservation ended",
  "slot.refused": (data) => because(`${data.host} refused it`, data.reason),
  "claim.activated": (data, matched) => !data.node && `Started on ${some(hostsOf(matched))}`,
  "job.suspended": (data) => `Suspended on ${data.host}`,
  "job.resumed": (data) => `Resumed on ${data.host}`,
  "job.vacating": (data) => data.cause !== "done" && because(`Asked to stop (${data.cause})`, data.reason),
  "job.requeued": (data) => because(`Queued again (${data.cause})`, data.reason),
  "job.held": (data) => because("Held", data.reason),
  "job.released": (data) => because("Released", data.reason),
  "job.edited": (data) => `Edited: ${Object.keys(data.edit).join(", ")}`,
  "job.removed": (data) => because("Removed", data.reason),
  "job.completed": (data) => `Completed: ${exit(data)}`,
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
      for await (const event of events({ job: this.id, after: this.#read, until: seq }, signal)) {
        this.#take(event);
        if (this.#read === Infinity) break;
      }
      this.#read = Math.max(this.#read, seq);
    }
    return el("ol.story", this.#lines.filter((line) => line.seq <= seq).slice(-mostLines).map(({ time, text, actor }) =>
      el("li", el("span.muted", moment(time)), el("span", text, !actor.includes(":") && el("span.muted", ` · ${actor}`)))));
  }

  #take({ seq, time, type, actor, data }) {
    if (seq <= this.#read) return;
    this.#read = type === "job.completed" || type === "job.removed" ? Infinity : seq;
    if (type === "slot.matched") (this.#matched = data.node ? this.#matched : []).push(data);
    const text = sentences[type]?.(data, this.#matched);
    if (text && text !== this.#lines.at(-1)?.text) this.#lines.push({ seq, time, text, actor });
  }
}

// What a job prints, as it prints it.
import { Problem, request, texts } from "./api.js";
import { el } from "./dom.js";
import { failed } from "./format.js";
import { sleep } from "./live.js";

const shownCharacters = 200_000;
const mostCharacters = 32_000_000;
const retryPause = 2000;

export function outputPane(id) {
  const text = el("pre.output", { tabIndex: 0, "aria-label": "Output" }), note = el("p.muted");
  const stream = el("select", { "aria-label": "Stream", onchange: pick }, el("option", "stdout"), el("option", "stderr"));
  const node = el("input.node", { type: "number", min: 0, value: 0, onchange: restart });
  const nodeField = el("label.row.muted", { hidden: true }, "Node", node);
  let reading, showing, printed, due, picked;

  function pick() {
    picked = true;
    restart();
  }

  function paint() {
    const atEnd = text.scrollHeight - text.scrollTop - text.clientHeight < 20;
    [text.textContent, due] = [printed, undefined];
    if (atEnd) text.scrollTop = text.scrollHeight;
  }

  async function read(signal) {
    const response = await request(`jobs/${id}/${stream.value}`, { node: node.value, follow: true }, { signal });
    let total = 0;
    for await (const more of texts(response)) {
      printed = (printed + more).slice(-shownCharacters);
      if (!due) due = setTimeout(paint, 50);
      if ((total += more.length) > mostCharacters) return `There is more than a page can hold. Use: roost logs ${id}`;
      if (total > shownCharacters) note.textContent = `This is the end of it. For all, use: roost logs ${id}`;
    }
    return note.textContent;
  }

  // A browser has few connections to a server, so a hidden tab gives its own back.
  async function restart() {
    reading?.abort();
    if (document.hidden || showing === undefined) return;
    const { signal } = (reading = new AbortController());
    [printed, text.textContent, note.textContent, text.hidden] = ["", "", "", showing === "past"];
    try {
      note.textContent = text.hidden ? "Output is not in the log, so it shows only in the present." : await read(signal);
    } catch (error) {
      if (signal.aborted) return;
      [note.textContent, text.hidden] = [error.message, !printed];
      if (error instanceof Problem && error.status < 500) return;
      await sleep(retryPause);
      if (!signal.aborted) restart();
    }
  }

  document.addEventListener("visibilitychange", restart);
  return {
    root: el("section.card", el("div.row", el("h2.grow", "Output"), nodeField, stream), text, note),
    show(job, past) {
      node.max = (job.hosts?.length ?? 1) - 1;
      nodeField.hidden = node.max === "0";
      // The cause of a failure is most often in stderr, so that comes first unless the viewer has picked.
      const wanted = past ? "past" : job.attempts, first = picked ? stream.value : failed(job) ? "stderr" : "stdout";
      if (showing === wanted && stream.value === first) return;
      [showing, stream.value] = [wanted, first];
      restart();
    },
    close() {
      document.removeEventListener("visibilitychange", restart);
      reading?.abort();
    },
  };
}

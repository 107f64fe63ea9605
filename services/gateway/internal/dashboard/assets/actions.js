// Hold, release and remove.
import { request } from "./api.js";
import { el } from "./dom.js";
import { awaitsOutputs, mayChange } from "./parts.js";

export function actions(id, me, refresh) {
  const error = el("span.bad", { role: "alert" });
  const send = (method, path) => async () => {
    confirm.close();
    error.textContent = await request(`jobs/${id}${path}`, {}, { method }).then(async (answer) => (await answer.json()).warning ?? "", (refusal) => refusal.message);
    refresh();
  };
  const confirm = el("dialog.card", el("h2", `Remove job ${id}?`), el("p.muted", "It is stopped and leaves the queue for good."),
    el("div.row", el("button", { onclick: () => confirm.close() }, "Keep it"), el("button.bad", { id: "confirm", onclick: send("DELETE", "") }, "Remove")));
  const hold = el("button", { id: "hold", onclick: send("POST", "/hold") }, "Hold");
  const release = el("button", { id: "release", onclick: send("POST", "/release") }, "Release");
  const remove = el("button.bad", { id: "remove", onclick: () => confirm.showModal() }, "Remove");
  const root = el("div.row", { hidden: true }, error, hold, release, remove, confirm);
  return {
    root,
    show(job, past) {
      root.hidden = past || !mayChange(me, job) || job.state === "completed" || job.state === "removed";
      release.disabled = job.state !== "held";
      hold.disabled = !release.disabled || Boolean(awaitsOutputs(job));
    },
  };
}

// The time bar, which moves the whole page into the past.
import { byId } from "./dom.js";
import { moment } from "./format.js";
import { change, route } from "./route.js";

const [slider, field, lengths, live] = ["slider", "moment", "window", "live"].map(byId);
const steps = Number(slider.max);
const settleTime = 120;

// The slider's ends stand still while the page is in the past.
let range;
let settling;

export const windowSeconds = () => Number(route().params.window) || 3600;

function showMoment(time) {
  const local = new Date(time - new Date(time).getTimezoneOffset() * 60_000);
  if (document.activeElement !== field) field.value = local.toISOString().slice(0, 19);
  slider.setAttribute("aria-valuetext", moment(time));
}

const goTo = (time) => change({ at: time && new Date(time).toISOString() }, { replace: Boolean(time && route().params.at) });

function slide() {
  if (!range) return;
  const time = range.from + ((range.to - range.from) * slider.value) / steps;
  showMoment(time);
  clearTimeout(settling);
  settling = setTimeout(() => {
    settling = undefined;
    goTo(Number(slider.value) === steps && range.reachesNow ? undefined : time);
  }, settleTime);
}

export function nudge(direction) {
  slider.value = Number(slider.value) + (direction * steps) / 50;
  slide();
}

export const goLive = () => goTo(undefined);

// showTime places the slider at the time of the page, in a log that began at another.
export function showTime(time, began, past) {
  const length = windowSeconds() * 1000;
  if (settling) return;
  if (!past || range?.length !== length || time < range.from || time > range.to) {
    const now = past ? Math.max(Date.now(), time) : time;
    const reachesNow = now - time <= length;
    const to = reachesNow ? now : time + length / 2;
    range = { from: Math.min(time, Math.max(began, to - length)), to, length, reachesNow };
  }
  slider.value = past ? (steps * (time - range.from)) / (range.to - range.from) : steps;
  lengths.value = windowSeconds();
  byId("slider-start").textContent = moment(range.from);
  showMoment(time);
}

slider.oninput = slide;
live.onclick = goLive;
lengths.onchange = () => change({ window: lengths.value });
field.onchange = () => field.value && goTo(Date.parse(field.value) < Date.now() ? Date.parse(field.value) : undefined);

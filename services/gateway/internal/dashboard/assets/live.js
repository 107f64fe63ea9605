// Keeps a page up to date, at a pace that the pool can afford.
import { firstEvent } from "./api.js";

const leastPause = 700;
// A page rests this many times as long as its last update took.
const restFactor = 4;
// Ages and time axes move on, events or none.
const longestWait = 4000;
const retryPause = 2000;

export const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));

export async function visible() {
  while (document.hidden) await new Promise((wake) => document.addEventListener("visibilitychange", wake, { once: true }));
}

// Only the first new event is asked for: a busy pool makes more than a page could read.
const nextEvent = (after, signal) =>
  firstEvent({ after, follow: true }, AbortSignal.any([signal, AbortSignal.timeout(longestWait)])).catch(() => {});

// follow calls update until the signal aborts. It returns the last event that it
// shows, or nothing if what it shows cannot change.
export async function follow(update, failed, signal) {
  while (!signal.aborted) {
    const began = performance.now();
    try {
      const seq = await update();
      if (seq === undefined) return;
      await sleep(Math.max(leastPause, restFactor * (performance.now() - began)));
      await nextEvent(seq, signal);
    } catch (error) {
      if (signal.aborted) return;
      failed(error);
      await sleep(retryPause);
    }
    await visible();
  }
}

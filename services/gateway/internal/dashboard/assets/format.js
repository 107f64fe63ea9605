// Figures and times as people read them.

const numbers = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const clocks = new Intl.DateTimeFormat("en", { timeStyle: "medium", hourCycle: "h23" });
const days = new Intl.DateTimeFormat("en", { month: "short", day: "numeric" });

export const number = numbers.format;

export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

export const memory = (mb) => (mb >= 1024 ? `${number(mb / 1024)} GB` : `${mb} MB`);
export const disk = (kb) => (kb >= 1024 ? memory(Math.round(kb / 1024)) : `${kb} KB`);
export const percent = (share) => `${Math.round(100 * share)}%`;
// hours shows two figures of less than one, so that a short sweep does not come to 0.
export const hours = (h) => (h > 0 && h < 1 ? h.toFixed(1 - Math.floor(Math.log10(h))) : number(h));

export const clock = (time) => clocks.format(new Date(time));

export const day = (time) => days.format(new Date(time));

// moment names the day only if it is not today.
export const moment = (time) => (new Date(time).toDateString() === new Date().toDateString() ? "" : `${day(time)}, `) + clock(time);

export function duration(seconds) {
  const s = Math.max(0, seconds);
  if (s > 0 && s < 0.9995) return `${Math.round(s * 1000)} ms`;
  if (s < 60) return `${s < 10 ? number(s) : Math.floor(s)} s`;
  if (s < 3600) return `${Math.floor(s / 60)} min ${Math.floor(s % 60)} s`;
  if (s < 86400) return `${Math.floor(s / 3600)} h ${Math.floor((s % 3600) / 60)} min`;
  return `${Math.floor(s / 86400)} d ${Math.floor((s % 86400) / 3600)} h`;
}

export const between = (from, to) => duration((new Date(to) - new Date(from)) / 1000);

export const exit = ({ exit_code: code, exit_signal: signal }) => (signal ? `killed by signal ${signal}` : `exited with code ${code}`);

export const failed = (job) => Boolean(job.exit_code || job.exit_signal);

export const some = (names, most = 8) =>
  names.slice(0, most).join(", ") + (names.length > most ? ` and ${number(names.length - most)} more` : "");

export const used = ({ user_cpu_s: user = 0, system_cpu_s: system = 0, peak_memory_mb: peak, peak_disk_kb: kb }) =>
  [`${duration(user + system)} of CPU`, peak && `${memory(peak)} of memory`, kb >= 1024 && `${disk(kb)} of disk`].filter(Boolean).join(", ");

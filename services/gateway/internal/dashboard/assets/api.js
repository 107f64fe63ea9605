// Requests to the pool. The token is kept for this tab alone, and travels only in a header.
import { query } from "./route.js";

const stored = "roost.token";

export const token = {
  get: () => sessionStorage.getItem(stored),
  set: (secret) => sessionStorage.setItem(stored, secret),
  forget: () => sessionStorage.removeItem(stored),
};

// Problem is a refusal by the pool.
export class Problem extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

export async function request(path, params = {}, options = {}) {
  const response = await fetch(`v1/${path}${query(params)}`, {
    ...options, cache: "no-store", headers: { Authorization: `Bearer ${token.get()}` },
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  throw new Problem(response.status, problem.detail ?? `The server answered ${response.status}.`);
}

export const get = async (path, params, signal) => (await request(path, params, { signal })).json();

// texts yields an answer's text as it comes. The reader may stop early.
export async function* texts(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  try {
    for (let chunk; !(chunk = await reader.read()).done;) yield chunk.value;
  } finally {
    reader.cancel().catch(() => {});
  }
}

export async function* events(params, signal) {
  let rest = "";
  for await (const text of texts(await request("events", params, { signal }))) {
    const lines = (rest + text).split("\n");
    rest = lines.pop();
    yield* lines.filter(Boolean).map((line) => JSON.parse(line));
  }
}

export async function firstEvent(params, signal) {
  for await (const event of events({ ...params, limit: 1 }, signal)) return event;
}

// Signing in and out.
import { get, token } from "./api.js";
import { byId } from "./dom.js";
import { sleep } from "./live.js";

const retryPause = 1000;

// takeLink moves the secret of a sign-in link out of the address bar and the tab's history.
export function takeLink() {
  const secret = new URLSearchParams(location.hash.slice(1)).get("token");
  if (secret === null) return false;
  history.replaceState(null, "", location.pathname);
  token.set(secret);
  return true;
}

// signIn returns who the viewer is, once it has a token that may see the pool.
export async function signIn() {
  const form = byId("sign-in");
  let submitted;
  form.onsubmit = (event) => {
    event.preventDefault();
    token.set(byId("token").value.trim());
    form.reset();
    submitted();
  };
  for (;;) {
    const tries = [new Promise((resolve) => (submitted = resolve))];
    try {
      if (token.get()) {
        const me = await get("whoami");
        if (me.role === "agent") throw new Error("An agent's token cannot see the pool.");
        form.hidden = true;
        return me;
      }
    } catch (error) {
      byId("sign-in-error").textContent = error.message;
      // The token may be good, and the server out of reach.
      if (error instanceof TypeError || error.status >= 500) tries.push(sleep(retryPause));
    }
    form.hidden = false;
    byId("token").focus();
    await Promise.race(tries);
  }
}

export function signOut() {
  token.forget();
  location.reload();
}

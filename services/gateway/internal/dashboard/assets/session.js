// Signing in and out.
import { get, token } from "./api.js";
import { byId } from "./dom.js";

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
  for (;;) {
    try {
      if (token.get()) {
        const me = await get("whoami");
        if (me.role === "agent") throw new Error("An agent's token cannot see the pool.");
        form.hidden = true;
        return me;
      }
    } catch (error) {
      byId("sign-in-error").textContent = error.message;
    }
    form.hidden = false;
    byId("token").focus();
    await new Promise((submitted) => {
      form.onsubmit = (event) => submitted(event.preventDefault());
    });
    token.set(byId("token").value.trim());
    form.reset();
  }
}

export function signOut() {
  token.forget();
  location.reload();
}

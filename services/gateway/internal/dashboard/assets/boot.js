// A browser never asks again for a file that failed to load, as one does when
// the server restarts or the network changes. So the page starts over.
addEventListener("error", ({ target }) => target.matches?.("script, link[rel=stylesheet]") && setTimeout(() => location.reload(), 1000), true);

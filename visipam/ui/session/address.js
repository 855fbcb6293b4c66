// Writes the session's address. A change adds one entry to the history, and an arrival adds none. See address.py.
const bar = (window.visipamAddress ??= listen({ number: -1 }));

function listen(bar) {
  addEventListener("popstate", () => (bar.arrival = null));
  // Tells the page that a reload brings whose session to take over, uploads and all.
  const handOver = (seconds) =>
    (document.cookie = `visipam-tab=${bar.token}; max-age=${seconds}; path=/; SameSite=Strict`);
  addEventListener("pagehide", () => handOver(60));
  addEventListener("pageshow", () => handOver(0));
  handOver(0);
  guardClicks(bar);
  return bar;
}

export default function ({ data }) {
  // A server that was started again has a new session, which only the address can fill.
  if ((bar.token ??= data.token) !== data.token) return location.reload();
  bar.offers = data.offers;
  const here = location.pathname.split("/").at(-1) || "home";
  if (data.number <= bar.number || here !== data.on) return;
  const address = `./${data.page === "home" ? "" : data.page}${data.query && "?"}${data.query}`;
  const changed = bar.arrival === data.arrival && bar.run !== data.run;
  Object.assign(bar, { number: data.number, arrival: data.arrival, run: data.run });
  if (data.drawn) bar.pageDrawn();

  if (data.page !== here) {
    history.pushState({}, "", address);
    dispatchEvent(new PopStateEvent("popstate"));
  } else if (data.query !== location.search.slice(1)) {
    history[changed ? "pushState" : "replaceState"]({}, "", address);
  }
}

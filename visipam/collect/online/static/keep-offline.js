// A service worker: it keeps the tablet's one page, and serves that copy whenever the network does not answer.

const PAGE = new URL("index.html", location).href;
const WAIT_MS = 3000;

async function refresh() {
  const response = await fetch(PAGE, { cache: "no-cache" });
  if (!response.ok) throw new Error(response.statusText);
  const copy = new Response(await response.blob(), { headers: { "Content-Type": "text/html; charset=utf-8" } });
  await (await caches.open("visipam")).put(PAGE, copy);
}

addEventListener("install", (event) => event.waitUntil(refresh()));

addEventListener("fetch", (event) => {
  if (event.request.mode !== "navigate" || ![PAGE, registration.scope].includes(event.request.url.split(/[?#]/)[0])) return;
  const refreshed = refresh().catch(() => {});
  event.waitUntil(refreshed);
  event.respondWith(Promise.race([refreshed, new Promise((late) => setTimeout(late, WAIT_MS))]).then(() => caches.match(PAGE)));
});

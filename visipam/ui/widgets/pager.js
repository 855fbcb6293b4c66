// Shows one of many named pages of HTML, and fetches its neighbours ahead of the click. See pager.py.
export default function ({ data, parentElement: root, setTriggerValue }) {
  const [select, previous, next, sheet] = ["select", ".previous", ".next", ".sheet"].map((s) => root.querySelector(s));
  const state = (select.state ??= { asked: data.answered });

  if (state.edition !== data.edition) {
    Object.assign(state, { edition: data.edition, pages: new Map(), drawn: null });
    select.replaceChildren(...data.names.map((name) => new Option(name, name)));
  }
  if (data.html) state.pages.set(data.name, Promise.resolve(data.html));
  const waiting = state.asked > data.answered && data.names.includes(state.name);
  if (!waiting) state.name = data.name;

  const step = (steps) => data.names.at((data.names.indexOf(state.name) + steps) % data.names.length);

  /** Null if the server has gone, or has moved on to an edition that is on its way here. */
  function page(name) {
    const pages = state.pages;
    if (!pages.has(name)) {
      const asked = fetch(data.url, { method: "POST", body: JSON.stringify({ name, edition: data.edition }) });
      pages.set(name, asked.then((reply) => reply.json()).catch(() => null).then((html) => (html || pages.delete(name), html)));
    }
    return pages.get(name);
  }

  async function draw() {
    const name = (select.value = state.name);
    if (state.drawn === name) return sheet.classList.remove("stale");
    sheet.classList.add("stale");
    const html = await page(name);
    if (!html || name !== state.name || data.edition !== state.edition || state.drawn === name) return;
    sheet.innerHTML = html;
    sheet.classList.remove("stale");
    state.drawn = name;
    const near = [name, step(1), step(-1)];
    for (const other of state.pages.keys()) if (!near.includes(other)) state.pages.delete(other);
    setTimeout(() => data.edition === state.edition && near.forEach(page), 50);
  }

  // Streamlit redraws the whole page around a request, so let the browser paint first.
  function tell() {
    clearTimeout(state.timer);
    state.asked += 1;
    state.timer = setTimeout(() => setTriggerValue("request", { number: state.asked, name: state.name }), 90);
  }

  function open(name) {
    state.name = name;
    draw();
    tell();
  }

  select.onchange = () => open(select.value);
  previous.onclick = () => open(step(-1));
  next.onclick = () => open(step(1));
  sheet.onclick = ({ target }) => {
    if (!target.matches("a.svg")) return;
    const text = new XMLSerializer().serializeToString(sheet.querySelector("svg"));
    target.href = `data:image/svg+xml,${encodeURIComponent(text)}`;
  };
  draw();
  // A request can be lost when Streamlit merges reruns, so one that a full rerun overtook is made again.
  if (waiting && data.html) tell();
}


// Clicks that Streamlit would misread or lose, on any page. This is joined to address.js, which calls `pageDrawn`.
function guardClicks(bar) {
  const keyOf = (element) => element.closest("[class*=st-key-]")?.className.match(/st-key-\S+/)[0];
  const downloading = new Set();
  let typed = false, firstKey = null;

  bar.pageDrawn = () => (typed = false);
  const edited = new WeakSet();
  addEventListener("input", ({ target }) => edited.add(target), true);
  function sent({ target }) {
    if (!edited.delete(target) || !target.closest("[data-testid=stTextInput], [data-testid=stTextArea]")) return;
    typed = true;
    clearTimeout(bar.timer);
    bar.timer = setTimeout(bar.pageDrawn, 5000); // text that is as it was brings no run
  }
  addEventListener("focusout", sent, true);
  addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.target.tagName === "INPUT" || event.ctrlKey || event.metaKey)) sent(event);
  }, true);

  addEventListener("click", (event) => {
    const button = event.target.closest?.("[data-testid=stButton] button");
    if (!button) return;
    // The second half of a double click must not reach a button that has moved into the first one's place.
    const strayed = event.detail > 1 && keyOf(button) !== firstKey;
    if (event.detail === 1) firstKey = keyOf(button);
    const file = button.closest("[class*=st-key-download-]")?.className.match(/st-key-(download-[0-9a-f]{12})/)?.[1];
    if (strayed || file) event.stopPropagation();
    if (file && !strayed && !downloading.has(file)) download(file, button);
  }, true);

  // See widgets/downloads.py. Until the page has taken in the last change, the server would make the old file.
  async function download(name, button) {
    downloading.add(name);
    button.ariaBusy = "true";
    document.querySelector(".visipam-failure")?.remove();
    try {
      while (typed || document.querySelector(`.st-key-${name} [data-stale=true]`)) {
        await new Promise((resume) => setTimeout(resume, 100));
      }
      const response = await fetch(`${bar.offers}/${name}`, { method: "POST", body: "null" });
      if (response.status === 500) return fail("The window in which visiPAM was started says why.");
      if (!response.ok) return fail(await response.text());
      const href = URL.createObjectURL(await response.blob());
      const file = decodeURIComponent(response.headers.get("X-File-Name"));
      Object.assign(document.createElement("a"), { href, download: file }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    } catch {
      fail("visiPAM does not answer. Is it still running?");
    } finally {
      downloading.delete(name);
      button.ariaBusy = null;
    }
  }

  function fail(why) {
    const note = { className: "visipam-failure", role: "alert", textContent: `The file was not saved. ${why}` };
    const shown = document.body.appendChild(Object.assign(document.createElement("div"), note));
    addEventListener("pointerdown", () => shown.remove(), { once: true });
  }
}

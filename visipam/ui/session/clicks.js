
// Two clicks that Streamlit would misread, on any page. This is joined to address.js, which calls `pageDrawn`.
function guardClicks(bar) {
  const keyOf = (element) => element.closest("[class*=st-key-]")?.className.match(/st-key-\S+/)[0];
  let typed = false, firstKey = null, retry = null;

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
    const button = event.target.closest?.("[data-testid=stButton], [data-testid=stDownloadButton]");
    const key = button && keyOf(button);
    // The second half of a double click must not reach a button that has moved into the first one's place.
    const strayed = event.detail > 1 && key !== firstKey;
    if (event.detail === 1) firstKey = key;
    // A download is made by the run that drew its button. Until the page has taken in the last change, that would give
    // the old file, or none: Streamlit forgets a run's downloads when the next ends. So the click is made again.
    const early = key && button.dataset.testid === "stDownloadButton" && (typed || button.closest("[data-stale=true]"));
    if (early) {
      clearTimeout(retry);
      retry = setTimeout(() => document.querySelector(`.${CSS.escape(key)} button`)?.click(), 150);
    }
    if (button && (strayed || early)) event.stopPropagation();
  }, true);
}

// What a page offers and shows, found from its markup alone, so that a new control joins the walk by itself.
() => {
  const within = (root) => [root, ...[...root.querySelectorAll("*")].flatMap((e) => (e.shadowRoot ? within(e.shadowRoot) : []))];
  const roots = within(document);
  const all = (selector, root) => (root ? [root] : roots).flatMap((each) => [...each.querySelectorAll(selector)]);
  const text = (e) => e?.textContent.trim() ?? "";
  const id = (name) => `[data-testid=${name}]`;
  const typed = (e) => e.querySelector("input, textarea").value;
  const chosen = (selector) => (e) => [...new Set(all(selector, e).map(text))].join(" | ");
  const DOWNLOAD = "[class*=st-key-download-]";
  const KINDS = {
    select: [id("stSelectbox"), typed],
    multiselect: [id("stMultiSelect"), chosen("[data-tag]")],
    radio: [id("stRadio"), chosen("label[data-selected]")],
    pills: [id("stButtonGroup"), chosen("button[data-selected]")],
    tabs: ["[role=tablist]", chosen("[aria-selected=true]")],
    pages: [id("stPagination"), chosen("[aria-current]")],
    flag: [id("stCheckbox"), (e) => String(e.querySelector("input").checked)],
    slider: [id("stSlider"), typed],
    number: [id("stNumberInput"), typed],
    text: [`${id("stTextInput")}, ${id("stTextArea")}`, typed],
    list: ["nav select", (e) => e.value],
    button: [`${id("stButton")}:not(${DOWNLOAD} *), ${id("stPageLink")}, nav > button.previous, nav > button.next, .readings button, .gallery .names button`],
    download: [`${DOWNLOAD} ${id("stButton")}`],
    opener: [`summary, ${id("stPopoverButton")}`],
    upload: [id("stFileUploader")],
    table: [id("stDataFrame")],
    chart: [".js-plotly-plot"],
    picture: [".board .stage, .gallery .marks"],
    marker: [".board .marker, .scene .figure"],
  };

  for (const e of all("[data-walk]")) delete e.dataset.walk;
  let count = 0;
  const controls = Object.entries(KINDS).flatMap(([kind, [selector, value]]) =>
    all(selector).map((e) => {
      const host = e.getRootNode().host ?? e;
      const named = ["button", "download", "opener"].includes(kind);
      const first = e.matches("button, select") ? e : e.querySelector("input, textarea, button:not([aria-label^=Help])");
      return {
        kind,
        number: (e.dataset.walk = count++),
        label: named ? text(e.querySelector("p") ?? e) : (e.querySelector("input[aria-label], [role=radiogroup]")?.ariaLabel ?? text(e.querySelector("label"))),
        name: host.closest("[class*=st-key-]")?.className.match(/st-key-(\S+)/)[1].replace(/--\d+$|-[0-9a-f]{12}$/, "") ?? "",
        value: value?.(e) ?? null,
        usable: e.checkVisibility() && !host.closest("[inert]") && !(first?.disabled && kind !== "pages"),
        floating: !host.closest(`${id("stMain")}, ${id("stSidebar")}`),
      };
    }),
  );

  const hash = (words) => [...words].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) | 0, 0);
  const shown = [
    ...all(`h1, h2, h3, ${id("stMetric")}, ${id("stTable")}, .sheet > p, .sheet table, .readings [aria-pressed=true]`).map(text),
    ...all(".js-plotly-plot").map((e) => `chart ${hash(JSON.stringify((e.data ?? []).map((trace) => [trace.name, trace.x, trace.y])))}`),
    ...all(".board .marker, .board .answer, .board .guess").map((e) => `pin ${Math.round(e.dataset.x)}, ${Math.round(e.dataset.y)}`),
    ...all(".scene .figure").map((e) => `figure ${e.ariaLabel} ${["left", "top", "width"].map((side) => Math.round(parseFloat(e.style[side])))}`),
  ];
  return { controls, shown, alerts: all(id("stAlert")).map(text), tracebacks: all(id("stException")).map(text) };
}

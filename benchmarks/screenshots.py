"""Takes the manual's screenshots, of built-in objects and simulated people: `python benchmarks/screenshots.py`."""

from pathlib import Path

from interfaces import JOINED, chromium
from study import serving

from visipam import paths

PAGES = {
    "map": ("map", ".answer"),
    "surface": ("map?mode=Surface", ".theatre[data-scene]"),
    "items": ("items?study=demo&item=5", ".sheet svg"),
    "statistics": ("statistics?study=demo", ".js-plotly-plot"),
    "models": ("models?study=demo", ".js-plotly-plot"),
    "studio": ("studio?draft=turn-by-inversion", ".marker"),
    "cross-mapping": ("studio?draft=cross-mapping&step=Items&preview=2", "[data-testid=stDataFrame]"),
}

if __name__ == "__main__":
    with chromium() as browser, serving(paths.bundled("app.py")) as (url, _):
        page = browser.new_page(viewport={"width": 1280, "height": 860})
        for name, (place, shown) in PAGES.items():
            page.goto(f"{url}/{place}")
            for selector in (shown, JOINED):
                page.wait_for_selector(selector, timeout=600_000)
                page.wait_for_timeout(2500)
            pictured = page.locator(shown) if name == "surface" else page
            pictured.screenshot(path=Path(__file__).parents[1] / "docs" / "images" / f"{name}.jpg", quality=80)

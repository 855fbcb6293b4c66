"""One analysis as one HTML file, which needs no network and no other file."""

import datetime
import platform
from collections.abc import Collection, Mapping
from importlib import metadata

import jinja2
from markupsafe import Markup
from plotly.offline import get_plotlyjs

import visipam
from visipam.analysis import notes as remarks
from visipam.analysis import saved, sections, style
from visipam.analysis.results import Analysis
from visipam.analysis.sections import Block, Figure, Models, Section
from visipam.plots.panels import Sheet
from visipam.plots.svg import svg
from visipam.report import captions, drawing

_LIBRARIES = ("numpy", "pandas", "scipy", "diptest", "plotly")
templates = jinja2.Environment(
    loader=jinja2.PackageLoader("visipam.report", "."),
    autoescape=jinja2.select_autoescape(),
    keep_trailing_newline=True,
)
templates.filters["literal"] = style.literal
templates.tests["a"] = lambda block, kind: type(block).__name__ == kind


def contents(analysis: Analysis, models: Models, slow: Collection[str] = ()) -> dict[Section, list[Block]]:
    """Each section in full, with the Methods first. Of the slow ones, only those that are named."""
    wanted = [each for each in sections.available().values() if not each.slow or each.name in slow]
    wanted.sort(key=lambda section: section.name != "methods")
    return {section: sections.in_full(section, analysis, models) for section in wanted}


def html(analysis: Analysis, models: Models, notes: str = "", slow: Collection[str] = ()) -> str:
    """The figures, tables, exclusions, settings and versions. `models` are `item`, `marker`, `x`, `y`, by name.

    Ids are shown as they are: `pseudonyms.applied` replaces them.
    """
    analysis.require_responses()
    return rendered(analysis, models, notes, contents(analysis, models, slow))


def rendered(analysis: Analysis, models: Models, notes: str, shown: Mapping[Section, list[Block]]) -> str:
    study = analysis.study
    return templates.get_template("report.html").render(
        analysis=analysis,
        notes=notes,
        remarks=remarks.of(analysis),
        captions=captions,
        contents=shown,
        settings={
            **captions.settings(analysis),
            "Models": ", ".join(models) or "none",
            "Design's hash": study.digest,
            "Responses' hash": saved.fingerprint(study),
            "Written": datetime.datetime.now().astimezone().strftime("%Y-%m-%d %H:%M %Z"),
        },
        versions={
            "visiPAM": visipam.__version__,
            "Python": platform.python_version(),
            **{name: metadata.version(name) for name in _LIBRARIES},
        },
        plotly=Markup(get_plotlyjs()),
        draw=_drawn,
    )


def _drawn(block: Figure, analysis: Analysis) -> Markup:
    """Plotly's JSON escapes < and /, so that no label can end the script."""
    if isinstance(figure := drawing.draw(block, analysis), Sheet):
        return Markup(svg(figure))
    config = {"displaylogo": False, "toImageButtonOptions": {"format": "svg"}}
    return Markup(
        figure.to_html(full_html=False, include_plotlyjs=False, config=config, default_height=figure.layout.height)
    )

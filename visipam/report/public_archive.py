"""One analysis as a zip for a public archive: its data, a README, a codebook, and scripts that redo it."""

import io
import tempfile
import zipfile
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

import visipam
from visipam.analysis import exports, mixed, saved, sections
from visipam.analysis.results import Analysis
from visipam.errors import UserError
from visipam.io import tables
from visipam.progress import Progress, silent
from visipam.report import captions, document
from visipam.study import format
from visipam.study.published import is_authors_folder


def packed(
    analysis: Analysis, models: Mapping[str, pd.DataFrame], notes: str = "", progress: Progress = silent
) -> bytes:
    """Ids go in as they are, so pass what `pseudonyms.applied` gives."""
    study, long = analysis.study, exports.long(analysis, models)
    theirs = study.folder is not None and is_authors_folder(study.folder)
    record = saved.of(analysis, "analysis", "published" if theirs else "study", [], notes)
    try:
        model: mixed.Model | None = mixed.specify(analysis.measured, analysis.factors, analysis.measure)
    except UserError:
        model = None
    contents = document.contents(analysis, models, slow=sections.available())
    sheets = {
        "long.csv": long,
        "codebook.csv": exports.codebook(analysis, long, models),
        "wide.csv": exports.wide(analysis),
        "means.csv": analysis.cells.dropna(subset=analysis.names),
        "mixed-model.csv": model and model.rows,
        "answers.csv": analysis.answers if analysis.settings.measure == "model" else None,
        "responses.csv": format.tidy_responses(study) if theirs and not study.excluded_participants else None,
    }
    texts = {name: tables.to_csv(table) for name, table in sheets.items() if table is not None}
    about = {"analysis": analysis, "record": record, "model": model, "files": list(texts), "theirs": theirs}
    about |= {"captions": captions, "version": visipam.__version__, "contents": contents}
    for name in ("README.md", "redo.py", "redo.R"):
        texts[name] = document.templates.get_template(f"archive/{name}.jinja").render(about)
    texts |= {"analysis.json": record.text(), "report.html": document.rendered(analysis, models, notes, contents)}
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in texts.items():
            archive.writestr(name, text)
        if not theirs:
            with tempfile.TemporaryDirectory() as scratch:
                format.write(study, Path(scratch), progress)
                for path in sorted(Path(scratch).rglob("*")):
                    archive.write(path, Path("study", path.relative_to(scratch)))
    return file.getvalue()

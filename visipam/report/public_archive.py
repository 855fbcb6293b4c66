"""One analysis as a zip for a public archive: its data, a README, a codebook, and scripts that redo it."""

import io
import tempfile
import zipfile
from dataclasses import replace
from pathlib import Path

import visipam
from visipam.analysis import exclusions, exports, saved, sections
from visipam.analysis.results import Analysis
from visipam.analysis.sections import Models
from visipam.io import documents, tables
from visipam.progress import Progress, silent
from visipam.report import captions, document, for_r
from visipam.study import format, task
from visipam.study.published import is_authors_folder
from visipam.study.study import Study

_OF_THE_TASK = {
    *("instructions", "level_instructions", "prompt", "language", "words", "practice", "lists", "one_at_a_time"),
    *("viewing_seconds", "hide", "blocks", "break_seconds", "confidence", "no_analogy", "children", "phases"),
    "by_block",
}
"""What is safe to publish. Links and codes give credit, the consent names people, and the seed leads back to ids."""


def packed(analysis: Analysis, models: Models, notes: str = "", progress: Progress = silent) -> bytes:
    """Ids go in as they are, so pass what `pseudonyms.applied` gives."""
    long, shared = exports.long(analysis, models), _without_withdrawn(analysis)
    study, its_task = shared.study, _public_task(analysis.study)
    theirs = study.folder is not None and is_authors_folder(study.folder)
    record = saved.of(shared, "analysis", "published" if theirs else "study", [], notes)
    contents = document.contents(analysis, models, slow=sections.available())
    sheets = {
        "long.csv": long,
        "codebook.csv": exports.codebook(analysis, long, models),
        "wide.csv": exports.wide(analysis),
        "means.csv": analysis.cells.dropna(subset=analysis.names),
        "answers.csv": analysis.answers if analysis.settings.measure == "model" else None,
        "responses.csv": format.tidy_responses(study) if theirs and not study.excluded_participants else None,
    }
    texts = {name: tables.to_csv(table) for name, table in sheets.items() if table is not None} | for_r.files(analysis)
    about = {"analysis": analysis, "record": record, "files": list(texts), "theirs": theirs, "captions": captions}
    about |= {"version": visipam.__version__, "contents": contents, "mixed": contents[sections.available()["mixed"]]}
    about["wording"] = _wording(its_task, study) if its_task else {}
    for name in ("README.md", "redo.py"):
        texts[name] = document.templates.get_template(f"archive/{name}.jinja").render(about)
    texts |= {"analysis.json": record.text(), "report.html": document.rendered(analysis, models, notes, contents)}
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in texts.items():
            archive.writestr(name, text)
        if not theirs:
            with tempfile.TemporaryDirectory() as scratch:
                format.write(study, Path(scratch), progress)
                if its_task:
                    documents.write(its_task, Path(scratch, task.FILE))
                for path in sorted(Path(scratch).rglob("*")):
                    archive.write(path, Path("study", path.relative_to(scratch)))
    return file.getvalue()


def _without_withdrawn(analysis: Analysis) -> Analysis:
    """Whoever did not finish may have withdrawn, so their responses are published only if they are analysed."""
    study, choice = analysis.study, analysis.kept.choice
    gone = set(exclusions.unfinished(study)) & set(analysis.kept.dropped["participant"])
    drop, keep = (tuple(name for name in own if name not in gone) for own in (choice.drop, choice.keep))
    study = replace(study, responses=study.responses[~study.responses["participant"].isin(gone)])
    return replace(analysis, study=study).under(exclusions=replace(choice, drop=drop, keep=keep))


def _public_task(study: Study) -> task.Task | None:
    if study.folder is None or not (study.folder / task.FILE).exists():
        return None
    return task.Task.model_validate(task.read(study.folder).model_dump(include=_OF_THE_TASK))


def _wording(its_task: task.Task, study: Study) -> dict[str, str]:
    said = task.wording(its_task, study)
    texts = {"The instructions": said["instructions"]}
    texts |= {f"More instructions, for {level}": text for level, text in its_task.level_instructions.items()}
    texts["On each trial"] = said["prompt"]
    for phase in its_task.phases:
        which = (
            f"the phase {phase.name} of session {phase.session}{', for ' * bool(phase.groups)}{', '.join(phase.groups)}"
        )
        texts |= {f"Page {number} of {which}": page.text for number, page in enumerate(phase.instructions, 1)}
        texts[f"On each trial of {which}"] = phase.prompt or ""
    return {name: text for name, text in texts.items() if text}

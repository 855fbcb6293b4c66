"""Finds a study by its name or its folder."""

import os
from dataclasses import replace
from pathlib import Path

from visipam import paths
from visipam.errors import UserError
from visipam.study import published
from visipam.study.published import fetch
from visipam.study.study import MANIFEST, Study


def studies_dir() -> Path:
    """Where the user's own studies live, a folder each."""
    return paths.data_dir() / "studies"


def available() -> dict[str, str]:
    """What `open_study` can be offered, with a label for each. `published` may still need downloading."""
    labels = {"demo": "Demo (simulated participants)", "published": "Published study (Webb et al.)"}
    if named := os.environ.get("VISIPAM_STUDY"):
        labels[named] = f"Folder: {named}"
    for manifest in sorted(studies_dir().glob(f"*/{MANIFEST}")):
        name = manifest.parent.name
        if not name.startswith("."):
            labels[str(manifest.parent) if name in labels or _is_ambiguous(name) else name] = name
    return labels


def locate(name: str | Path) -> Path | None:
    """The study's folder; None for `demo`, and for `published` while it is not on this machine."""
    if name == "demo":
        return None
    if name == "published":
        reference = paths.reference_data()
        if reference and published.is_authors_folder(reference / "study") and not fetch.is_fetched():
            return reference / "study"
        return fetch.folder() if fetch.folder().is_dir() else None
    if isinstance(name, str) and _is_ambiguous(name):
        raise UserError(
            f"{name} could be the folder here or your study of that name. For the first, write .{os.sep}{name}; for "
            f"the second, {studies_dir() / name}"
        )
    typed, own = Path(os.path.expanduser(name)), studies_dir() / name  # noqa: PTH111 (Path's raises on "~nobody")
    for folder in (typed, own):
        if _is_study(folder):
            return folder
    if typed.is_dir():
        raise UserError(f"{name} is not a study: it holds neither {MANIFEST} nor {published.files.WORKBOOK}.")
    raise UserError(
        f"There is no study or folder {str(name)!r}. Choose a study's folder, or: {', '.join(available())}."
    )


def _is_study(folder: Path) -> bool:
    return (folder / MANIFEST).exists() or published.is_authors_folder(folder)


def _is_ambiguous(name: str) -> bool:
    """Whether a bare name fits both a study in the working directory and another among the user's."""
    here, own = Path(name), studies_dir() / name
    return here.name == name and _is_study(here) and _is_study(own) and not here.samefile(own)


def open_design(name: str | Path) -> Study:
    """As `open_study`, but one of our folders comes without its responses, so that a fault in them stops nothing."""
    folder = locate(name)
    if folder is None or not (folder / MANIFEST).exists():
        return open_study(name)
    from visipam.study import format
    from visipam.study.responses.kept_file import KeptFile

    return replace(format.read_design(folder), simulated=KeptFile(format.inside(folder, format.RESPONSES)).simulated())


def open_study(name: str | Path) -> Study:
    """`demo`, `published`, one of the user's studies by name, or a folder: ours, or in the authors' layout."""
    if name == "demo":
        from visipam.study.demo import demo_study

        return demo_study()
    folder = locate(name)
    if folder is None:
        raise UserError("The published study is not downloaded yet. Run `visipam study fetch`.")
    if folder == fetch.folder() and (wanting := list(fetch.wanting())):
        more = f" and {len(wanting) - 1} more" if len(wanting) > 1 else ""
        raise UserError(
            f"Missing, cut off or altered: {folder / wanting[0]}{more}. Run `visipam study fetch` to mend it."
        )
    if (folder / MANIFEST).exists():
        from visipam.study import format

        return format.read(folder)
    return published.read(folder)

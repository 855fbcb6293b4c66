"""Publishes a study's task for a service, and says what is left to do there."""

import io
import re
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from visipam.collect.online import jatos, site
from visipam.collect.online.publication import FOLDER, KEY_FILE, Publication
from visipam.collect.online.sealing import Key
from visipam.collect.plans import Planner
from visipam.errors import UserError
from visipam.io import files
from visipam.progress import Progress, silent
from visipam.study import format, task

Service = Literal["jatos", "datapipe", "offline"]
DATAPIPE = "https://pipe.jspsych.org"


@dataclass(frozen=True)
class Destination:
    """`experiment` is DataPipe's id. Its files get recruitment ids only sealed, unless `plain_ids` is set."""

    service: Service
    experiment: str = ""
    plain_ids: bool = False
    endpoint: str = DATAPIPE

    def __post_init__(self) -> None:
        if self.service != "datapipe":
            if self.experiment or self.plain_ids or self.endpoint != DATAPIPE:
                raise UserError("--experiment, --plain-ids and --endpoint are for DataPipe alone.")
        elif not self.experiment:
            raise UserError("DataPipe needs the experiment's ID from its dashboard: give --experiment ID.")
        elif not re.fullmatch(r"[\w-]{1,100}", self.experiment, re.ASCII):
            raise UserError(f"{self.experiment!r} is no ID of DataPipe's. One has only letters and digits.")
        elif not re.fullmatch(r"(https://[^\s/?#]+|http://(localhost|127\.0\.0\.1)(:\d+)?)(/[^\s?#]*)?", self.endpoint):
            raise UserError(f"--endpoint takes an address that begins with https://, not {self.endpoint!r}.")

    def check_free(self, path: Path) -> None:
        """Nothing but an earlier publishing is written over, and no other file comes to lie among the public ones."""
        if self.service == "jatos":
            if path.is_dir() or path.suffix not in (".jzip", ".zip"):
                raise UserError(f"JATOS imports one file, so {path} must be a file's name that ends in .jzip.")
        elif path.exists() and (not path.is_dir() or any(not each.name.startswith(".") for each in path.iterdir())):
            index = path / site.INDEX
            if not (index.is_file() and site.MARK.encode() in index.read_bytes()):
                raise UserError(f"{path} holds other files. Choose a new or empty folder.")


@dataclass(frozen=True, eq=False)
class Published:
    destination: Destination
    files: dict[str, bytes]
    assignments: int
    orders: int
    steps: list[str]
    """What the experimenter has to do, and to know."""
    identity: str
    name: str

    def archive(self) -> bytes:
        """JATOS's archive, or a zip of the folder."""
        if self.destination.service == "jatos":
            jatos.write(file := io.BytesIO(), self.files.items(), self.identity, self.name)
            return file.getvalue()
        with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in self.files.items():
                archive.writestr(name, content)
        return file.getvalue()

    def write(self, path: Path) -> None:
        self.destination.check_free(path)
        if self.destination.service == "jatos":
            return files.write(path, self.archive())
        for name in sorted(self.files, key=lambda name: name != site.INDEX):  # a write that is cut off can be repeated
            files.write(path / name, self.files[name])
        return None


def publish(folder: Path, destination: Destination, progress: Progress = silent) -> Published:
    """The files for the study in `folder`, with its task as it is now. The folder keeps what importing needs."""
    planner, its_task = Planner(format.read_design(folder)), task.read(folder)
    task.check_ready(its_task, planner.study, folder)
    progress(0, "Working out the plans")
    made, key = Publication.of(planner, its_task), Key.made(folder / FOLDER / KEY_FILE)
    settings: dict[str, str] = {"service": destination.service}
    if destination.service == "datapipe":
        settings |= {"experiment": destination.experiment, "endpoint": destination.endpoint.rstrip("/")}
        settings |= {} if destination.plain_ids else {"publicKey": key.public}
    written = site.files(planner, made, settings, progress)
    made.keep(folder)
    counts = len(made.assignments), len(made.assignments[0].orders)
    return Published(
        destination, written, *counts, _steps(destination, made, folder), key.public + made.study, folder.name
    )


def _steps(destination: Destination, made: Publication, folder: Path) -> list[str]:
    count, sessions = len(made.assignments), made.assignments[0].orders[0][-1].session
    if destination.service == "jatos":
        return [
            "In JATOS, press Import Study and choose the file.",
            "Under Study Links, copy the General Multiple link. Add ?participant=ID, or the recruiter's id.",
            "Export the results as a JATOS Results Archive, and import that file into this study.",
        ]
    if destination.service == "offline":
        return [
            "Open index.html on the tablet. For an iPad, put the folder on an https host and open it once there.",
            "Answers are on that device alone until you press Save the file. Import that file into this study.",
        ]
    steps = ["In DataPipe, enable data collection. Leave data validation as it is."]
    if sessions > 1:
        steps.append(
            "Each participant's id decides their list and group. End a later session's link in &session=2, and so on."
        )
    elif count > 1:
        steps.append(f"Enable condition assignment, and set the number of conditions to {count}.")
    steps.append("Put the folder on any host with https. Add ?participant=ID, or your recruiter's id, to its address.")
    public = "Anyone can read DataPipe's files if their OSF component is public."
    if destination.plain_ids:
        steps.append(f"{public} They will hold each participant's id and link, so keep it private.")
    else:
        steps.append(
            f"{public} Ids and links are encrypted in them. Back up {folder / FOLDER}, which has the only key."
        )
    if any(question.kind == "text" for question in made.task.questions):
        steps.append("What people type in answer to your questions is in those files as they typed it.")
    return [*steps, "Download the files from OSF as a zip, and import that into this study."]

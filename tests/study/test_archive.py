import sqlite3
import stat
import zipfile
from pathlib import Path

import pandas as pd
import pytest

from visipam import UserError, open_study
from visipam.io import documents
from visipam.study import archive, spec, task
from visipam.study.responses.store import Store

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture
def first_version(cli, own_home):
    assert cli("study", "import", FIXTURES / "study-v1.zip").status == 0
    return open_study("study-v1")


def test_a_zip_of_the_first_version_opens_with_its_task_and_database(first_version):
    rows = first_version.responses
    assert rows["participant"].value_counts().to_dict() == {"007": 8, "NA": 2, "imported": 1}
    first = rows[(rows["participant"] == "007") & (rows["trial"] == 1)].set_index("marker")
    assert first.loc["red", ["x", "y", "no_analogy", "response_time", "confidence"]].tolist() == [
        101,
        120.5,
        False,
        2.5,
        4,
    ]
    assert first.loc["green", "no_analogy"]
    people = first_version.participants
    assert people["group"].to_dict() == {"imported": "plain", "007": "hint", "NA": "plain"}
    assert people["serious"].dropna().to_dict() == {"007": True}
    assert task.read(first_version.folder).level_instructions == {"hint": "Think of legs."}


def test_a_spec_of_the_first_version_is_read():
    read = documents.read(spec.Spec, FIXTURES / "spec-v1.json")
    assert (read.named("cat").keypoints["leg"], read.between[0].levels, read.task.lists) == (
        (40, 80),
        ["hint", "plain"],
        2,
    )


def test_a_database_of_a_later_version_is_refused(first_version):
    database = sqlite3.connect(Store(first_version.folder).file)
    database.execute("PRAGMA user_version = 99")
    database.close()
    with pytest.raises(UserError, match=r"format 99.*Upgrade"):
        open_study("study-v1")


def test_a_study_travels_whole_and_takes_no_other_files(first_version, cli, tmp_path):
    (first_version.folder / "names.txt").write_text("private")
    for name, option in (("whole", "--responses"), ("bare", "--no-responses")):
        assert cli("study", "export", "study-v1", "-o", tmp_path / f"{name}.zip", option).status == 0
        assert cli("study", "import", tmp_path / f"{name}.zip").status == 0
    whole, bare = open_study("whole"), open_study("bare")
    assert whole.digest == bare.digest == first_version.digest
    pd.testing.assert_frame_equal(whole.responses, first_version.responses)
    assert bare.responses.empty
    assert not (whole.folder / "names.txt").exists()


def test_no_zip_is_made_that_could_not_be_opened(first_version, cli, tmp_path):
    (first_version.folder / task.FILE).write_text('{"version": 1, "lists": 50}')
    assert "50 lists are too many" in cli("study", "export", "study-v1", "-o", tmp_path / "a.zip").err
    assert not (tmp_path / "a.zip").exists()


def rezipped(tmp_path, prefix="", without="nothing", extra=None):
    with zipfile.ZipFile(FIXTURES / "study-v1.zip") as old, zipfile.ZipFile(tmp_path / "a.zip", "w") as new:
        for name in old.namelist():
            if without not in name:
                new.writestr(prefix + name, old.read(name))
        if extra:
            new.writestr(extra, "..")
    return tmp_path / "a.zip"


def test_a_folder_zipped_by_hand_opens(cli, tmp_path):
    file = rezipped(tmp_path, "My study/", extra="__MACOSX/My study/._study.json")
    assert cli("study", "import", file, "--out", tmp_path / "out", "--json").json["items"] == 8


def link():
    member = zipfile.ZipInfo("stimuli/link")
    member.external_attr = (stat.S_IFLNK | 0o777) << 16
    return member


@pytest.mark.parametrize("name", ["../escaped", "stimuli/../../escaped", "..\\escaped", "C:/escaped", "root", link()])
def test_a_zip_cannot_write_outside_its_folder(cli, tmp_path, name):
    file = rezipped(tmp_path, extra=str(tmp_path / "escaped") if name == "root" else name)
    assert "leads outside" in cli("study", "import", file, "--out", tmp_path / "studies" / "out").err
    assert sorted(each.name for each in tmp_path.rglob("*")) == ["a.zip", "studies"]


def test_a_zip_that_is_not_whole_or_is_too_large_leaves_nothing(cli, tmp_path, monkeypatch):
    def fault(file):
        return cli("study", "import", file, "--out", tmp_path / "studies" / "out").err

    assert "cat-1.png is missing" in fault(rezipped(tmp_path, without="cat"))
    assert "0 files named study.json" in fault(rezipped(tmp_path, without="study.json"))
    (tmp_path / "cut.zip").write_bytes((FIXTURES / "study-v1.zip").read_bytes()[:2000])
    assert "cut off" in fault(tmp_path / "cut.zip")
    monkeypatch.setattr(archive, "MAX_UNPACKED_MB", 0.001)
    assert "past the limit" in fault(rezipped(tmp_path))
    assert not list((tmp_path / "studies").iterdir())


@pytest.mark.parametrize("name", ["../up", "a/b", "demo", ".hidden"])
def test_a_studys_name_cannot_leave_the_folder_of_studies(cli, own_home, name):
    assert cli("study", "import", FIXTURES / "study-v1.zip", "--name", name).status == 2
    assert not list(own_home.parent.rglob("study.json"))

import os
import shutil
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from support.tasks import take_part

from visipam import UserError, open_study, paths
from visipam.collect.experiment import Experiment
from visipam.study import format, sources, task
from visipam.study.responses import changes, with_responses

HEADER = "participant,item,marker,x,y\n"


def answered(study, *rows):
    return with_responses(study, (HEADER + "".join(f"{id},{item},red,9,9\n" for id, item in rows)).encode())


def counts(folder):
    return open_study(folder).responses["participant"].value_counts().to_dict()


def holds(folder, text):
    return any(text in file.read_bytes() for file in folder.iterdir() if file.is_file())


CHANGER = """
import pathlib, sys
from visipam import open_study
from visipam.study.responses import changes, with_responses
folder, name = pathlib.Path(sys.argv[1]), sys.argv[2]
study = open_study(folder)
print(flush=True); input()
for number in range(4):
    row = f"participant,item,marker,x,y\\n{name}{number},1,red,9,9"
    changes.add_responses(folder, with_responses(study, row.encode()))
changes.delete_participant(folder, f"{name}0")
"""


def test_imports_and_deletions_in_several_processes_at_once_all_count(folder):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    changers = [subprocess.Popen([sys.executable, "-c", CHANGER, folder, name], **pipes) for name in "ab"]
    for changer in changers:
        changer.stdout.readline()
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda changer: changer.communicate(b"\n"), changers))
    assert [changer.returncode for changer in changers] == [0, 0]
    assert sorted(counts(folder)) == ["a1", "a2", "a3", "b1", "b2", "b3"]


def test_two_first_imports_at_once_share_one_copy(small, own_home):
    with ThreadPoolExecutor() as pool:
        assert set(pool.map(lambda _: changes.prepare("demo", small), range(3))) == {own_home / "studies" / "demo-copy"}


def test_an_import_asks_whether_a_collected_id_is_the_same_person(folder, cli, tmp_path):
    experiment = Experiment(folder)
    later = experiment.session(take_part(experiment, "p1")).plan[-1].item
    (file := tmp_path / "r.csv").write_text(f"{HEADER}P1,{later},red,9,9\n")
    command = ["study", "import-responses", folder, file]
    assert "--same-people" in cli(*command).err
    assert cli(*command, "--same-people").status == 0
    assert counts(folder) == {"p1": 5}
    assert "already has these trials of P1" in cli(*command, "--same-people").err
    assert "kept as P1 (2)" in cli(*command, "--other-people").out
    assert counts(folder) == {"p1": 5, "P1 (2)": 1}
    assert "p1 (collected) and p1 (imported)" in cli("study", "delete-participant", folder, "P1", "--yes").out
    assert counts(folder) == {"P1 (2)": 1}


def test_each_shared_id_may_have_its_own_answer(folder, small):
    changes.add_responses(folder, answered(small, ("ann", 1), ("bo", 1)))
    new = answered(small, ("Ann", 2), ("BO", 2), ("cy", 2))
    assert changes.shared_ids(folder, new) == {"Ann": "ann", "BO": "bo"}
    assert changes.shared_ids(folder, new, replace=True) == {}
    changes.add_responses(folder, new, same={"Ann": True, "BO": False})
    assert counts(folder) == {"ann": 2, "bo": 1, "BO (2)": 1, "cy": 1}


@pytest.mark.parametrize(
    ("arguments", "left"),
    [(["p1"], {}), (["P1"], {}), (["p1 (collected)"], {"p1": 1}), (["p1", "--only", "imported"], {"p1": 4})],
)
def test_two_people_with_one_id_can_be_erased_together_or_alone(folder, cli, arguments, left):
    experiment = Experiment(folder)
    first = experiment.session(take_part(experiment, "p1")).plan[0].item
    (folder / format.RESPONSES).write_text(f"{HEADER}p1,{first},red,9,9\n")
    assert counts(folder) == {"p1 (collected)": 4, "p1": 1}
    assert cli("study", "delete-participant", folder, *arguments, "--yes").status == 0
    assert counts(folder) == left


def test_of_two_imported_people_who_differ_in_letter_case_only_the_one_named_is_erased(folder, small):
    changes.add_responses(folder, answered(small, ("aB", 1), ("Ab", 1)))
    with pytest.raises(UserError, match="aB, Ab are different people"):
        changes.delete_participant(folder, "ab")
    changes.delete_participant(folder, "Ab")
    assert counts(folder) == {"aB": 1}


def test_a_deleted_participant_leaves_no_trace_and_no_one_else_changes(folder, cli):
    experiment = Experiment(folder)
    tokens = [take_part(experiment, id, link={"note": f"of {id}"}) for id in ("stays", "leaves-4711")]
    for name in (format.RESPONSES, ".part-x1y2.csv"):
        (folder / name).write_text(f"{HEADER}LEAVES-4711,1,red,9,9\nother,1,red,9,9\n")

    assert "--yes" in cli("study", "delete-participant", folder, "leaves-4711").err
    assert cli("study", "delete-participant", folder, "leaves-4711", "--yes").status == 0
    assert not holds(folder, b"leaves-4711") and not holds(folder, b"LEAVES-4711")
    assert counts(folder) == {"stays": 4, "other": 1}
    assert experiment.store.session(tokens[1]) is None
    rows = cli("study", "progress", folder, "--json", "--out", folder.parent / "people.csv").json["participants"]
    assert [
        [row[key] for key in ("participant", "source", "done", "trials", "serious", "link.note")] for row in rows
    ] == [
        ["stays", "collected", 2, 8, None, "of stays"],
        ["other", "imported", 1, 1, None, None],
    ]
    assert "no participant" in cli("study", "delete-participant", folder, "leaves-4711", "--yes").err


ON_A_FULL_DISK = """
import os, resource, signal, sys
from visipam.cli import main
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
size = os.path.getsize(sys.argv[1] + "/responses.sqlite")
resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))  # room to delete rows, and none to rewrite the file
sys.exit(main(["study", "delete-participant", sys.argv[1], "leaves-4711", "--yes"]))
"""


def test_an_erasure_that_the_disk_cuts_short_can_be_made_again(folder, cli):
    experiment = Experiment(folder)
    for id in ("stays", "leaves-4711"):
        take_part(experiment, id)
    failed = subprocess.run([sys.executable, "-c", ON_A_FULL_DISK, folder], capture_output=True)
    assert failed.returncode == 2 and list(counts(folder)) == ["stays", "leaves-4711"]
    assert cli("study", "delete-participant", folder, "leaves-4711", "--yes").status == 0
    assert not holds(folder, b"leaves-4711")


def test_a_name_that_fits_two_studies_is_refused(folder, small, own_home, cli, monkeypatch):
    changes.add_responses(folder, answered(small, ("a", 1)))
    own = shutil.copytree(folder, own_home / "studies" / folder.name)
    monkeypatch.chdir(folder.parent)
    assert f"./{folder.name}" in cli("study", "delete-participant", folder.name, "a", "--yes").err
    assert sources.available()[str(own)] == folder.name
    assert cli("study", "delete-participant", f"./{folder.name}", "a", "--yes").status == 0
    assert (counts(folder), counts(own)) == ({}, {"a": 1})


@pytest.mark.parametrize("row", ["bad,99,red,9,9", "bad,1,red,x,9,9,9", 'bad,1,"red,9,9', "bad", ",1,red,9,9"])
def test_a_bad_row_keeps_no_one_from_being_listed_or_erased(folder, cli, row):
    file = folder / format.RESPONSES
    file.write_text(f'{HEADER}{row}\ngoes,1,red,9,9\n"stays",1,red,9,9\ngoes,2,red,9,9')
    assert "goes" in cli("study", "progress", folder).out
    assert cli("study", "delete-participant", folder, "goes", "--yes").status == 0
    assert file.read_text() == f'{HEADER}{row}\n"stays",1,red,9,9\n'


def test_a_colleague_can_open_and_change_what_a_study_holds(small, tmp_path):
    before = os.umask(0o002)
    try:
        with changes.new_folder(folder := tmp_path / "shared") as scratch:
            format.write(small, scratch)
            task.write(task.Task(practice=0), small, scratch)
        take_part(Experiment(folder), "a")
        changes.add_responses(folder, answered(small, ("b", 1)))
    finally:
        os.umask(before)
    assert {stat.S_IMODE(each.stat().st_mode) for each in (folder, *folder.rglob("*"))} == {0o664, 0o775}


def test_simulated_and_real_responses_never_meet(folder, small, cli, tmp_path):
    simulated = "participant,item,marker,x,y,Data\ns1,1,red,9,9,Simulated\n"
    with pytest.raises(UserError, match=r"row 3 \('real'\): the others are simulated"):
        with_responses(small, f"{simulated}real,1,red,9,9,\n".encode())
    (tmp_path / "s.csv").write_text(simulated)
    assert "simulated" in cli("study", "import-responses", folder, tmp_path / "s.csv").err
    (folder / format.RESPONSES).write_text(simulated)
    with pytest.raises(UserError, match="simulated"):
        changes.add_responses(folder, answered(small, ("real", 1)))
    with pytest.raises(UserError, match="simulated"):
        Experiment(folder)


def test_new_responses_never_join_simulated_or_published_ones(small, demo, own_home, tmp_path):
    answered = with_responses(small, b"participant,item,marker,x,y\nold,1,red,9,9\n")
    for name, study in {
        "simulated": replace(answered, simulated=True),
        "listed": replace(answered, excluded_participants=("old",)),
    }.items():
        format.write(study, tmp_path / name)
        copy = changes.prepare(name, open_study(tmp_path / name))
        take_part(Experiment(copy), "new")
        assert copy.parent == own_home / "studies"
        assert set(open_study(copy.name).responses["participant"]) == {"new"}
        assert not open_study(copy.name).simulated
        assert set(open_study(tmp_path / name).responses["participant"]) == {"old"}
    assert changes.folder_for("demo", demo) == own_home / "studies" / "demo-copy"


def test_nothing_is_collected_into_the_checkout_or_the_authors_layout(folder, published, own_home, monkeypatch):
    assert changes.folder_for(str(published.folder), published).parent == own_home / "studies"
    assert changes.folder_for(str(folder), open_study(folder)) == folder.resolve()
    monkeypatch.setattr(paths, "PACKAGE", folder.resolve().parent / "visipam")
    assert changes.folder_for(str(folder), open_study(folder)).parent == own_home / "studies"

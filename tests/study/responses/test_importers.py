"""jsPsych 8.3 saved the files in fixtures/ in Chromium, while a script moved the mouse to `PLACED` on 800 × 600 pixels.

Its free-sort plugin was 2.1.0. For image-click.csv, a small plugin measured the dots as image-click-response's source
does. The other exports are written as jsPsych's `JSON2CSV` and PsychoPy's `saveAsWideText` write theirs.
"""

import csv
import io
import json
from dataclasses import replace
from pathlib import Path

import openpyxl
import pytest
from support.tasks import silhouettes

from visipam import UserError, open_study
from visipam.study.responses import columns, data_files, importers, with_responses

FIXTURES = Path(__file__).parent / "fixtures"
PLACED = [["1", "red", 100, 120], ["1", "green", 200, 60], ["2", "red", 300, 240], ["2", "green", 40, 150]]
COLUMNS = ["item", "marker", "x", "y"]


def jspsych_trials(subject):
    trials = [{"trial_type": "instructions", "rt": 900, "view_history": [{"page_index": 0, "viewing_time": 900}]}]
    for first, second in (PLACED[:2], PLACED[2:]):
        places = [{"src": f"img/{marker}.png", "x": x - 10, "y": y - 10} for _, marker, x, y in (first, second)]
        starts = [{**place, "x": 370, "y": 20} for place in places]
        stimulus = f"img/target_{first[0]}.png"
        trials += [
            {"trial_type": "html-keyboard-response", "rt": None, "stimulus": "+", "response": None},
            {"trial_type": "free-sort", "rt": 2500, "stimulus": stimulus, "init_locations": starts, "moves": places}
            | {"final_locations": places, "stim_width": 20, "stim_height": 20},
        ]
    return [{**trial, "trial_index": index, "subject_id": subject} for index, trial in enumerate(trials)]


def shouted(trial):
    return {column.upper().replace("_", " "): value for column, value in trial.items()}


def jspsych_csv(trials):
    writer = csv.DictWriter(file := io.StringIO(), {key: 0 for trial in trials for key in trial}, quoting=csv.QUOTE_ALL)
    writer.writeheader()
    for trial in trials:
        writer.writerow({key: value if isinstance(value, str) else json.dumps(value) for key, value in trial.items()})
    return file.getvalue().encode()


def psychopy_csv(participant, number="{}"):
    """Two clicks a trial, in height units, on a picture 0.8 × 0.6 whose centre is at (0.4, 0)."""
    lines = ["item,trials.thisN,key_resp.keys,mouse.x,mouse.y,participant,psychopyVersion,"]
    lines.append(f",,space,,,{participant},2024.2.4,")
    for index, pair in enumerate((PLACED[:2], PLACED[2:])):
        xs = ", ".join(number.format(x / 500) for *_, x, _ in pair)
        ys = ", ".join(number.format(0.3 - y / 500) for *_, y in pair)
        lines.append(f'{pair[0][0]},{index},,"[{xs}]","[{ys}]",{participant},2024.2.4,')
    return "\n".join(lines).encode("utf-8-sig")


CLICKS = {"red.x": "mouse.x[1]", "red.y": "mouse.y[1]", "green.x": "mouse.x[2]", "green.y": "mouse.y[2]"}
OPTIONS = [f"--column={role}={column}" for role, column in CLICKS.items()]


def imported(study, files, edges=None, **matching):
    export = data_files.read_export(files)
    return importers.convert(study, export, replace(columns.guess(study, export, **matching), edges=edges))


@pytest.mark.parametrize(
    "files",
    [
        {"data.csv": jspsych_csv(jspsych_trials("007") + jspsych_trials("7"))},
        {f"{id}.json": json.dumps(jspsych_trials(id), indent=1).encode() for id in ("007", "7")},
        {"jatos.txt": "\n".join(json.dumps(jspsych_trials(id)) for id in ("007", "7")).encode()},
        {"data.csv": jspsych_csv([shouted(trial) for id in ("007", "7") for trial in jspsych_trials(id)])},
    ],
    ids=["csv", "json", "json lines", "capitals"],
)
def test_jspsych_exports_need_no_matching_by_hand(small, files):
    result = imported(small, files)
    rows = result.study.responses
    assert rows[COLUMNS].to_numpy().tolist() == PLACED * 2
    assert rows["participant"].tolist() == ["007"] * 4 + ["7"] * 4
    assert set(rows["response_time"]) == {2.5}
    assert "img/target_1.png is item 1" in result.notes[-2]


@pytest.mark.parametrize("number", ["{}", "np.float64({})"])
def test_psychopy_files_are_converted_from_the_screens_units(cli, folder, tmp_path, number):
    files = [tmp_path / f"{id}_task.csv" for id in "ab"]
    for file in files:
        file.write_bytes(psychopy_csv(file.name[0], number))
    command = ["study", "import-responses", folder, *files, *OPTIONS]
    assert "another frame" in cli(*command).err
    assert cli(*command, "--edges=0,0.3,0.8,-0.3", "--preview", "--json").json["kind"] == "PsychoPy"
    assert open_study(folder).responses.empty

    assert cli(*command, "--edges=0,0.3,0.8,-0.3").status == 0
    assert open_study(folder).responses[COLUMNS].round(6).to_numpy().tolist() == PLACED * 2
    assert "already has these trials of a, b" in cli(*command, "--edges=0,0.3,0.8,-0.3").err


def test_a_trial_without_a_placement_is_named_and_a_fault_names_its_file(small):
    export = data_files.read_export(
        {"a.csv": psychopy_csv("a") + b"\n3,2,,[],[],a,2024.2.4,", "b.csv": psychopy_csv("b")}
    )
    matching = columns.ColumnMap({"participant": "participant", "item": "item", **CLICKS}, (0, 0.3, 0.8, -0.3))
    assert "row a.csv:5" in importers.convert(small, export, matching).notes[-1]
    export = data_files.read_export({"a.csv": psychopy_csv("a"), "again.csv": psychopy_csv("a")})
    with pytest.raises(UserError, match=r"a.csv:3, again.csv:3.*duplicate"):
        importers.convert(small, export, matching)


def test_a_wide_table_is_matched_by_its_names_and_filtered(cli, folder, tmp_path):
    file = tmp_path / "wide.csv"
    rows = "s;practice;P1;1;1;1;1;\ns;main;1;100,5;120;;;ja\n".replace("ja", "yes")
    file.write_text("My study\nSubject;phase;Item;RedX;RedY;GreenX;GreenY;green no analogy\n" + rows)
    assert "unknown item" in cli("study", "import-responses", folder, file).err
    assert cli("study", "import-responses", folder, file, "--where", "phase=main").status == 0
    rows = open_study(folder).responses
    assert (rows["x"][0], rows["no_analogy"].tolist()) == (100.5, [False, True])


def test_later_imports_add_to_earlier_ones_unless_they_replace_them(cli, folder, tmp_path):
    def add(participant, *options):
        (tmp_path / "r.csv").write_text(f"participant,item,marker,x,y\n{participant},1,red,100,120\n")
        assert cli("study", "import-responses", folder, tmp_path / "r.csv", *options).status == 0
        return open_study(folder).responses["participant"].tolist()

    assert [add("=a"), add("b"), add("c", "--replace")] == [["=a"], ["=a", "b"], ["c"]]


@pytest.mark.parametrize(
    ("data", "given", "message"),
    [
        (b'[{"trial_type": "a", "trial_', {}, "cut off"),
        (b"who,item,marker,x,y\na,1,red,9,9", {}, "Match a column to participant"),
        (b"who,item,marker,x,y\na,1,red,9,9", {"participant": "name"}, "no column 'name'. It has: who"),
        (b"who,item,marker,x,y\na,1,red,9,9", {"person": "who"}, "'person' is no role"),
        (b"id,item,marker,x,y\na,1,red,9,9\na,2,red,,", {}, "row 3: x or y is empty"),
    ],
)
def test_what_cannot_be_matched_is_named(small, data, given, message):
    with pytest.raises(UserError, match=message):
        imported(small, {"r.csv": data}, given=given)


def test_times_in_another_unit_are_never_taken_in_silence(small):
    with pytest.raises(UserError, match=r"rows 4, 6 \('2.5'\): rt is too short for milliseconds"):
        imported(small, {"a.csv": jspsych_csv(jspsych_trials("a")).replace(b"2500", b"2.500")})
    result = imported(small, {"a.csv": b"participant,item,marker,x,y,rt\na,1,red,100,120,2500\n"})
    assert "median response time is 2,500 seconds" in result.notes[-1]


def test_a_participant_named_after_their_file_is_noted(small):
    result = imported(small, {"data/p7.csv": psychopy_csv("")}, given=CLICKS, edges=(0, 0.3, 0.8, -0.3))
    assert set(result.study.responses["participant"]) == {"p7"}
    assert "named after their file" in result.notes[0]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("free-sort.csv", []),
        ("free-sort-30px.json", []),
        ("free-sort-sizes-saved.csv", []),
        ("free-sort-inside-40x20.csv", ["--image-size", "40,20"]),
        ("image-click.csv", []),
    ],
)
def test_what_jspsych_saved_is_read_at_the_places_where_the_mouse_let_go(cli, folder, name, options):
    result = cli("study", "import-responses", folder, FIXTURES / name, "--edges", "0,0,800,600", *options)
    assert "jsPsych saves corners" in result.out
    assert open_study(folder).responses[COLUMNS].round(6).to_numpy().tolist() == PLACED


@pytest.mark.parametrize(
    ("name", "edges"), [("free-sort-inside-40x20.csv", "0,0,800,600"), ("free-sort.csv", "0,0,760,560")]
)
def test_the_images_size_is_asked_for_where_the_file_does_not_show_it(cli, folder, name, edges):
    assert "--image-size" in cli("study", "import-responses", folder, FIXTURES / name, "--edges", edges).err


def test_a_dot_too_many_is_refused(small):
    data = (FIXTURES / "image-click.csv").read_bytes().replace(b'"[{', b'"[{""x"":1,""y"":2},{', 1)
    with pytest.raises(UserError, match="row 2: there are more dots than markers"):
        imported(small, {"a.csv": data}, edges=(0, 0, 800, 600))


def test_psychopys_lists_of_text_are_read(small):
    data = b"""item,mouse.x,mouse.y,mouse.clicked_name,keys,participant,psychopyVersion,
1,[100],[120],['red'],"['left', ""it's""]",a,2024.2.4,
"""
    assert data_files.read_export({"a.csv": data}).table["keys[2]"].tolist() == ["it's"]
    rows = imported(small, {"a.csv": data}, given={"marker": "mouse.clicked_name"}).study.responses
    assert rows[COLUMNS].to_numpy().tolist() == PLACED[:1]


def test_every_sheet_of_responses_is_read_and_named_unless_some_are_chosen(cli, folder, small, tmp_path):
    book = openpyxl.Workbook()
    sheets = {
        "Demographics": [["participant", "age", "hand", "eyes", "town", "notes", "date"], ["a", 20]],
        "Monday": [["participant", *COLUMNS], *(["a", *row] for row in PLACED)],
        "Tuesday": [["Participant", *COLUMNS, "note"], ["b", *PLACED[0], "tired"]],
    }
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file := tmp_path / "r.xlsx")
    said = "Read the sheets 'Monday', 'Tuesday', and passed over 'Demographics'."
    command = ["study", "import-responses", folder, file, "--preview", "--json"]
    whole, tidy = cli(*command).json, with_responses(small, file)
    assert (whole["responses"], whole["notes"], len(tidy.responses), tidy.warnings) == (
        5,
        [said],
        5,
        (f"r.xlsx: {said}",),
    )
    assert cli(*command, "--sheet", "Tuesday").json["responses"] == 1
    assert "It has: Demographics, Monday, Tuesday" in cli(*command, "--sheet", "Friday").err


def test_choices_catch_trials_and_questions_come_in_from_elsewhere(tmp_path):
    study = open_study(silhouettes(tmp_path / "s", response="choice", markers_per_item=1, catch_items=1))
    (catch,), second = study.catch.itertuples(), study.choices.query("item == '2'").iloc[1]
    trials = [
        {"response": {"age": 31}},
        {"item": "1", "choice": "b"},
        {"item": "2", "x": second.x + 3, "y": second.y},
        {"item": catch.item, "x": catch.answer_x, "y": catch.answer_y + catch.tolerance / 2},
    ]
    trials = [{**trial, "trial_type": "own", "trial_index": 0, "subject": "a"} for trial in trials]
    result = imported(study, {"a.csv": jspsych_csv(trials)}, given={"question.age": "response.age"}).study
    expected = study.choices.query("item in ('1', '2') and choice == 'B'")
    assert result.responses[COLUMNS].to_numpy().tolist() == expected[COLUMNS].to_numpy().tolist()
    assert result.participants.loc["a"].to_dict() == {"question.age": "31", "catch": 1}
    for faulty in ({"choice": "Z"}, {"x": 5, "y": 290}):
        with pytest.raises(UserError, match="row 6: this item is a forced choice"):
            imported(study, {"a.csv": jspsych_csv([*trials, trials[0] | {"item": "3"} | faulty])})


def test_placements_off_the_contour_are_kept_and_named(tmp_path):
    study = open_study(silhouettes(tmp_path / "s", response="contour"))
    rows = "a,1,red,{},{}\na,1,green,200,150".format(*study.response_type("1").line[0])
    result = imported(study, {"a.csv": f"participant,item,marker,x,y\n{rows}".encode()})
    assert result.notes == ["a.csv, row 3: the placement is not on the target's contour."]
    assert result.study.responses["x"].iloc[1] == 200


def test_each_table_is_matched_by_its_own_header(small):
    files = {
        "a.csv": b"participant,item,marker,x,y,no_analogy,question.age\na,1,red,100,120,,30\n",
        "b.csv": b"Participant,Item,Marker,X (px),Y (px),No analogy,QUESTION.AGE\nb,1,red,0,0,yes,31\n",
        "c.csv": b"subject,stimulus,colour,click.x,click.y,refused\nc,1,red,0,0,yes\nc,2,red,90,80,no\n",
    }
    result = imported(small, files)
    assert result.study.responses[["participant", "x", "no_analogy"]].to_numpy().tolist() == [
        ["a", 100, False],
        ["b", 0, True],
        ["c", 0, True],
        ["c", 90, False],
    ]
    assert result.study.participants["question.age"].fillna("").tolist() == ["30", "31", ""]
    assert {"In c.csv, no_analogy is read from refused.", "No column of c.csv holds question.age."} < set(result.notes)


def test_times_in_two_units_are_not_joined(small):
    seconds, ms = (f"id,item,marker,x,y,{title}\n{title},1,red,9,9,250".encode() for title in ("rt", "RT (ms)"))
    assert imported(small, {"a.csv": ms}).study.responses["response_time"].tolist() == [0.25]
    with pytest.raises(UserError, match="some times are in milliseconds"):
        imported(small, {"a.csv": seconds, "b.csv": ms})


@pytest.mark.parametrize("count", [3, 12])
def test_a_click_too_many_is_refused(small, count):
    clicks = f'\n3,2,,"{[0.2] * count}","{[0.1] * count}",a,2024.2.4,'
    with pytest.raises(UserError, match="row 5: there are more clicks than markers"):
        imported(small, {"a.csv": psychopy_csv("a") + clicks.encode()}, (0, 0.3, 0.8, -0.3), given=CLICKS)

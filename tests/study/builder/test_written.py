"""Items that the researcher writes, scenes, and the balance of marked parts."""

import json
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from PIL import Image, ImageDraw

from visipam import UserError, open_study
from visipam.io import documents, tables
from visipam.stimuli import ground, objects
from visipam.stimuli.scenes.relations import RELATIONS
from visipam.study import builder, spec
from visipam.study.builder import item_table, review, scene_sets
from visipam.study.builder.cast import Cast
from visipam.study.builder.editing import Editor
from visipam.study.named_answers import falls_on
from visipam.study.spec_items import ItemSpec, SceneSet

COLOURS = {
    **{"red": (255, 0, 0), "green": (0, 160, 0), "blue": (0, 0, 255), "black": (0, 0, 0)},
    **{"cyan": (0, 255, 255), "purple": (160, 0, 160), "yellow": (255, 255, 0), "brown": (120, 60, 0)},
}
SMALL = {"picture_size": (400, 300)}
TABLE = """item,source,source_2,target,markers,markers_2,answer_correct,answer_lure,difficulty
a,red,NA,blue,tip; 80 30,,tip; base | 50 30,"; 60 5, 95 5, 95 20",easy
b,red,green,blue,base,tip,base,,hard
"""


@pytest.fixture(scope="module")
def arrows(tmp_path_factory):
    """A folder of coloured wedges on white, which point left; and their objects."""
    folder = tmp_path_factory.mktemp("arrows")
    for name, colour in COLOURS.items():
        image = Image.new("RGB", (100, 60), "white")
        ImageDraw.Draw(image).polygon([(5, 30), (94, 5), (94, 54)], colour)
        image.save(folder / f"{name}.png")
    places = {"tip": (20, 30), "base": (88, 40)}
    return folder, [{"name": name, "category": "arrow", "file": f"{name}.png", "keypoints": places} for name in COLOURS]


def build(arrows, **fields):
    return builder.build(spec.Spec.model_validate({"objects": arrows[1], **SMALL, **fields}), arrows[0])


def colour_at(view, pixel):
    x, y = np.asarray(pixel).astype(int)
    return next((name for name, colour in COLOURS.items() if tuple(view.picture.pixels[y, x]) == colour), None)


def animals(count, keypoints):
    own = [spec.built_in(name) for name in ("Horse", "Dog", "Cow", "Cat", "Pig", "Sheep")[:count]]
    for number, each in enumerate(own):
        each.set_places({name: objects.built_in(each.name).keypoints[name] for name in keypoints})
        each.attributes = {"size": "large" if number % 3 else "small"}
    return own


def test_each_part_is_marked_as_often_in_each_condition_and_shows_on_the_target():
    keypoints = ["nose", "tail", "spine", "left_front_foot"]
    fields = {"factors": ["target_size"], "views_per_pair": 1, "azimuths": [0, 60, 120, 180, 240, 300], **SMALL}
    recipe, found = spec.Spec(objects=animals(6, keypoints), **fields), {}
    for recipe.balance_parts in (False, True):
        study = builder.build(recipe).study
        counts = pd.crosstab(study.markers["part"], study.markers["item"].map(study.items["target_size"]))
        hidden = 0
        for item, part in study.markers[["item", "part"]].itertuples(index=False):
            target, place = study.views(item)[1], study.objects[study.items.at[item, "target_object"]].keypoints[part]
            hidden += int(target.hides(target.at_places(place[None]))[0])
        found[recipe.balance_parts] = int(np.ptp(counts.to_numpy(), axis=1).max()), hidden
    assert found[True][0] == 0 < found[False][0]
    assert found[True][1] < found[False][1] / 2


def test_a_part_that_goes_with_a_condition_is_reported(arrows):
    marked = {"easy": ["tip"] * 4 + ["base"], "hard": ["tip"] + ["base"] * 4}
    items = [
        {"source": source, "target": target, "markers": [part], "levels": {"level": level}}
        for level, parts in marked.items()
        for part, source, target in zip(parts, COLOURS, reversed(COLOURS), strict=False)
    ]
    assert review.confounds(build(arrows, items=items).study) == [
        "level is partly confounded with the marked part (easy to hard): base 1 to 4, tip 4 to 1."
    ]


def test_a_version_2_spec_opens_and_keeps_its_views_if_it_picked_among_them():
    fields = json.loads((Path(__file__).parents[1] / "fixtures" / "spec-v2.json").read_text())
    opened = documents.checked(spec.Spec, fields, "spec")
    assert (opened.version, opened.response, len(opened.objects), opened.balance_parts) == (3, "choice", 8, True)
    fields["leave_out"] = [{"source": "Horse", "target": "Cow", "azimuth": 30}]
    assert not documents.checked(spec.Spec, fields, "spec").balance_parts


@pytest.mark.parametrize("kind", ["paired", "scenes"])
def test_the_filled_table_builds_the_same_study(arrows, kind):
    fields = {"markers_per_item": 1, "vary": {"mirror": [False, True]}}
    fields |= {"scene_sets": [{"relation": "behind"}]} if kind == "scenes" else {"pairs": [["red", "blue"]] * 2}
    first = build(arrows, **fields)
    rows = item_table.read(tables.to_csv(item_table.as_table(first.rows)).encode())
    second = build(arrows, items=first.rows, scenes=first.scenes, vary=fields["vary"])
    assert rows == first.rows
    assert second.study.digest == first.study.digest
    assert_frame_equal(second.items, first.items)


def test_a_table_gives_sources_markers_answers_and_factors_in_every_pose(arrows, tmp_path, cli):
    folder, own = arrows
    (tmp_path / "items.csv").write_text(TABLE)
    fields = {"version": 3, "items_file": str(tmp_path / "items.csv"), "vary": {"target_roll": [0, 90]}, **SMALL}
    (folder / "spec.json").write_text(json.dumps({"objects": own, **fields}))
    assert cli("study", "build", folder / "spec.json", "--out", tmp_path / "out").status == 0
    study = open_study(tmp_path / "out")
    assert (list(study.items.index), study.within) == (["a-1", "a-2", "b-1", "b-2"], ["difficulty", "target_roll"])
    assert study.markers["part"].tolist() == ["tip", "point"] * 2 + ["base"] * 2
    (more,) = study.more_sources("b-2")
    assert (study.more_objects["b-2"], colour_at(more.view, more.markers.pixels[0])) == (("green",), "green")
    assert_allclose(more.markers.pixels[0], study.source_markers("a-1").pixels[0])

    tip, base = (study.objects["blue"].keypoints[name] / 2 for name in ("tip", "base"))
    on_picture = np.array([(20, 30), (88, 40), (50, 30), (90, 10), (70, 30)])
    upright = tip + (on_picture - (20, 30)) * (base - tip)[0] / 68
    for item in ("a-1", "a-2"):
        found = [falls_on(study.answers[item, marker], study.posed(item, upright)) for marker in ("red", "green")]
        assert list(found[0]) == ["correct", "other", "other", "other", "other"]
        assert list(found[1]) == ["other", "correct", "correct", "lure", "other"]
    assert item_table.read(tables.to_csv(item_table.as_table(rows := item_table.read(TABLE.encode()))).encode()) == rows


def test_a_written_item_on_shapes_has_its_own_views_and_gets_those_left_open():
    items = [
        {"source": "Horse", "target": "Dog", "azimuth": 90, "target_azimuth": 270, "markers": ["left_flank"]},
        {"sources": ["Horse", "Cow"], "target": "Dog", "markers": [{"at": "right_flank", "answers": {"ok": "nose"}}]},
    ]
    own = animals(3, ["nose", "left_flank", "right_flank"])
    built = builder.build(spec.Spec(objects=own, items=items, azimuths=[90, 270], **SMALL))
    assert [[view.camera.azimuth for view in built.study.views(item)] for item in "12"] == [[90, 270], [270, 270]]
    target, (nose,) = built.study.views("2")[1], built.study.answers["2", "red"]
    assert_allclose([nose.x, nose.y], target.at_places(own[1].places()["nose"][None]).pixels[0] / 2, atol=0.01)
    assert built.study.more_sources("2")[0].view.shape.digest == objects.built_in("Cow").shape.digest


@pytest.mark.parametrize(
    ("item", "fields", "message"),
    [
        ({"target": "pink"}, {}, "no object 'pink'"),
        ({"markers": ["nose"]}, {}, "Item 2 names 'nose', but red has no such keypoint. It has: tip, base"),
        ({"markers": [[101, 5]]}, {}, "outside the 100 × 60 pixels of red"),
        ({"markers": ["tip", "tip"]}, {}, "two markers at one place"),
        ({"markers": [{"at": "tip", "answers": {"a": "tip", "b": [20, 30]}}]}, {}, "'a' and 'b' are at the same place"),
        ({"markers": [{"at": "tip", "answers": {"a": {"corners": [[1, 1]] * 3}}}]}, {}, "has no area"),
        ({"sources": ["red", "green"], "markers": [[20, 30]]}, {}, "2 sources, but a marker with 1 places"),
        ({"markers": ["tip", "base"]}, {"response": "choice"}, "Item 2 has 2 markers"),
        ({"id": "1"}, {}, "Two items have the id '1'"),
        ({"azimuth": 30}, {}, "a picture can't be seen from another side"),
        ({"levels": {"x": "1"}}, {}, "may not be named 'x'"),
        ({"levels": {"task": "Easy"}}, {}, "differ only in letter case"),
        ({}, {"scene_sets": [{"relation": "behind"}]}, "Item 1 has no level of the factor version"),
        ({"target": "empty"}, {"scenes": [{"name": "empty"}]}, "has no figures yet"),
        ({"target": "s"}, {"scenes": [{"name": "s", "figures": [{"object": "red"}] * 2}]}, "red can't be seen"),
    ],
)
def test_an_item_that_cannot_work_is_refused_with_its_cause(arrows, item, fields, message):
    plain = {"sources": ["red"], "target": "blue", "markers": ["tip"], "levels": {"task": "easy"}}
    with pytest.raises(UserError, match=message):
        build(arrows, items=[plain, plain | item], **fields)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ('markers\nred,blue,"20,5 30,5"', "neither a pixel"),
        (
            "markers,answer_correct\nred,blue,tip; base,tip",
            "row 2, has the answer 'correct' for 1 markers, but 2",
        ),
        ("markers,markers_2\nred,blue,tip,base", "markers_2 needs a source_2"),
        ("marker\nred,blue,tip", "Name it markers"),
    ],
)
def test_a_faulty_cell_is_named(cells, message):
    with pytest.raises(UserError, match=message):
        item_table.read(f"source,target,{cells}\n".encode(), "items.csv")


@settings(max_examples=12)
@given(st.sampled_from(list(RELATIONS)), st.integers(1, 3), st.booleans(), st.integers(0, 3))
def test_a_set_casts_each_object_once_in_each_part_that_matters(relation, sources, distractor, spare):
    own = SceneSet(relation=relation, sources=sources, distractor=distractor)
    names = [f"o{number}" for number in range(scene_sets.objects_needed(own) + spare)]
    recipe = spec.Spec(objects=[{"name": name, "category": "c", "file": "x.png"} for name in names], scene_sets=[own])
    items, plans = scene_sets.generated(recipe)
    casts = {plan.name: dict(zip(plan.relation.roles, plan.cast, strict=True)) for plan in plans}
    uses = Counter()
    for item in items:
        (marker,), target, version = item.markers, casts[item.target], item.levels["version"]
        marked, relational = casts[item.sources[0]][marker.at[0]], target[marker.answers["relational"][0]]
        shared = {name for source in item.sources for name in casts[source].values()} & {*target.values()}
        assert shared == ({marked} if version == "cross-mapped" else set())
        assert version == "plain" or target[marker.answers["object"][0]] == marked
        uses.update([(version, "marked", marked), (version, "relational", relational)])
    assert list(uses.values()) == [1] * 4 * len(names)
    recipe.objects = recipe.objects[: -spare - 1]
    with pytest.raises(UserError, match=f"need {len(names) - spare} objects"):
        scene_sets.generated(recipe)


@pytest.mark.parametrize("relation", RELATIONS)
def test_a_generated_scene_shows_its_relation_in_separate_figures_on_a_plain_ground(arrows, relation):
    study = build(arrows, scene_sets=[{"relation": relation, "versions": ["cross-mapped"]}]).study

    def role(view, pixel, related):
        """The figure's rank from the front, from the bottom or by size, among the related ones; and its area."""
        found = ground.figures(view.picture).objects
        pixels = [np.argwhere(found == found[int(y), int(x)])[:, ::-1] for x, y in (pixel, *related)]
        facing = np.sign(pixels[0][:, 0].mean() - (pixels[0][:, 0].min() + pixels[0][:, 0].max()) / 2)
        keys = {"on top of": lambda each: -each[:, 1].mean(), "growing in size": len}
        own, *others = map(keys.get(relation, lambda each: facing * each[:, 0].mean()), pixels)
        return sum(other < own for other in others), len(pixels[0])

    roles = RELATIONS[relation].roles
    for item in study.items.index[::3]:
        (source, target), names = study.views(item), study.items.loc[item]
        on_source, on_target = (study.objects[names[f"{side}_object"]].keypoints for side in ("source", "target"))
        assert (source.picture.mask, ground.figures(target.picture).objects.max()) == (None, len(roles) + 1)
        marker = study.source_markers(item).pixels[0]
        answers = {each.name: (2 * each.x, 2 * each.y) for each in study.answers[item, "red"]}
        rank, area = role(source, marker, [on_source[each] for each in roles])
        assert rank == roles.index(study.markers.set_index("item").at[item, "part"])
        assert role(target, answers["relational"], [on_target[each] for each in roles])[0] == rank
        twin_rank, twin_area = role(target, answers["object"], [on_target[each] for each in roles])
        assert (twin_rank != rank, twin_area) == (True, pytest.approx(area, rel=0.05))
        assert colour_at(target, answers["object"]) == colour_at(source, marker) is not None


def test_a_forced_choice_offers_the_named_answers(arrows):
    fields = {"scene_sets": [{"relation": "between", "versions": ["cross-mapped"]}], "response": "choice"}
    choices = build(arrows, **fields).study.choices
    assert set(choices.groupby("item")["origin"].agg(frozenset)) == {frozenset({"relational", "object", "distractor"})}
    with pytest.raises(UserError, match="3 named answers, so choices must be at least"):
        build(arrows, choices=2, **fields)


def test_renaming_and_removing_reach_scenes_and_items(arrows):
    marker = {"at": "tip", "answers": {"correct": "red"}}
    items = [{"sources": ["red", "blue"], "target": "s", "markers": [marker]}, {"source": "green", "target": "blue"}]
    scenes = [{"name": "s", "figures": [{"object": "red", "x": 0.2}, {"object": "green", "x": 0.7}]}]
    recipe = spec.Spec(objects=arrows[1], scenes=scenes, items=items)
    recipe.rename("red", "rose")
    recipe.rename("s", "pair")
    recipe.rename_place("blue", "tip", "point")
    recipe.rename("green", None)
    marker["at"] = ["tip", "point"]
    assert recipe.items == [ItemSpec(sources=["rose", "blue"], target="pair", markers=[marker])]
    assert [(each.object, each.name) for each in recipe.scene("pair").figures] == [("rose", "red")]


def test_a_photos_outline_is_found_when_the_design_needs_it(tmp_path):
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (60, 100, 3), np.uint8)).save(tmp_path / "photo.png")
    own = [{"name": name, "category": "c", "file": "photo.png", "keypoints": {"eye": (30, 20)}} for name in "ab"]
    recipe = spec.Spec(objects=own, markers_per_item=1, vary={"style": ["silhouette"]}, **SMALL)

    def round_the_keypoint(picture, keypoints):
        return np.hypot(*(np.indices(picture.size[::-1]) - keypoints[0, ::-1, None, None])) < 10

    study = builder.build(recipe, tmp_path, find_mask=round_the_keypoint).study
    dark = np.argwhere(study.views("1")[0].picture.pixels[..., 0] < 112)[:, ::-1]
    assert_allclose(dark.mean(0), study.source_markers("1").pixels[0], atol=2)
    with pytest.raises(UserError, match="needs the outline of a"):
        builder.build(recipe, tmp_path)


def test_an_edit_by_pointing_names_figures_and_keypoints_and_loses_no_marker(arrows):
    scenes = [{"name": "s", "figures": [{"object": "red", "x": 0.2}, {"object": "green", "x": 0.7}]}]
    recipe, row = spec.Spec(objects=arrows[1], scenes=scenes, **SMALL), ItemSpec(sources=["blue"], target="s")
    editor = Editor(row, cast := Cast(recipe, arrows[0]))
    blue, scene = cast.staged("blue"), cast.staged("s")
    editor.add_marker(0, blue.labels.keypoints["tip"] + 3)
    editor.add_marker(0, blue.shown_at(np.array([50, 30])))
    editor.add_answer(0, "lure", [scene.labels.keypoints["red"] - 5])
    editor.add_answer(0, "correct", [scene.labels.keypoints["red"]])
    editor.add_answer(0, "lure", list(scene.shown_at(np.array([(10, 10), (30, 10), (10, 30)]))))
    editor.move_answer(0, 1, np.zeros(2), np.array([5, 0]))
    editor.set_sources(["blue", "black"])
    editor.move_marker(0, 1, blue.labels.keypoints["base"])
    assert item_table.as_table([row]).iloc[0].to_dict() == {
        **{"source": "blue", "source_2": "black", "target": "s", "markers": "tip; 50 30"},
        **{"markers_2": "base; 66.6667 30", "answer_correct": "red;", "answer_lure": "15 10, 35 10, 15 30;"},
    }
    editor.set_target("green")
    assert [marker.answers for marker in row.markers] == [{}, {}]

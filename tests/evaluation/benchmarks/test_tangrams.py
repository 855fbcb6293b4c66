"""`visipam benchmark tangrams`."""

import json

import numpy as np
import pytest
from support.app import choose, settled

from visipam.datasets import tangrams

NAMES = ["Face", "left arms", "torso", "Leg", "feet", "tail", "UNKNOWN"]


@pytest.fixture
def towers(tmp_path):
    """Two towers of seven squares. A transform turns the second upside down."""
    (tmp_path / "tangrams-svg").mkdir()
    for name, more in (("a", ""), ("b", 'transform="matrix(1, 0, 0, -1, 5, 9)"')):
        squares = [f'<polygon id="{n}" points="0 {n} 1,{n} 1 {n + 1} 0 {n + 1}" {more}/>' for n in range(7, 0, -1)]
        (tmp_path / "tangrams-svg" / f"{name}.svg").write_text(f"<svg>{''.join(squares)}</svg>")
    words = {"a": NAMES, "b": ["head", "arm", "body", "legs", "foot", "tail", "UNKNOWN"]}
    people = {name: {"annotations": [{"part": dict(enumerate(own, 1))}] * 4} for name, own in words.items()}
    (tmp_path / "dense.json").write_text(json.dumps(people))
    return tmp_path


def test_pieces_are_alike_by_their_last_words_and_unknown_is_no_name(towers):
    a, b = tangrams.read(towers)
    assert (tangrams.likeness(a, b) == np.diag([1] * 6 + [0])).all()
    assert b.centres == pytest.approx(a.centres[::-1])
    assert a.picture.mask[tuple(a.centres.astype(int).T[::-1])].all()


def test_only_the_middle_of_an_upturned_tower_is_in_the_same_place(cli, towers):
    rows = cli("benchmark", "tangrams", towers, "--model", "same-pixel", "--json").json["rows"]
    assert [row["percent"] for row in rows] == pytest.approx([100 / 6, 100 / 7, 100 / 6, 100])
    (towers / "tangrams-svg" / "b.svg").write_text("<svg/>")
    assert "b.svg must hold seven polygons" in cli("benchmark", "tangrams", towers).err


def test_the_halves_share_no_tangram_and_the_box_scores_55(cli, data):
    halves = [{one.name for one in tangrams.read(half=half)} for half in ("development", "report-only")]
    assert (len(halves[0]), len(halves[1]), halves[0] & halves[1]) == (19, 18, set())
    box = cli("benchmark", "tangrams", "--model", "same-pixel", "--half", "all", "--json").json["rows"][2]
    assert (box["pairs"], round(box["percent"])) == (239, 55)


def test_the_models_page_shows_them_with_the_caveat(arrive, data):
    page = arrive("models", against="Tangrams", **{"tangram-model": "same-pixel"})
    assert page.get_by_text("did not map them").is_visible()
    before = page.get_by_text("Source: page").inner_text()
    choose(page, "Tangrams", "development")
    assert settled(page).get_by_text("Source: page").inner_text() != before

"""People's readings and kinds: in the published data, and where they were planted."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from support.simulated import analysed, designed, trials

from visipam.analysis import kinds
from visipam.analysis.individuals import wilson
from visipam.io import tables

STUDY = designed([], 6, 4)


def planted(shares, random, apart=80):
    """A turned answer lies `apart` from a straight one, to the left on some items and the right on others."""
    rows = trials(STUDY, len(shares))
    turned = random.random(len(rows)) < np.take(shares, rows["number"])
    side = np.where(rows["target_object"] == "t0", -1, 1)
    places = random.normal((100, 150), 5, (len(rows), 2)) + np.outer(turned * side, (apart, 0))
    return analysed(STUDY, rows, places, random.random(len(rows)) < 0.1)


def test_the_published_people_are_of_two_kinds(cli, published):
    result = cli("stats", published.folder, "--people", "--json").json
    shares = pd.DataFrame(result["people"]).query("answers >= 15")["turned"]
    assert (len(result["people"]), result["people_kinds"]) == (41, 2)
    assert ((shares < 0.4).sum(), (shares > 0.55).sum(), len(shares)) == (17, 21, 38)
    assert result["people_reliability"] == approx(0.96, abs=0.02)
    assert result["people_agreement"]["different_kinds"] < 0.25 < 0.75 < result["people_agreement"]["same_kind"]


def test_shares_planted_on_the_published_legs_come_back_from_a_file(cli, published, tmp_path):
    random, rows = np.random.default_rng(0), []
    shares = dict(zip("abcdefghijkl", np.linspace(0, 1, 12), strict=True))
    legs = published.markers.query("part == 'leg'")
    for item, marker in legs[legs["item"].map(published.items["consistency"]) == "different"].to_numpy()[:, :2]:
        front = published.source_markers(item).points[int(marker == "green"), 2] > 0
        keypoints = published.objects[published.items.at[item, "target_object"]].keypoints
        for name, share in shares.items():
            turned = random.random() < share
            knee = keypoints["left_front_knee" if front != turned else "left_rear_knee"]
            place = published.from_surface(item, published.views(item)[1].shape.to_canonical(knee[None]))[0]
            rows.append((name, item, marker, *random.normal(place, 2), turned))
    table = pd.DataFrame(rows, columns=["participant", "item", "marker", "x", "y", "turned"])
    tables.write_csv(table.drop(columns="turned"), tmp_path / "legs.csv")
    realised = table.groupby("participant")["turned"].mean().to_dict()
    result = cli("stats", published.folder, "--responses", tmp_path / "legs.csv", "--people", "--json").json
    assert {row["participant"]: row["turned"] for row in result["people"]} == approx(
        realised, abs=0.2
    )  # some knees are hidden
    assert result["people_reliability"] > 0.85


def test_on_pictures_two_planted_kinds_are_found_and_named():
    shares = np.tile([0.1, 0.9], 15)
    analysis = planted(shares, np.random.default_rng(0))
    assert analysis.individuals.table["turned"].tolist() == approx(shares, abs=0.25)
    assert analysis.grouping("kind") == {f"p{n}": "turned" if n % 2 else "straight" for n in range(30)}
    assert analysis.readings.reliability > 0.85
    assert analysis.under(filters={"item": ("i0",)}).grouping("kind") == analysis.grouping("kind")


def test_people_who_toss_the_same_coin_have_no_readings_of_their_own():
    random = np.random.default_rng(1)
    studies = [planted(np.full(20, 0.5), random) for _ in range(30)]
    assert np.mean([study.readings.consistent for study in studies]) <= 0.1
    assert sum(study.individuals.count > 1 for study in studies) == 0
    assert abs(np.mean([study.readings.reliability for study in studies[:6]])) < 0.2


def test_with_one_cluster_a_marker_there_is_little_or_nothing_to_read():
    analysis = planted(np.zeros(40), np.random.default_rng(2))
    assert analysis.individuals.table["turned"].isna().all()
    assert analysis.individuals.sentence.startswith("No marker")
    assert analysis.grouping("kind") == {}
    assert analysis.individuals.table["precision"].mean() == approx(5 * np.sqrt(2 * np.log(2)), abs=0.3)


@pytest.mark.parametrize(
    ("shares", "count"),
    [
        (lambda random: random.random(40), 1),
        (lambda random: random.beta(1, 4, 40), 1),
        (lambda random: random.beta(3, 3, 40), 1),
        (lambda random: np.tile([0.25, 0.75], 20), 2),
        (lambda random: np.repeat([0.05, 0.5, 0.95], 14), 3),
    ],
)
def test_a_continuum_is_one_kind_and_kinds_are_counted(shares, count):
    random, found = np.random.default_rng(3), []
    for _ in range(10):
        turned = random.binomial(40, shares(random))
        found.append(kinds.supported(kinds.mixtures(turned, np.full(len(turned), 40))))
    assert found.count(count) >= 9


def test_wilsons_interval_is_statsmodels():
    from statsmodels.stats.proportion import proportion_confint

    hits, tries = pd.Series([0, 3, 20]), pd.Series([8, 10, 20])
    assert np.array(wilson(hits, tries)) == approx(np.array(proportion_confint(hits, tries, method="wilson")), abs=1e-6)

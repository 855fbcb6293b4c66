from dataclasses import replace

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import KMeans

from visipam.analysis import clusters, distances
from visipam.analysis.heatmaps import Kernel
from visipam.analysis.results import Analysis
from visipam.analysis.settings import Settings
from visipam.study.study import Factor


def placements(points, item="1"):
    people = [f"p{number:02}" for number in range(len(points))]
    return pd.DataFrame({"participant": people, "item": item, "marker": "red", "x": points[:, 0], "y": points[:, 1]})


def two_readings(random, angle=0.0):
    apart = 60 * np.array([np.cos(angle), np.sin(angle)])
    return np.vstack([random.normal(150, 5, (24, 2)), random.normal(150 + apart, 5, (16, 2))])


def test_kmeans_is_as_tight_as_scikit_learns():
    random, ratios = np.random.default_rng(0), []
    for _ in range(20):
        points = random.normal(random.uniform(0, 100, (3, 2))[random.integers(3, size=40)], 8)
        ours = ((points[:, None] - clusters.two_means(points)) ** 2).sum(-1).min(1).sum()
        ratios.append(ours / KMeans(2, n_init=10, random_state=0).fit(points).inertia_)
    assert_allclose(np.median(ratios), 1)
    assert max(ratios) < 1.02


@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6)), min_size=1, max_size=30), st.randoms())
def test_clusters_do_not_depend_on_the_order_of_the_placements(points, random):
    centres = clusters.two_means(np.array(points, float))
    assert np.isfinite(centres).all()
    assert_array_equal(centres, clusters.two_means(np.array(random.sample(points, len(points)), float)))


@given(st.floats(0, np.pi))
def test_two_readings_are_found_in_any_direction_and_one_is_left_whole(angle):
    random = np.random.default_rng(1)
    rows = pd.concat([placements(two_readings(random, angle)), placements(random.normal(90, 20, (40, 2)), "2")])
    found = clusters.find(rows.reset_index(drop=True))
    assert found.centres["placements"].tolist() == [24, 16, 40]
    assert found.nearest["cluster"].tolist() == [0] * 24 + [1] * 16 + [0] * 40


def test_a_held_out_distance_never_uses_its_own_placement():
    rows = placements(np.random.default_rng(2).normal(100, 10, (9, 2)))
    assert_allclose(clusters.held_out(rows, rows["item"])["mean"], distances.to_mean(rows, rows["item"]) * 9 / 8)

    rows = placements(two_readings(np.random.default_rng(2)))
    others = rows[np.arange(40) % clusters.FOLDS != 0]
    centres = [others.loc[:23, ["x", "y"]].mean(), others.loc[24:, ["x", "y"]].mean()]
    rows.loc[0, ["x", "y"]] = 20, 280
    assert_allclose(
        clusters.held_out(rows, rows["item"]).at[0, "clusters"],
        np.linalg.norm(np.subtract(centres, (20, 280)), axis=1).min(),
    )


def test_a_models_density_and_its_draws_make_the_same_heatmap():
    kernel, mass = Kernel((400, 300), 6), np.zeros((10, 20))
    mass[2, 3], mass[8, 15] = 0.75, 0.25
    heat = kernel.of_grid(mass, (100, 50, 300, 150))
    assert_allclose(heat, kernel.of_points(np.array([[135, 75]] * 3 + [[255, 135]])))
    row, column = np.unravel_index(heat.argmax(), heat.shape)
    assert_allclose((kernel.centres(0)[column], kernel.centres(1)[row]), (135, 75), atol=1.3)
    assert_allclose(heat.max(), 0.75, atol=0.04)


def test_the_studys_setting_and_no_factors_name_says_which_markers_stay_whole(lab):
    apart = 150 * lab.responses["participant"].isin(["p0", "p1", "p2", "p3", "p4"])
    study = replace(
        lab,
        factors=(Factor("consistency", ("same", "large")),),
        items=lab.items.assign(consistency=lab.items["size"].replace("small", "same")),
        responses=lab.responses.assign(x=lab.responses["x"] + apart),
    )

    def levels_split(study):
        split = Analysis(study, Settings(measure="clusters")).clusters.centres.query("cluster == 1")
        return set(study.items.loc[split["item"], "consistency"])

    assert levels_split(study) == {"same", "large"}
    assert levels_split(replace(study, unclustered=("consistency", "same"))) == {"large"}

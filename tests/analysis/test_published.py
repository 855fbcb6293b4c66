"""The published study's figures, from its raw placements."""

import subprocess
import sys

import pytest
from pytest import approx

from visipam.analysis import exclusions
from visipam.analysis.results import Analysis
from visipam.analysis.sections import clusters, models, objects
from visipam.io import tables

F = ["F consistency", "F target_category", "F interaction"]


@pytest.fixture(scope="module")
def analysis(published):
    return Analysis(published)


def test_stats_gives_the_papers_analysis(cli, published):
    result = cli("stats", published.folder, "--json").json
    assert (result["participants"], result["placements"]) == (41, 12_849)
    assert [result["mean_distance"][level] for level in ("same", "different")] == approx([8.0893, 32.0623], abs=5e-5)
    effects = [result["anova"][name] for name in ("consistency", "target_category", "interaction")]
    assert [effect["F"] for effect in effects] == approx([622.49, 0.200, 19.14], abs=5e-3)
    assert effects[1]["F"] == approx(0.200, abs=5e-4)
    assert [row["no_analogy_rate"] for row in result["conditions"]] == approx([0.022, 0.092, 0.267, 0.353], abs=5e-4)
    assert effects[2]["p_paper"] == approx(8.5e-5, rel=0.01)
    assert "F(1, 40) = 19.14, ηp² = .32" in result["apa_paper"]
    assert f"= {effects[2]['F_calibrated']:.2f}, p < .001" in result["apa"]
    assert "spread was greater for different" in result["apa"]
    assert "consistency held for new objects" in result["apa"]
    assert "interaction was not shown to hold for new objects" in result["apa"]


def test_the_same_anova_on_the_authors_distances_gives_their_figures(analysis):
    table = clusters.by_measure(analysis).set_index("distance to")
    assert table.loc["the mean: the authors' table", F].tolist() == approx([625.37, 0.186, 19.29], abs=5e-3)
    theirs, ours = table.loc["the nearest cluster: the authors' table"], table.loc["the nearest cluster"]
    assert theirs[["markers split", *F]].tolist() == approx([93, 151.53, 1.87, 11.91], abs=5e-3)
    assert ours[["markers split", "different (px)", *F]].tolist() == approx([96, 18.26, 147.25, 2.08, 12.95], abs=5e-3)
    assert clusters.agreement_with_authors(analysis) == 369 / 384


def test_the_rules_find_all_of_the_list_that_placements_can(published):
    dropped = exclusions.apply(published, exclusions.Exclusions("rules")).dropped
    assert set(dropped["participant"]) == set(published.excluded_participants) - {"35", "50", "57"}


def test_the_published_lists_do_not_apply_to_other_responses(cli, published, tmp_path):
    (tmp_path / "all.csv").write_text(tables.to_csv(published.responses[["participant", "item", "marker", "x", "y"]]))
    result = cli("stats", published.folder, "--responses", tmp_path / "all.csv", "--clustered", "--json").json
    assert (result["participants"], result["dropped_placements"]) == (43, [])
    assert not any("authors" in row["distance to"] for row in result["by_measure"])

    kept = published.responses[~published.responses["participant"].isin(published.excluded_participants)]
    (tmp_path / "kept.csv").write_text(tables.to_csv(kept))
    with_strays = cli("stats", published.folder, "--responses", tmp_path / "kept.csv", "--json").json
    assert (with_strays["placements"], with_strays["anova"]["consistency"]["F"]) == approx((12_851, 617.92), abs=5e-3)


def test_the_interaction_does_not_generalise_over_objects(analysis):
    row = objects.by_random_effects(analysis).set_index(["effect", "random"]).loc["consistency × target_category"]
    assert row.loc["objects", ["F", "df1", "df2", "p_paper"]].tolist() == approx([3.35, 1.06, 10.04, 0.096], abs=5e-3)
    assert row.at["participants and objects", "p"] > row.at["objects", "p"] > 0.01


def test_the_authors_model_correlates_mostly_through_the_condition(analysis, published):
    table = models.by_model(analysis, {"authors": published.recorded["authors"]()}).set_index("markers in")
    assert table.loc[["all", "same", "different"], "r"].tolist() == approx([0.70, 0.42, 0.44], abs=5e-3)
    assert table.at["all", "model distance"] == approx(24.7, abs=0.05)


def test_stats_imports_nothing_slow(published):
    command = ["stats", str(published.folder), "--clustered"]
    code = f"import sys; from visipam.cli import main; main({command}); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "diptest" in loaded
    assert not {"torch", "sklearn", "pingouin", "scipy.stats", "streamlit", "trimesh"} & set(loaded)

"""Home and Models in a real browser, and what each page imports."""

import json
import subprocess
import sys
import zipfile

import pandas as pd
import pytest
from playwright.sync_api import expect
from streamlit.testing.v1 import AppTest
from support.app import settled

from visipam import paths
from visipam.analysis import exclusions

BASELINES = "study=demo&compare=same-pixel&compare=bounding-box"


def downloaded(page, name):
    settled(page)
    with page.expect_download() as saving:
        page.locator(f".st-key-save-{name} button").click()
    return pd.read_csv(saving.value.path())


def test_models_shows_the_commands_scores_and_takes_an_upload(page, app_url, cli, demo):
    page.goto(f"{app_url}/models?{BASELINES}")
    expect(page.get_by_text("Simulated participants", exact=True)).to_be_visible()
    scores = cli("evaluate", "demo", "--model", "bounding-box", "--json").json
    table = downloaded(page, "energy_distance").set_index("model")
    assert table.loc["bounding-box", "all"] == pytest.approx(scores["energy_distance"]["all"], abs=0.01)

    means = exclusions.apply(demo).placements.groupby(["item", "marker"], as_index=False)[["x", "y"]].mean()
    file = {"name": "*mine*.csv", "mimeType": "text/csv", "buffer": means[2:].to_csv(index=False).encode()}
    page.locator("input[type=file]").set_input_files(file)
    expect(page.get_by_text("*mine*.csv (uploaded) has no answer for 2 markers")).to_be_visible()
    expect(page.get_by_text("Scored on 128 markers")).to_be_visible()


def test_models_compares_two_tells_parts_and_sweeps(page, app_url):
    page.goto(f"{app_url}/models?{BASELINES}&view=Two+models")
    expect(page.get_by_text("The paired 95% interval")).to_contain_text("First less second: -")
    page.get_by_role("tab", name="Part to part").click()
    expect(page.get_by_text("is the wrong leg")).to_be_visible()
    assert "knee" in set(downloaded(page, "parts")["people's part"])
    page.goto(f"{app_url}/models?{BASELINES}&view=Sweeps&sweep-of=visipam-2023&sweeping=true")
    expect(page.locator(".js-plotly-plot")).to_be_visible()
    assert downloaded(page, "sweep")["alpha"].nunique() == 7
    expect(page.get_by_test_id("stException")).to_have_count(0)


def test_a_fit_on_models_is_the_commands_and_joins_the_comparison(page, app_url, cli):
    fitted = cli("fit", "demo", "--model", "visipam-2023", "--free", "alpha", "--json").json
    page.goto(f"{app_url}/models?{BASELINES}&view=Fit")
    page.get_by_text("Run the fit").click()
    expect(page.get_by_text("It has joined the other tabs")).to_be_visible()
    assert downloaded(page, "fit").loc[0, "high"] == pytest.approx(fitted["parameters"]["alpha"]["high"])
    page.get_by_role("tab", name="Closest to people").click()
    table = downloaded(page, "energy_distance").set_index("model")
    assert table.loc["visipam-2023 (fitted: alpha)", "all"] == pytest.approx(fitted["energy_distance"]["all"])


@pytest.mark.parametrize("name", ["statistics", "items", "studio"])
def test_a_page_with_no_model_to_run_does_not_import_torch(name, cli):
    assert cli("evaluate", "demo").status == 0  # its default model's answers are now on disk
    script = f"""
import sys
from streamlit.testing.v1 import AppTest
page = {str(paths.bundled("pages") / f"{name}.py")!r}
app = AppTest.from_string(f"import runpy; runpy.run_path({{page!r}})", default_timeout=120).run()
assert not app.exception, app.exception
assert {name!r} in app.header[0].value.lower()
assert "torch" not in sys.modules
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[-1000:]


def test_help_imports_no_numerical_library():
    script = "import sys, visipam.cli; visipam.cli.main(['--help']); print({'numpy', 'torch'} & set(sys.modules))"
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    everyday, rare = printed.partition("Everyday commands:")[2].split("For those who develop models:")
    assert "  evaluate" in everyday and "  train" not in everyday and "  train" in rare
    assert "..." not in everyday
    assert printed.endswith("set()\n")


def test_an_image_model_is_added_by_name_and_plotted_by_layer_and_a_link_asks_first(arrive, cli, lab_folder, tiny):
    page = arrive("models", study=lab_folder, compare="same-pixel", view="Layers")
    page.get_by_text("Add a model", exact=True).click()
    for name, words in (("no such thing", "There is no encoder"), (tiny, "picked from this curve")):
        settled(page).get_by_role("textbox", name="Any image model").fill(str(name))
        page.keyboard.press("Enter")
        expect(page.get_by_text(words)).to_be_visible()
    curve = downloaded(page, "layers")
    scores = cli("evaluate", lab_folder, "--model", f"features:{tiny}", "--json").json
    assert len(curve) > 1
    assert curve["estimate"].iloc[-1] == pytest.approx(scores["energy_distance"]["all"], abs=0.01)
    with page.expect_download() as saving:
        page.get_by_role("button", name="answers in words").click()
    assert {"prompts.jsonl", "0001-source.png"} < set(zipfile.ZipFile(saving.value.path()).namelist())

    other = arrive(page.url)
    expect(other.get_by_text("Add any image model")).to_be_visible()
    other.get_by_role("button", name="Run features:").click()
    expect(other.get_by_text("picked from this curve")).to_be_visible()


def test_a_tables_headings_are_words_and_its_ids_have_room():
    def script():
        import pandas as pd

        from visipam.ui.widgets.display import show_table

        people = {"participant": ["7"] * 500 + ["5f" * 16], "holds_for": "all", "last_seen": 1, "level": 2}
        show_table(pd.DataFrame(people), "people", column_config={"last_seen": "seen", "level": None})

    columns = json.loads(AppTest.from_function(script, default_timeout=60).run().dataframe[0].proto.columns)
    assert [columns[name]["label"] for name in ("holds_for", "last_seen")] == ["holds for", "seen"]
    assert columns["level"]["hidden"] and columns["participant"]["width"] > 32 * 7.5

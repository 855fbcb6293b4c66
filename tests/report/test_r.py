"""The archive's redo.R, run by R, against the report's own numbers."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from support.simulated import analysed, designed, trials

from visipam.analysis import mixed
from visipam.report import for_r
from visipam.study.study import Factor

ANGLE, CUE = Factor("angle", ("front", "side", "top")), Factor("cue", ("a", "b"))
GROUP = Factor("group", ("child", "adult", "expert"), between=True)
CASES = {
    "spread, unequal groups and gaps": ([ANGLE, GROUP], "mean", 0.45),
    "groups alone": ([GROUP], "refusal", 0.3),
    "logistic": ([ANGLE], "refusal", 0.3),
    "a condition with no refusal": ([CUE], "refusal", 0.4),
}
RUN = """for (folder in list.dirs(recursive = FALSE)) local({
  source(file.path(folder, "redo.R"), local = TRUE, chdir = TRUE)
  for (name in names(results)) write.csv(results[[name]], file.path(folder, paste0("r-", name, ".csv")))
})"""


def simulated(factors, measure, refusals):
    random, study = np.random.default_rng(0), designed(factors, 3, 3)
    rows = trials(study, 13)
    person, item = rows["number"].to_numpy(), pd.factorize(rows["item"])[0]
    last = (rows[factors[0].name] == factors[0].levels[-1]).to_numpy()
    own = random.normal(0, 0.4, (13, 2))[person, last.astype(int)] + random.normal(0, 0.3, 99)[item] + 0.3 * last
    refused = (random.random(len(rows)) < refusals * np.exp(own / 2)) & (last | (factors != [CUE]))
    refused |= (person == 0) & last & (len(factors) > 1)
    return analysed(study, rows, random.normal(150, 6 * np.exp(own)[:, None], (len(rows), 2)), refused, measure=measure)


@pytest.fixture(scope="module")
def redone(tmp_path_factory):
    if not shutil.which("Rscript"):
        pytest.skip("no Rscript on PATH")
    root, analyses = tmp_path_factory.mktemp("r"), {name: simulated(*case) for name, case in CASES.items()}
    for name, analysis in analyses.items():
        (root / name).mkdir()
        for file, text in for_r.files(analysis).items():
            (root / name / file).write_text(text, encoding="utf-8")
    run = subprocess.run(["Rscript", "-e", RUN], cwd=root, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stderr
    return root, analyses


@pytest.mark.parametrize("case", CASES)
def test_r_gives_the_reports_tests(redone, case):
    analysis, columns = redone[1][case], ["F", "df1", "df2", "p"]
    ours = {"anova": (analysis.plain_anova.table, 1e-6), "mixed": (mixed.of(analysis).table, 0.02)}
    if analysis.measure.spread:
        assert len(analysis.plain_anova.missing)
        ours["spread"] = analysis.spread.table(analysis.factors).set_axis(["effect", *columns], axis=1), 1e-6
    for name, (table, tolerance) in ours.items():
        theirs = pd.read_csv(redone[0] / case / f"r-{name}.csv")
        assert theirs["effect"].tolist() == table["effect"].tolist()
        assert theirs[columns].to_numpy() == approx(table[columns].to_numpy(float), rel=tolerance), name

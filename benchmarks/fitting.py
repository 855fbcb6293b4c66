"""Does `visipam fit` recover planted values, do its intervals cover them, and does its test hold its level?

Simulated people answer 18 items as a cheap model does, with 10 px of noise, offsets of their own, and 3% of lapses.
"""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from markdown_tables import table

from visipam import open_study
from visipam.evaluation.fitting import fit_settings
from visipam.evaluation.predictions import predict_study
from visipam.models import registry

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support import planted

STUDY = planted.design()
FORMS = {"error": ".2f", "coverage": ".0%", "runs": ".0f", "p < .05": ".0%", "unshrunk error": ".2f"}
RANGES = {"right": (5, 45), "down": (5, 45), "stairs": (0.05, 0.95), "sd": (5, 20)}


def recovery(names: list[str], people: int, seed: int) -> dict[str, float]:
    random = np.random.default_rng([seed, 1])
    truth = {name: random.uniform(*RANGES[name]) for name in names}
    if "sd" in truth:
        study, model = planted.answered(STUDY, people, lambda row: {}, seed, truth["sd"], lapses=0), planted.Spreads
    else:
        study, model = planted.answered(STUDY, people, lambda row: truth, seed, bias=3), planted.Slides
    fit = fit_settings(study, study.responses, planted.choice(model), names)
    return _against(fit.parameters, list(truth.values())) | {"runs": len(fit.tried)}


def groups(name: str, by: str, effect: float, people: int, seed: int) -> dict[str, float]:
    """The second level scatters twice as widely as the first, whether or not its setting differs."""
    first, second = STUDY.levels(by)
    usual = np.random.default_rng([seed, 1]).uniform(RANGES[name][0], RANGES[name][1] - effect)
    truth = {first: usual, second: usual + effect}
    study = planted.answered(
        STUDY,
        people,
        lambda row: {name: truth[getattr(row, by)]},
        seed,
        lambda rows: 8 + 8 * (rows[by] == second),
        bias=3,
    )
    fit = fit_settings(study, study.responses, planted.choice(), [name], by)
    return _against(fit.levels, list(truth.values())) | {
        "runs": len(fit.tried),
        "p < .05": fit.differences["p"][0] < 0.05,
    }


def alpha(values: tuple[float, float], people: int, seed: int) -> dict[str, float]:
    """Adults and children answer the demo's items as `visipam-2023` does, each at their own α."""
    demo, age, random = open_study("demo"), planted.FACTORS[1], np.random.default_rng(seed)
    answers = [predict_study(demo, "visipam-2023", alpha=value).points for value in values]
    rows = pd.concat(
        [answers[number % 2].assign(participant=f"p{number}") for number in range(people)], ignore_index=True
    )
    rows[["x", "y"]] += random.normal(0, 10, (len(rows), 2)) + random.normal(0, 3, (people, 2)).repeat(
        len(answers[0]), 0
    )
    ages = pd.DataFrame({"age": np.resize(age.levels, people)}, rows["participant"].unique())
    study = replace(demo.answered_by(rows.assign(no_analogy=False), ages), factors=(*demo.factors, age))
    fit = fit_settings(study, study.responses, registry.choose("visipam-2023", "shapes"), ["alpha"], "age")
    return _against(fit.levels, values) | {"runs": len(fit.tried), "p < .05": fit.differences["p"][0] < 0.05}


def _alpha(seed: int) -> float:
    """On the demo, every α from 0.3 up gives the same answers."""
    return round(np.random.default_rng([seed, 1]).uniform(0.02, 0.3), 2)


def individuals(sd: float, people: int, seed: int) -> dict[str, float]:
    truth = np.random.default_rng([seed, 1]).normal(25, sd, people)
    study = planted.answered(STUDY, people, lambda row: {"right": truth[row.number]}, seed)
    fit = fit_settings(study, study.responses, planted.choice(), ["right"], "participant")
    own = truth[fit.levels["level"].str[1:].astype(int)]
    return _against(fit.levels, own) | {
        "runs": len(fit.tried),
        "unshrunk error": np.abs(fit.levels["own"] - own).mean(),
    }


def _against(found: pd.DataFrame, truth: object) -> dict[str, float]:
    truth = np.asarray(truth)
    errors = found["estimate"] - truth
    covered = (found["low"] <= truth) & (found["high"] >= truth)
    return {"error": errors.abs().mean(), "coverage": covered.mean()}


DESIGNS = {
    "a shift, 6 people": lambda seed: recovery(["right"], 6, seed),
    "a shift, 20 people": lambda seed: recovery(["right"], 20, seed),
    "two shifts, 20 people": lambda seed: recovery(["right", "down"], 20, seed),
    "jumps, 20 people": lambda seed: recovery(["stairs"], 20, seed),
    "a density's SD, 20 people": lambda seed: recovery(["sd"], 20, seed),
    "two groups of 10, the same shift": lambda seed: groups("right", "age", 0, 20, seed),
    "two groups of 10, 6 px apart": lambda seed: groups("right", "age", 6, 20, seed),
    "two groups of 10, the same jumps": lambda seed: groups("stairs", "age", 0, 20, seed),
    "two conditions, the same shift": lambda seed: groups("right", "cue", 0, 20, seed),
    "20 people, whose shifts have an SD of 3 px": lambda seed: individuals(3, 20, seed),
    "α in visipam-2023, the same in two groups of 10": lambda seed: alpha((_alpha(seed), _alpha(seed)), 20, seed),
    "α in visipam-2023, 0.3 apart": lambda seed: alpha((_alpha(seed), round(_alpha(seed) + 0.3, 2)), 20, seed),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=100)
    parser.add_argument("--only", default="", help="Run the designs whose names hold this text.")
    options = parser.parse_args()
    rows = []
    for name in (name for name in DESIGNS if options.only in name):
        means = pd.DataFrame(map(DESIGNS[name], range(options.studies))).mean()
        rows.append({"": name} | {key: format(means[key], form) for key, form in FORMS.items() if key in means})
    print(table(rows))

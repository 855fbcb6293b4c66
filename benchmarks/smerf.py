"""SMERF's figures: HCF against exhaustive search, the range of its potentials, its growth, and the relational shift.

Run: python benchmarks/smerf.py
"""

import sys
import time
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pandas as pd
from markdown_tables import table as markdown

from visipam.cache import memory
from visipam.smerf.examples import example
from visipam.smerf.hcf import hcf
from visipam.smerf.potentials import Potentials
from visipam.smerf.problem import Problem, triad
from visipam.smerf.shift import relational_shift
from visipam.smerf.solve import solve

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support import smerf_checks as checks
from support.random_fields import least_energy, random_field

FACTORS = (1 / 8, 1 / 4, 1 / 2, 2, 4, 8)


def against_exhaustive_search(rng: np.random.Generator) -> None:
    rows = []
    for coupling in (0.3, 1.0, 3.0):
        fields = [random_field(7, coupling, rng) for _ in range(300)]
        found = [hcf(field).energy < least_energy(field) + 1e-9 for field in fields]
        rows.append(f"{np.mean(found):.0%}")
    print("On 300 random fields of 7 sites, with cliques of deviation 0.3, 1 and 3, HCF finds the global minimum in")
    print("{}, {} and {}.".format(*rows))


def range_of_potentials(rng: np.random.Generator) -> None:
    defaults, rows = asdict(Potentials()), []
    for name, value in defaults.items():
        results = (checks.results_hold(replace(Potentials(), **{name: factor * value}), rng) for factor in FACTORS)
        holds = [1, *(factor for factor, result in zip(FACTORS, results, strict=True) if all(result.values()))]
        rows.append(f"`{name}` {min(holds):g}–{max(holds):g}")
    print(f"The paper's results hold with one potential scaled by: {', '.join(rows)}.")
    draws = [
        Potentials(**{name: value * 2 ** rng.uniform(-1, 1) for name, value in defaults.items()}) for _ in range(100)
    ]
    held = pd.DataFrame([checks.results_hold(potentials, rng) for potentials in draws])
    print(f"With each scaled at once by its own random ½ to 2, they hold in {held.all(axis=1).sum()} of 100 draws.")


def ablation() -> None:
    runs = [solve(example("The paper's example"), discouraging=False, seed=seed) for seed in range(20)]
    stray = [checks.scattered(solution) for solution in runs]
    found = f"{np.mean(stray):.1f} ({min(stray)}–{max(stray)})"
    print(f"Without discouraging links, over 20 seeds, {found} attribute matches stray.")


def growth() -> None:
    rows = []
    for n in (6, 12, 24, 42, 60):
        names = [str(index) for index in range(n)]
        problem = Problem.from_figures(triad(**{"0": (1, 2, 3)}), triad(**{"2": (1, 2, 3)}), names)
        memory.clear()
        times = []
        for _ in range(4):
            start = time.perf_counter()
            solution = solve(problem)
            times.append(1000 * (time.perf_counter() - start))
        right = solution.objects == [0, 1, 2] and not checks.scattered(solution)
        rows.append([n, len(solution.network.field), len(solution.run.steps), times[0], min(times[1:]), right])
    table = pd.DataFrame(rows, columns=["dimensions", "sites", "steps", "build and solve, ms", "solve, ms", "right"])
    assert table.right.all()
    shown = table.set_index("dimensions")[["sites", "build and solve, ms", "solve, ms"]].round().astype(int).T
    print(markdown(shown.rename_axis("dimensions").reset_index().to_dict("records")), end="\n\n")
    slopes = np.polyfit(np.log(table.dimensions), np.log(table[["sites", "solve, ms"]]), 1)[0]
    print(f"Sites grow as n^{slopes[0]:.2f}, and time as n^{slopes[1]:.2f}.")


def shift() -> None:
    rows = {}
    for name, rate, richest in (("prior moves", 0.1, 2), ("prior fixed", 0.0, 2), ("moves, richness to 5", 0.1, 5)):
        answers = relational_shift(20, 40, rate=rate, richest=richest)
        rows[name] = 100 * answers.groupby(pd.cut(answers.trial, range(0, 21, 5))).relational.mean()
    shown = pd.DataFrame(rows).T.round().astype(int).set_axis(["trials 1–5", "6–10", "11–15", "16–20"], axis=1)
    print("\n" + markdown(shown.rename_axis("% relational, 40 simulated learners").reset_index().to_dict("records")))


if __name__ == "__main__":
    growth()
    against_exhaustive_search(np.random.default_rng(0))
    range_of_potentials(np.random.default_rng(0))
    ablation()
    shift()

"""Writes the tables of docs/results.md, each from the commands that stand above it.

    python benchmarks/results.py [TABLE…]

With no name it writes them all, which takes hours. It needs VISIPAM_DATA, the `dev` and `benchmarks` extras, and the
Watertight meshes in the folder that WATERTIGHT names. Time nothing while the machine is busy.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from markdown_tables import table, within

PAGE = Path(__file__).parents[1] / "docs" / "results.md"
BLOCK = re.compile(r"(<!-- (\S+) -->\n```sh\n(.*?)```\n).*?(?=<!-- end -->)", re.DOTALL)
"""A table's name and commands, and then the table."""
Json = dict[str, Any]


def _figure(value: float | None, digits: int = 1) -> str:
    return "" if value is None else f"{value:.{digits}f}"


def _score(model: Json, score: str) -> str:
    if score not in model:
        return ""
    interval = model.get("intervals", {}).get(score)
    return within(model[score]["all"], *interval["all"]) if interval else _figure(model[score]["all"])


def people(*runs: Json) -> str:
    """A point model's row has its blurred energy distance and likelihood."""
    rows = []
    for run in runs:
        models = run["models"]
        for name, own in models.items():
            if "mean_distance" not in own:
                continue
            blurred = models.get(f"{name}, blurred", own)
            energy, lead = blurred["energy_distance"], blurred.get("first_minus_this", {}).get("energy_distance")
            rows.append(
                {
                    "": name,
                    "energy distance": _score(blurred, "energy_distance"),
                    "same": _figure(energy["same"]),
                    "different": _figure(energy["different"]),
                    "first row less this": within(*lead["all"]) if lead else "",
                    "bits": _figure(blurred["log_likelihood"]["all"], 2),
                    "from the mean": _score(own, "mean_distance"),
                    "top mode": _figure(own["mode_distance"]["all"]),
                    "the paper's r": _figure(own["distance_r"]["all"], 2),
                }
            )
    return table(rows)


def spread_and_refusals(run: Json) -> str:
    names = {"distance_r": "the paper's r", "spread_r": "spread", "no_analogy_r": "refusals"}
    return table(
        {"": name}
        | {
            f"{words}, {level}": _figure(own[r][level], 2)
            for r, words in names.items()
            for level in ("same", "different")
        }
        for name, own in run["models"].items()
        if "same" in own.get("distance_r", {})
    )


def terms(run: Json) -> str:
    rows = [row for row in run["losses"] if (row["score"], row["condition"]) == ("energy_distance", "all")]
    lost = {row["dropped"]: within(row["change"], row["low"], row["high"]) for row in rows[1:]}
    return table([{"without": "energy distance rises by"} | lost])


def person(run: Json) -> str:
    def scored(score: str, digits: int) -> dict[str, str]:
        last = run["gains"][-1]
        gain = within(*(last[f"{score}_{part}"] for part in ("gain", "low", "high")), digits)
        return {row["trials"]: _figure(row[score], digits) for row in run["gains"]} | {"gain": gain}

    return table(
        [{"trials seen": "top mode (px)"} | scored("distance", 1), {"trials seen": "bits"} | scored("bits", 2)]
    )


def replication(run: Json) -> str:
    def some(rows: list[Json], first: str, columns: dict[str, int]) -> str:
        return table(
            {first: row[first]} | {name: _figure(row[name], digits) for name, digits in columns.items()} for row in rows
        )

    effects = {"F consistency": 2, "F target_category": 3, "F interaction": 2}
    asides = "the mean, cross-validated", "the nearest cluster, every marker tested"
    return some(
        [row for row in run["by_measure"] if row["distance to"] not in asides],
        "distance to",
        {"markers split": 0, "same (px)": 4, "different (px)": 4} | effects,
    )


def robustness(run: Json) -> str:
    def test(p: float, paper_f: float | None = None, paper_p: float = 0) -> str:
        ours, theirs = ("< .001" if each < 0.001 else f"{each:.3f}" for each in (p, paper_p))
        return ours if paper_f is None else f"{ours} (F = {paper_f:.2f}, {theirs})"

    tests: dict[str, dict[str, str]] = {
        f"excluding: {row['exclusions'].partition(' (')[0]} ({row['participants']} left)": {
            name: test(*(row[f"{each} {name}"] for each in ("p", "F", "p_paper")))
            for name in ("consistency", "interaction")
        }
        for row in run["by_exclusions"]
    }
    for row in [*run["random_effects"], *run["mixed_model"]]:
        if row.get("random") != "participants" and row["effect"] != "target_category":
            name = f"random {row['random']}" if "random" in row else "mixed model"
            tests.setdefault(name, {})["interaction" if "×" in row["effect"] else row["effect"]] = (
                test(row["p"], row["F"], row["p_paper"]) if "p_paper" in row else test(row["p"])
            )
    power = ", ".join(
        f"{row['power']:.0%} with {row['participants']} and {2 * row['source objects']}"
        for row in run["power"]
        if row["effect"] != "consistency"
        and row["effect"] != "target_category"
        and (row["participants"], row["source objects"]) in ((41, 8), (164, 8), (41, 32))
    )
    kinds = run["people_apa"].partition(" Turned is")[0]
    found = table({"p (the paper's F and p)": name} | own for name, own in tests.items())
    return f"{found}\n\nPower for the interaction, by participants and objects: {power}.\n\n{kinds}"


def photos(*runs: Json) -> str:
    """Past the first run, only ours, under its encoder's name."""
    rows: dict[str, Json] = {}
    for run in runs:
        for row in run["rows"]:
            if run is runs[0] or row["model"] == "visipam-dense":
                name = row["label"] if run is runs[0] else f"Ours, with {run['encoder']}"
                plain = row["model"] in ("chance", "visipam-2022-nodes", "visipam-2022-edges", "visipam-dense-nodes")
                figure = _figure(row["percent"]) if plain else within(row["percent"], row["low"], row["high"])
                rows.setdefault(name, {"": name})[row["column"]] = figure
    rows.pop("Our gain over edges off", None)
    sizes = {"": "Pairs (photos)"} | {row["column"]: f"{row['pairs']:,} ({row['photos']})" for row in runs[0]["rows"]}
    absent: dict[str, Json] = {}
    for row in runs[0].get("no_analogy", ()):
        absent.setdefault(row["column"], {'"no analogy" of': row["column"]})[row["chance"]] = f"{row['absent']:.2f}"
    return "\n\n".join(table(each) for each in ([*rows.values(), sizes], absent.values()) if each)


def willow(*runs: Json) -> str:
    return photos({"rows": [row for run in runs for row in run["rows"]]})


def tangrams(run: Json) -> str:
    return table(
        {
            "": row["model"],
            "right": within(row["percent"], row["low"], row["high"]),
            "gain over the box": within(row["gain"], row["gain_low"], row["gain_high"]),
        }
        for row in run["rows"]
    )


def shapes(*runs: Json) -> str:
    """A table for each task, with a row a model and run. Intervals are given for the first model, and for `all`."""
    tasks: dict[str, dict[str, Json]] = {}
    for run in runs:
        for task in ("landmarks", "parts", "keypoints", "across"):
            for row in run.get(task, ()):
                if "recorded" in row["model"] and run["pose"] != "as stored":
                    continue
                how = {"landmarks": f"{run['pose']}, {run[task][0]['pairs']} a kind", "keypoints": ""}.get(
                    task, run["orientation"]
                )
                name, (score, digits) = (
                    ", ".join(filter(None, [row["model"], how])),
                    ("error", 3) if "error" in row else ("right", 1),
                )
                full = row["category"] == "all" if task == "landmarks" else row["model"] == "visipam-surface"
                figure = within(row[score], row["low"], row["high"], digits) if full else _figure(row[score], digits)
                tasks.setdefault(task, {}).setdefault(name, {task: name})[row["category"]] = figure
    worst = [row["worst"] for run in runs for row in run.get("itself", ())]
    itself = (
        [f"Onto itself, turned at random, the worst mesh is off by {max(worst):.1%} of its diameter."] if worst else []
    )
    return "\n\n".join([*(table(rows.values()) for rows in tasks.values()), *itself])


def schemas(run: Json) -> str:
    rows: dict[str, Json] = {}
    for row in sorted(run["rows"], key=lambda row: row["marked"]):
        method = "the median of their answers" if row["marked"] > 1 and "pair" in row["method"] else row["method"]
        own = rows.setdefault(name := f"{row['marked']} marked, {method}", {"": name})
        own[row["kind"]] = _figure(row["error"], 3)
        if row["kind"] == "all":
            own["all"] = within(row["error"], row["low"], row["high"], 3)
            own |= {"misses": f"{row['misses']:.0f}%", "AUC": _figure(row["auc"], 2)}
    return table(rows.values())


FORMS: dict[str, Callable[..., str]] = {
    **{
        form.__name__.replace("_", "-"): form
        for form in (people, spread_and_refusals, terms, person, replication, robustness, willow, tangrams)
    },
    "pictures-only": people,
    "part-lists": photos,
    "free-markers": photos,
    "landmarks": shapes,
    "parts": shapes,
    "mesh-schemas": schemas,
    "photo-schemas": schemas,
}
"""For the tables of `visipam` commands, from their JSON. A script's own output stands as it is."""


def output(command: str) -> Any:
    program, *words = shlex.split(os.path.expandvars(command))
    line = [sys.executable, *words] if program == "python" else [sys.executable, "-m", "visipam", *words, "--json"]
    environment = os.environ | {"PYTHONUTF8": "1"}
    printed = subprocess.run(
        line, cwd=PAGE.parents[1], env=environment, check=True, stdout=subprocess.PIPE
    ).stdout.decode()
    return printed.strip() if program == "python" else json.loads(printed)


def write(name: str) -> None:
    def block() -> re.Match[str]:
        return next(found for found in BLOCK.finditer(PAGE.read_text("utf-8")) if found[2] == name)

    outputs = [output(command) for command in block()[3].splitlines()]
    runs = [each for each in outputs if not isinstance(each, str)]
    parts = [FORMS[name](*runs)] if runs else []
    text, found = "\n\n".join(parts + [each for each in outputs if isinstance(each, str)]), block()
    PAGE.write_text(f"{found.string[: found.end(1)]}\n{text}\n{found.string[found.end() :]}", "utf-8")


if __name__ == "__main__":
    known = [found[2] for found in BLOCK.finditer(PAGE.read_text("utf-8"))]
    if unknown := set(sys.argv[1:]) - set(known):
        sys.exit(f"There is no table {min(unknown)}. Choose from: {', '.join(known)}.")
    for each in sys.argv[1:] or known:
        write(each)

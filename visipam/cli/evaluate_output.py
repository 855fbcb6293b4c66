"""What `visipam evaluate` prints and writes."""

import sys
import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from visipam.cli import output
from visipam.errors import UserError
from visipam.evaluation import answer_shares
from visipam.evaluation.comparison import SCORES, Comparison
from visipam.evaluation.predictions import KEYS, StudyPredictions
from visipam.io import tables
from visipam.io.files import replacing
from visipam.report import score_captions as captions

_HEADINGS = {"energy_distance": "energy (px)", "mean_distance": "from the mean (px)", "log_likelihood": "bits"}


def _differences(comparison: Comparison, score: str, also: Iterable[str] = ()) -> dict[str, pd.DataFrame]:
    first, *others = comparison.listed(score)
    return {other: comparison.difference(first, other, score) for other in (*others, *also)}


def _answers(comparison: Comparison) -> pd.DataFrame:
    return answer_shares.table(comparison.study, comparison.responses, comparison.predictions)


def warn(comparison: Comparison) -> None:
    for _, sentence in comparison.warnings():
        print("Warning:", sentence, file=sys.stderr)


def as_json(comparison: Comparison, exclusions: str) -> dict[str, Any]:
    def by_condition(table: pd.DataFrame, columns: str | list[str]) -> dict[str, Any]:
        return dict(zip(table["condition"], table[columns].to_numpy(), strict=True))

    models: dict[str, dict[str, Any]] = {}
    for score in SCORES:
        for name, rows in comparison.table(score).groupby("model", sort=False):
            result = models.setdefault(str(name), {})
            result[score] = by_condition(rows, "estimate")
            if name not in comparison.references:
                result.setdefault("intervals", {})[score] = by_condition(rows, ["low", "high"])
    for name, rows in comparison.correlations().groupby("model", sort=False):
        models.setdefault(str(name), {}).update({column: by_condition(rows, column) for column in rows.columns[2:]})
    if (choices := comparison.choices()) is not None:
        for name, scores in choices.set_index("model").to_dict("index").items():
            models[str(name)]["forced_choice"] = scores
    for name, rows in _answers(comparison).groupby("who") if comparison.study.answers else ():
        own = rows.drop(columns="who").set_index("condition")
        models.setdefault(str(name), {})["answers"] = own.to_dict("index")
    for name, sds in comparison.blurs().items():
        models[name]["sd"] = sds
    for name, twin in comparison.twins.items():
        models[name] = models[twin] | {"same_as": twin}
    for score in SCORES:
        for name, rows in _differences(comparison, score, comparison.twins).items():
            models[name].setdefault("first_minus_this", {})[score] = by_condition(rows, ["estimate", "low", "high"])
    for name, answers in comparison.predictions.items():
        models[name] |= {"encoder": answers.encoder, "missing": comparison.missing[name]}
    first = next(iter(comparison.predictions))
    return {
        "study": comparison.study.title,
        "simulated": comparison.study.simulated,
        "exclusions": exclusions,
        "markers": len(comparison.people.keys),
        "model": first,
        **models[first],
        "models": models,
        "bandwidth": comparison.likelihood.bandwidth,
        "warnings": [sentence for _, sentence in comparison.warnings()],
    }


def print_ranking(comparison: Comparison, exclusions: str) -> None:
    """The answer in a sentence, then one table with a row a model."""
    _explain(captions.verdict(comparison))
    table = comparison.overview().rename(columns=_HEADINGS)
    width = int(table["model"].str.len().max())
    print(
        table.to_string(
            index=False, float_format="{:.2f}".format, na_rep="", formatters={"model": f"{{:<{width}}}".format}
        )
    )
    if (choices := comparison.choices()) is not None:
        print()
        output.print_table(choices, "Forced choices")
    if comparison.study.answers:
        print()
        output.print_table(_answers(comparison).query("condition == 'all'").drop(columns="condition"), "Named answers")
    study, people = comparison.study, comparison.people
    who = f"{people.placed.shape[1]} {'simulated participants' if study.simulated else 'participants'}"
    encoders = sorted({each.encoder for each in comparison.predictions.values() if each.encoder})
    notes = [f"{study.title}: {len(people.keys):,} markers, {who}. Exclusions: {exclusions}.", *comparison.notes()]
    print("\n" + textwrap.fill(" ".join([*notes, *(f"Encoder: {name}." for name in encoders)]), 110))


def print_details(comparison: Comparison) -> None:
    print()
    _explain(f"low and high are the 95% interval of all, over participants and objects. {captions.REFERENCES}")
    for score in ("energy_distance", "mean_distance", "log_likelihood"):
        output.print_table(comparison.summary(score), SCORES[score])
        _explain(captions.of_score(comparison, score))
    if comparison.choices() is not None:
        _explain(captions.CHOICES)
    if comparison.study.answers:
        output.print_table(_answers(comparison), "Named answers")
        _explain(answer_shares.CAPTION)
    output.print_table(comparison.correlations().dropna(axis=1, how="all"), "Correlations with people, over markers")
    _explain(captions.CORRELATIONS)
    for score in ("energy_distance", "mean_distance"):
        if differences := _differences(comparison, score):
            table = pd.concat(differences, names=["less"]).query("condition == 'all'").reset_index("less")
            title = f"{SCORES[score]}: {next(iter(comparison.predictions))}, paired with each other model"
            output.print_table(table[["less", "estimate", "low", "high"]], title)


def _explain(words: str) -> None:
    print(textwrap.fill(words, 110), end="\n\n")


def write(folder: Path, answers: StudyPredictions, inputs: list[Path | None]) -> None:
    """The files that `--predictions` reads. `inputs` are files that must not be overwritten."""
    dense = len(answers.draws) > len(answers.points)
    points = answers.points.filter([*KEYS, "x", "y", "no_analogy"])
    samples = answers.draws.merge(points.drop(columns=["x", "y"]), on=KEYS)
    if blanks := [key for key, count in answers.blanks.items() for _ in range(count)]:
        samples, dense = pd.concat([samples, pd.DataFrame(blanks, columns=KEYS)]), True
    contents = {
        folder / "predictions.csv": points,
        folder / "samples.csv": samples if dense else None,
        folder / "details.csv": answers.points if answers.points.shape != points.shape else None,
    }
    if any(given and file.exists() and file.samefile(given) for given in inputs for file in contents):
        raise UserError(f"--out would overwrite a file that is being read. Name another folder than {folder}.")
    folder.mkdir(parents=True, exist_ok=True)
    for file, table in contents.items():
        if table is not None:
            with replacing(file) as scratch:
                scratch.write_bytes(tables.to_csv(table).encode())
        elif file.exists():
            print(f"Warning: {file} is from an earlier run; this model gives no density.", file=sys.stderr)

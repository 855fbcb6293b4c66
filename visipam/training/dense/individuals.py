"""How much better the dense model predicts a person once it has seen their other trials.

Each item is predicted from the fit that held its two objects out, and from trials that involve neither of them.
"""

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from visipam.device import on_device
from visipam.errors import UserError
from visipam.models.dense import person
from visipam.models.dense.coefficients import fit_name
from visipam.models.engine import readout
from visipam.progress import Progress, silent
from visipam.training.dense.on_people import Item, StudyFit

GROUP, ALL = "the group's model", "all"
COUNTS = (1, 2, 4, 8, 16, 32)
_MODE_BLURS = 2
"""The top mode is that of the density at this many times its own blur."""
_RESAMPLES = 2000


def gains(gathered: StudyFit, progress: Progress = silent) -> pd.DataFrame:
    """A row for the group's model, and for each number of a person's `trials` seen, on placements between unlike
    objects: the top mode's `distance` from the person's own placement, and the `bits` above a uniform density.

    `distance_gain` and `bits_gain` have 95% intervals over participants. Trials that are counted are between unlike
    objects; `all` takes every other trial.
    """
    items, fits = gathered.items, gathered.own_fits(progress=progress)
    if not (unlike := np.array([item.evidence.kinship < 0.5 for item in items])).any():
        raise UserError("No item of this study has two unlike objects, so there is no reading to learn.")
    people, answers = _answers(gathered)
    placed = [on_device(np.isfinite(each).all(2)) for each in answers]
    kernels = [
        person.kernels(np.nan_to_num(each), item.cells, item.blur, float(np.prod(item.size)))
        for item, each in zip(items, answers, strict=True)
    ]
    random, rows = np.random.default_rng(0), []
    folds = dict.fromkeys(fit_name(item.groups) for item, counted in zip(items, unlike, strict=True) if counted)
    for done, fold in enumerate(folds):
        progress(done / len(folds), "Learning each person from their other trials")
        own = [index for index, item in enumerate(items) if fit_name(item.groups) == fold]
        other = [index for index, item in enumerate(items) if not item.groups & items[own[0]].groups]
        trials = {index: person.Trial.of(items[index].evidence, fits[fold].terms) for index in own + other}
        logs = torch.stack(
            [(trials[at].likelihoods(kernels[at]).log() * placed[at][..., None, None]).sum(0) for at in other]
        )
        counted = np.array([placed[at].any(0).cpu().numpy() & unlike[at] for at in other])
        ranks = np.where(counted, random.random(counted.shape), np.inf).argsort(0).argsort(0)
        seen = {str(count): counted & (ranks < count) for count in COUNTS} | {ALL: np.ones_like(counted)}
        posteriors = {
            name: person.posterior(torch.einsum("tp,tpgs->pgs", on_device(each), logs)) for name, each in seen.items()
        }
        for index in (index for index in own if unlike[index]):
            joint = readout.probabilities(items[index].evidence.weighted(fits[fold].terms))
            group = on_device(joint).sum(1)[:, None].expand_as(kernels[index])
            chances = {GROUP: group} | {name: trials[index].chances(each) for name, each in posteriors.items()}
            for name, each in chances.items():
                scores = _scores(items[index], each, answers[index], kernels[index], gathered.study.frame)
                rows.append(scores.assign(trials=name, participant=np.tile(people, len(each))).dropna())
    return _summary(pd.concat(rows), random)


def _answers(gathered: StudyFit) -> tuple[np.ndarray, list[np.ndarray]]:
    """The participants, and each item's (M, P, 2) answers in the target's pixels, NaN where there is none."""
    study, placed = gathered.study, gathered.responses[~gathered.responses["no_analogy"]]
    wide = placed.pivot_table(["x", "y"], ["item", "marker"], "participant")
    answers = []
    for name, item in zip(study.items.index, gathered.items, strict=True):
        rows = wide.reindex(
            pd.MultiIndex.from_frame(study.markers.loc[study.markers["item"] == name, ["item", "marker"]])
        )
        answers.append(np.stack([rows["x"], rows["y"]], -1) * np.divide(item.size, study.frame))
    return wide["x"].columns.to_numpy(), answers


def _scores(
    item: Item, chances: Tensor, answers: np.ndarray, kernels: Tensor, frame: tuple[float, float]
) -> pd.DataFrame:
    smoothing = person.kernels(item.cells, item.cells, _MODE_BLURS * item.blur, 1)
    modes = item.cells[(chances @ smoothing).argmax(2).cpu().numpy()]
    bits = (person.LAPSE + (1 - person.LAPSE) * (chances * kernels).sum(2)).log2().cpu().numpy()
    distances = np.linalg.norm((modes - answers) * np.divide(frame, item.size), axis=2)
    return pd.DataFrame({"distance": distances.ravel(), "bits": bits.ravel()})


def _summary(scores: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    sums = scores.groupby(["trials", "participant"])[["distance", "bits"]].sum()
    counts = scores[scores["trials"] == GROUP].groupby("participant").size().to_numpy()
    resamples, rows = random.multinomial(len(counts), np.full(len(counts), 1 / len(counts)), _RESAMPLES), []
    for name in scores["trials"].unique():
        row = {"trials": name, "placements": counts.sum(), **(sums.loc[name].sum() / counts.sum())}
        for score, sign in (("distance", -1), ("bits", 1)):
            gain = sign * (sums.loc[name, score] - sums.loc[GROUP, score]).to_numpy() + 0.0
            low, high = np.quantile(resamples @ gain / (resamples @ counts), (0.025, 0.975))
            row |= {f"{score}_gain": gain.sum() / counts.sum(), f"{score}_low": low, f"{score}_high": high}
        rows.append(row)
    return pd.DataFrame(rows)

"""Fits `visipam-dense` to a study's responses: on all of them, and without each object and each pair of objects."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from visipam import parallel
from visipam.errors import UserError
from visipam.evaluation import folds
from visipam.models.dense.coefficients import Calibration, Coefficients, EncoderUsed, Fit, Medium, fit_name
from visipam.models.engine import terms
from visipam.models.engine.pairs import Setup, Shown, answered
from visipam.models.engine.terms import Evidence
from visipam.models.protocol import Problem
from visipam.progress import Progress, silent
from visipam.study.study import Study
from visipam.training.dense.examples import Examples, split_resemblances
from visipam.training.dense.fit import Loss, fit
from visipam.vision import picture_weights

LOSS = Loss(energy=360, penalty=0.05)


@dataclass(frozen=True, eq=False)
class Item:
    """An item's evidence, its objects' groups, and its target's (C, 2) `cells`, `blur` and `size` in pixels."""

    evidence: Evidence
    groups: set[int]
    cells: np.ndarray
    blur: float
    size: tuple[int, int]


@dataclass(frozen=True, eq=False)
class StudyFit:
    """A study's markers and answers, ready to fit. `base` is the prior, with the study's encoder and its objects."""

    study: Study
    responses: pd.DataFrame
    items: list[Item]
    base: Coefficients
    medium: Medium
    examples: Examples

    def fit(self, held_out: Collection[int], dropped: Collection[str] = ()) -> Fit | None:
        """From the markers that involve no held-out group, without the `dropped` families of terms."""
        prior = self.base.media[self.medium].fits[""].terms
        return fit(self.examples.only(~self.examples.involving(held_out)), prior, LOSS, dropped)

    @property
    def every_fold(self) -> list[set[int]]:
        return folds.every_fold(self.base.media[self.medium].seen.values())

    def check_whole(self) -> None:
        """That every item can be predicted from others which share no object with it."""
        if len(self.items) < len(self.study.items):
            raise UserError("This study mixes kinds of stimuli, which have fits of their own. Keep to one kind.")
        if any(self.examples.involving(item.groups).all() for item in self.items):
            raise UserError("This study has too few objects: holding out an item's two leaves nothing to fit.")

    def own_fits(self, dropped: Collection[str] = (), progress: Progress = silent) -> dict[str, Fit]:
        """Those that the study's own items need."""
        needed = {fit_name(item.groups): item.groups for item in self.items}
        return self.coefficients(needed.values(), dropped, progress).media[self.medium].fits

    def coefficients(
        self, held_out: Iterable[set[int]], dropped: Collection[str] = (), progress: Progress = silent
    ) -> Coefficients:
        held_out, step = list(held_out), "Fitting, with each pair of objects held out"
        found = parallel.each(lambda fold: self.fit(fold, dropped), held_out, progress, step)
        fits = {fit_name(fold): fit for fold, fit in zip(held_out, found, strict=True) if fit}
        fitted = self.base.media[self.medium].model_copy(update={"fits": fits})
        return self.base.model_copy(update={"media": self.base.media | {self.medium: fitted}})


def gather(
    study: Study, responses: pd.DataFrame, prior: Coefficients, encoder: str | None = None, progress: Progress = silent
) -> StudyFit:
    """`responses` are the rows that the exclusions keep. With another encoder, only the prior's weights carry."""
    if responses["no_analogy"].all():
        raise UserError("The study has no placements to fit.")
    name = prior.encoder_name(encoder)
    weights, problems = picture_weights.fetch(name, progress), folds.problems(study, progress)
    shown = [Shown.of(problem, progress) for problem in problems]
    media = [each.medium for each in shown]
    medium = max(dict.fromkeys(media), key=media.count)
    start, kept, setup = prior.calibration(medium), prior.media, Setup(prior.alpha, encoder=name)
    if start.of_people:
        raise UserError(f"The prior was fitted to people's answers on {medium}, so no object could be held out of it.")
    if not (prior.is_for(weights) or name == prior.encoder.name):
        resemblances = [each.pair(setup).resemblance for each in shown]
        start, kept = Calibration(kinds=split_resemblances(resemblances), fits=start.fits), {}
        prior = prior.model_copy(update={"encoder": EncoderUsed(name=weights.given, digest=weights.digest)})

    groups = folds.groups(study)
    asked = {
        example.problem: (example, pair, own)
        for example, pair, own in zip(folds.examples(study, responses, problems), shown, groups.tolist(), strict=True)
        if pair.medium == medium
    }

    def looked_at(problem: Problem, progress: Progress) -> tuple[Item, Examples]:
        example, both, (source, target) = asked[problem]
        counts = example.refusals + list(map(len, example.placements))
        rates = list(example.refusals / np.where(counts, counts, np.nan))
        evidence = terms.gather(pair := both.pair(setup, progress), problem.markers, start.kinds)
        item = Item(evidence, {source, target}, pair.target.pixels, pair.blur, problem.target.size)
        return item, Examples.of(pair, evidence, start, example.placements, rates, (source, target))

    found = answered(looked_at, list(asked), progress)
    items, examples = [item for item, _ in found], Examples.joined([own for _, own in found])
    base = prior.model_copy(
        update={"media": kept | {medium: start.model_copy(update={"seen": folds.seen(study, groups)})}}
    )
    return StudyFit(study, responses, items, base, medium, examples)


def fit_to_people(
    study: Study, responses: pd.DataFrame, prior: Coefficients, encoder: str | None = None, progress: Progress = silent
) -> Coefficients:
    """Each fit starts from the `prior` alone."""
    gathered = gather(study, responses, prior, encoder, progress)
    return gathered.coefficients(gathered.every_fold, progress=progress)

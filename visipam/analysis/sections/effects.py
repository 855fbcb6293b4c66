"""The measure in each condition, its ANOVA, and the planned contrasts."""

from collections.abc import Iterator

from visipam.analysis import anova, contrasts, design, sentences, spread
from visipam.analysis.results import Analysis
from visipam.analysis.sections import Block, Figure, Models, Section, Sentence, Table, Values

_FIGURE = (
    "A dot is one participant's mean, and a grey line joins one participant's conditions. Violins leave out "
    "dots more than 2.5 SD from the mean; the tests do not. A model's large dot is its mean over the markers."
)
_ANOVA = (
    "Type III sums of squares. p is corrected for sphericity by Greenhouse and Geisser's ε, which is 1 for a factor of "
    "two levels."
)
_SPREAD = (
    "Spread is the log distance between two people's placements of one marker, within each group. Its error comes from "
    "leaving out each participant in turn."
)
_OBJECTS = "p asks whether an effect would recur with new participants, and the last column with new objects too."
_PAPER = (
    "On each participant's mean distance. One stray placement moves the mean from which everyone's distance is "
    "measured, so this p is often too small. Go by the test of spread above."
)
_CONTRASTS = (
    "Each contrast is tested against its own error. The corrected p is Holm's, and d is in SDs of participants."
)
_RATIOS = "The estimate is the logarithm of the ratio. The difference is that of the paper's measure, in pixels."
_SLOPES = "A linear trend's estimate is its slope."
_CONDITIONS = "Mean and SD are over participants' means. A “no analogy” response has no place, and so no distance."


def blocks(analysis: Analysis, models: Models) -> Iterator[Block]:
    yield Figure("conditions", "conditions", (models,), _FIGURE)
    yield Sentence(analysis.sentence, "apa")
    yield from _tables(analysis)
    effects = analysis.effects.set_index("effect").to_dict("index")
    yield Values(
        {
            "anova_participants": analysis.plain_anova.participants,
            "mean_distance": analysis.mean_distance,
            "means": analysis.means,
            **({"share": analysis.means} if analysis.measure.binary else {}),
            "anova": {design.short_name(str(name), analysis.factors): row for name, row in effects.items()},
        }
    )
    if analysis.settings.contrasts:
        yield Sentence(contrasts.sentences(analysis.contrasts, analysis.measure), "contrasts_apa")
        caption = f"{_CONTRASTS} {_RATIOS if analysis.measure.spread else _SLOPES}"
        yield Table("contrasts", analysis.contrasts, "Planned contrasts", caption)
    yield Table("conditions", analysis.conditions, "Conditions", _CONDITIONS)
    yield Table("missing_cells", analysis.anova.missing, "Missing cells")


def _tables(analysis: Analysis) -> Iterator[Block]:
    table, paper = analysis.effects, analysis.plain_anova
    if not analysis.measure.spread:
        yield Table("anova", table[[*anova.COLUMNS, "p_objects"]], "ANOVA", f"{_ANOVA} {_OBJECTS}", in_json=False)
        return
    if not analysis.anova.obstacle:
        tests = table[["effect", *spread.COLUMNS, "p_objects"]].rename(
            columns=lambda name: name.removesuffix("_calibrated")
        )
        yield Table("spread", tests, "The test of spread", f"{_SPREAD} {_OBJECTS}", in_json=False)
    if not paper.obstacle:
        yield Sentence(sentences.of_paper(paper.table, paper.participants), "apa_paper")
        rows = paper.table.rename(columns={"p": "p_paper"}).drop(columns="p_uncorrected")
        yield Table("anova", rows, "The paper's ANOVA", f"{_PAPER} {_ANOVA}", in_json=False)


EFFECTS = Section("effects", "Effects", blocks, order=0)

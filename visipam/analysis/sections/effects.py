"""The measure in each condition, its ANOVA, and the planned contrasts."""

from collections.abc import Iterator

from visipam.analysis import contrasts, design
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
_CONTRASTS = (
    "Each contrast is tested against its own error, on participants' means. The corrected p is Holm's, and d is the "
    "estimate in SDs of participants. A linear trend's estimate is its slope."
)
_CONDITIONS = "Mean and SD are over participants' means. A “no analogy” response has no place, and so no distance."


def blocks(analysis: Analysis, models: Models) -> Iterator[Block]:
    yield Figure("conditions", "conditions", (models,), _FIGURE)
    yield Sentence(analysis.sentence, "apa")
    yield Table("anova", analysis.effects, "ANOVA", _ANOVA, in_json=False)
    effects = analysis.effects.set_index("effect").to_dict("index")
    yield Values(
        {
            "anova_participants": analysis.anova.participants,
            "mean_distance": analysis.mean_distance,
            "means": analysis.means,
            **({"share": analysis.means} if analysis.measure.binary else {}),
            "anova": {design.short_name(str(name), analysis.factors): row for name, row in effects.items()},
        }
    )
    if analysis.settings.contrasts:
        yield Sentence(contrasts.sentences(analysis.contrasts, analysis.measure), "contrasts_apa")
        yield Table("contrasts", analysis.contrasts, "Planned contrasts", _CONTRASTS)
    yield Table("conditions", analysis.conditions, "Conditions", _CONDITIONS)
    yield Table("missing_cells", analysis.anova.missing, "Missing cells")


EFFECTS = Section("effects", "Effects", blocks, order=0)

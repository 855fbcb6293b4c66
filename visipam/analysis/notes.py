"""What a reader of an analysis should know: who and what its numbers leave out."""

from visipam.analysis import exclusions
from visipam.analysis.results import Analysis

_MOST_NAMED = 20


def of(analysis: Analysis) -> list[str]:
    notes, rows = [*analysis.study.warnings], analysis.responses
    if analysis.study.simulated:
        notes.append("The participants are simulated.")
    if stopped := int((analysis.kept.dropped["reason"] == exclusions.UNFINISHED).sum()):
        notes.append(f"Left out, since they did not finish and so may have withdrawn: {stopped} of the participants.")
    if ungrouped := rows.loc[rows[analysis.names].isna().any(axis=1), "participant"].unique().tolist():
        notes.append(f"Left out of the tests, since they are in no group: {_listed(ungrouped)}.")
    if refusers := sorted(set(rows["participant"].unique()) - set(analysis.cells["participant"])):
        notes.append(f"Left out of the tests, since they have no value of the measure here: {_listed(refusers)}.")
    anova, plain = "the paper's ANOVA" if analysis.measure.spread else "the ANOVA", analysis.plain_anova
    if plain.filled:
        notes.append(f"Not everyone has a value in every condition, so {anova} fills the gaps, and allows for that.")
    elif len(plain.missing) and len(analysis.cells):
        cells = plain.missing.groupby("participant", sort=False)["condition"].agg("; ".join)
        listed = _listed([f"{name} ({empty})" for name, empty in cells.items()])
        notes.append(f"Left out of {anova}, for a condition with no value: {listed}.")
    if analysis.measure.spread and (alone := int((analysis.samples.value_counts() == 1).sum())):
        notes.append(
            f"Placements that nobody else in their group shares a marker with: {alone}. The test of spread leaves them "
            "out, and the paper's measure puts them at 0 from their own mean."
        )
    return notes


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more

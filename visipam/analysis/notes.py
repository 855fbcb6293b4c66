"""What a reader of an analysis should know: who and what its numbers leave out."""

from visipam.analysis.results import Analysis

_MOST_NAMED = 20


def of(analysis: Analysis) -> list[str]:
    notes, rows = [*analysis.study.warnings], analysis.responses
    if analysis.study.simulated:
        notes.append("The participants are simulated.")
    if ungrouped := rows.loc[rows[analysis.names].isna().any(axis=1), "participant"].unique().tolist():
        notes.append(f"Left out of the tests, since they are in no group: {_listed(ungrouped)}.")
    if refusers := sorted(set(rows["participant"].unique()) - set(analysis.cells["participant"])):
        notes.append(f"Left out of the tests, since they have no value of the measure here: {_listed(refusers)}.")
    if analysis.anova.filled:
        notes.append("Not everyone has a value in every condition, so the ANOVA fills the gaps, and allows for that.")
    elif len(missing := analysis.anova.missing) and len(analysis.cells):
        cells = missing.groupby("participant", sort=False)["condition"].agg("; ".join)
        listed = _listed([f"{name} ({empty})" for name, empty in cells.items()])
        notes.append(f"Left out of the ANOVA, for a condition with no value: {listed}.")
    if alone := int((analysis.markers["placements"] == 1).sum()):
        notes.append(f"{alone} of the markers have one placement only, which is at distance 0 from its own mean.")
    return notes


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more

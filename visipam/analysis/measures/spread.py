"""The paper's measure: how far a placement is from the centre of its marker's placements."""

from dataclasses import replace

from visipam.analysis.measures import Measure

MEAN = Measure(
    name="mean",
    title="Spread about the mean",
    words="spread, as distance to the mean placement",
    column="distance",
    meaning="Pixels to the mean of the group's placements of the marker, or of their nearest cluster if so analysed.",
    values=lambda selection: selection.distances["distance"],
    unit="px",
    order=0,
)
CLUSTERS = replace(
    MEAN, name="clusters", title="Spread about clusters", words="spread, as distance to the nearest cluster", order=1
)
"""It leaves whole the markers that `Study.unclustered` names."""
ALL_CLUSTERS = replace(
    CLUSTERS,
    name="all-clusters",
    title="Spread about clusters, all markers",
    words=f"{CLUSTERS.words}, every marker tested",
    order=2,
)
HELD_OUT = replace(
    CLUSTERS, name="held-out", title="Spread, cross-validated", words=f"{CLUSTERS.words}, cross-validated", order=3
)

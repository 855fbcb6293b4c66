"""Which of a marker's two readings a placement follows."""

from visipam.analysis.measures import Measure

READING = Measure(
    name="reading",
    title="The reading",
    words="share of placements in the turned reading",
    column="turned_reading",
    meaning="1 if the placement is in the turned reading.",
    values=lambda selection: selection.readings.of(selection.responses),
    binary=True,
    of_some_markers=True,
    order=20,
)

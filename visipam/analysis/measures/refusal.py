"""Whether a response is "no analogy"."""

from visipam.analysis.measures import Measure

REFUSAL = Measure(
    name="refusal",
    title="No analogy",
    words="share of “no analogy” responses",
    column="refused",
    meaning="1 for no analogy.",
    values=lambda selection: selection.responses["no_analogy"],
    binary=True,
    order=30,
)

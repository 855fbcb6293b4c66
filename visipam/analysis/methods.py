"""How an analysis is made, in the words of a Methods section or a preregistration."""

from visipam.analysis.measures import Measure


def test_of(measure: Measure) -> str:
    if measure.spread:
        test = (
            "Spread is tested on the logarithm of the distance between two participants' placements of a marker, "
            "within each group, averaged over pairs of participants and then over markers. Each main effect and "
            "interaction is tested by an ANOVA-type statistic (Brunner et al., 1997), with the error from a "
            "bias-corrected jackknife over participants."
        )
    else:
        test = (
            "Each participant's mean in each condition enters an ANOVA over all the factors, with Type III sums of "
            "squares and the correction of Greenhouse and Geisser (1959)."
        )
    return f"{test} Whether an effect holds for new objects is tested by a quasi-F (Clark, 1973)."

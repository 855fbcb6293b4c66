"""How an analysis is made, in the words of a Methods section or a preregistration."""

import re

from visipam.analysis.exclusions import Exclusions
from visipam.analysis.measures import Measure
from visipam.study.study import Study

CLUSTERS = (
    "A marker's placements are split in two by k-means where the dip test of Hartigan and Hartigan (1985) gives "
    "p < .05."
)
LOCATION = (
    "Where people point is compared between the levels of {} by the energy distance of Székely and Rizzo (2004), with "
    "p from permutations of whole participants."
)
_REFERENCES = {
    "Brunner et al.": "Brunner, E., Dette, H., & Munk, A. (1997). Box-type approximations in nonparametric factorial "
    "designs. Journal of the American Statistical Association, 92, 1494–1502.",
    "Clark": "Clark, H. H. (1973). The language-as-fixed-effect fallacy: A critique of language statistics in "
    "psychological research. Journal of Verbal Learning and Verbal Behavior, 12, 335–359.",
    "Efron & Stein": "Efron, B., & Stein, C. (1981). The jackknife estimate of variance. The Annals of Statistics, 9, "
    "586–596.",
    "Greenhouse and Geisser": "Greenhouse, S. W., & Geisser, S. (1959). On methods in the analysis of profile data. "
    "Psychometrika, 24, 95–112.",
    "Hartigan and Hartigan": "Hartigan, J. A., & Hartigan, P. M. (1985). The dip test of unimodality. The Annals of "
    "Statistics, 13, 70–84.",
    "Holm": "Holm, S. (1979). A simple sequentially rejective multiple test procedure. Scandinavian Journal of "
    "Statistics, 6, 65–70.",
    "Székely and Rizzo": "Székely, G. J., & Rizzo, M. L. (2004). Testing for equal distributions in high dimension. "
    "InterStat, November (5).",
    "Webb et al.": "Webb, T., Fu, S., Bihl, T., Holyoak, K. J., & Lu, H. (2023). Zero-shot visual reasoning through "
    "probabilistic analogical mapping. Nature Communications, 14, 5144.",
}


def test_of(measure: Measure) -> str:
    if measure.spread:
        test = (
            "Spread is tested on the logarithm of the distance between two participants' placements of a marker, "
            "within each group, averaged over pairs of participants and then over markers. Each main effect and "
            "interaction is tested by an ANOVA-type statistic (Brunner et al., 1997), with the error from a jackknife "
            "over participants that is corrected for its bias (Efron & Stein, 1981)."
        )
    else:
        test = (
            "Each participant's mean in each condition enters an ANOVA over all the factors, with Type III sums of "
            "squares and the correction of Greenhouse and Geisser (1959)."
        )
    return f"{test} Whether an effect holds for new objects is tested by a quasi-F (Clark, 1973)."


def rules_of(study: Study, choice: Exclusions) -> str:
    """Empty unless people are excluded by the rules."""
    if choice.basis != "rules":
        return ""
    rules = {
        "did not finish": "finished" in study.participants,
        "said that they did not take part seriously": "serious" in study.participants,
        f"got under {100 * choice.catch:g}% of the catch trials right": "catch" in study.participants,
        "placed no marker in some condition": bool(study.within),
        f"placed under {100 * choice.minimum:g}% of the markers": True,
    }
    return f"The rule was to exclude anyone who {', or '.join(rule for rule, applies in rules.items() if applies)}."


def reason(dropped: str) -> str:
    """A reason in `Kept.dropped`, as it follows "who" in a count of people."""
    if dropped.startswith("on the published list"):
        return "appeared on the list of exclusions that came with the data"
    return "we chose by hand" if dropped == "your choice" else re.sub(r" \(.*", "", dropped)


def references(text: str) -> list[str]:
    """Those that the text cites."""
    return [entry for authors, entry in _REFERENCES.items() if re.search(rf"{re.escape(authors)},? \(?\d{{4}}", text)]

"""What the models' scores show, in the same words on the page and on the command line."""

import numpy as np

from visipam.evaluation.comparison import HALVES, Comparison

_MEANINGS = {
    "energy_distance": "How far the model's whole density is from people's placements. Lower is better, and 0 is "
    "perfect. The estimate is unbiased, so near 0 it and its interval can be negative.",
    "mean_distance": "The paper's score: from the model's point, or its density's mean, to the mean placement. Lower "
    "is better. It rewards a guess between two clusters, so a density's top mode is scored beside it.",
    "mode_distance": "From the model's likeliest place to the mean placement. Lower is better.",
    "log_likelihood": "How well the model expects each placement. Higher is better. The ceiling is a density of the "
    "other participants; a model with no density borrows that density's kernel.",
}
REFERENCES = (
    "Half of the people are scored as a model of the other half. Either half is noisier than all the people, so a "
    "model can beat them, but not the noise ceiling."
)
CHOICES = (
    "A model's chance of a place is the share of its density that is nearest to it. bits is a choice's log-likelihood "
    "above guessing, and likeliest is how often people took the model's first choice."
)
CORRELATIONS = (
    "distance_r is the paper's: the model's distance from the human mean against people's own. It shows whether a "
    "model errs where people disagree, and not whether it is close: doubling every error leaves it unchanged, and the "
    "condition alone may beat any model. spread_r and no_analogy_r set predicted spread and refusals against people's. "
    "The ceiling is the most that the reliability of people's figures allows."
)


def verdict(comparison: Comparison) -> str:
    """Which model is closest to people, and whether the data tell it from the next."""
    energy = comparison.overview().set_index("model")["energy_distance"]
    best, *others = energy.index.drop(list(comparison.references))
    people = "the simulated participants" if comparison.study.simulated else "people"
    if not others:
        halves = (
            f" Half of them are {energy[HALVES]:.1f} px from the other half." if np.isfinite(energy[HALVES]) else ""
        )
        return f"{best} is {energy[best]:.1f} px from {people}, in energy distance, where 0 is perfect.{halves}"
    lead, low, high = comparison.difference(others[0], best, "energy_distance").loc[0, ["estimate", "low", "high"]]
    unsure = "" if low > 0 else ", so these data don't tell the two apart"
    return (
        f"{best} is closest to {people}, at an energy distance of {energy[best]:.1f} px. It leads {others[0]} by "
        f"{lead:.1f} px (95% interval {low:.1f} to {high:.1f}){unsure}."
    )


def of_score(comparison: Comparison, score: str) -> str:
    if not any(name in comparison.listed(score) for name in comparison.blurs()):
        return _MEANINGS[score]
    return (
        f"{_MEANINGS[score]} A single point does badly on it, so each point model is also scored blurred, with the "
        "Gaussian that suits it best in that condition on other objects. That is the figure to beat."
    )

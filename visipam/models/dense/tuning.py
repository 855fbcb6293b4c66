"""The dense model's fixed numbers. Its fitted ones are in `coefficients`.

Lengths in space are shares of the object's diameter. Lengths in a picture are shares of its size: the side of a square
as large as its box.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    # Cells
    cells_across: int = 44
    closed_gap: float = 0.02
    """Narrower gaps, as between a chair's slats, count as solid."""
    least_thickness: float = 0.02
    """Added before a logarithm, so that the thinnest parts are all alike."""

    # The neighbourhoods over which a place's geometry is measured
    eccentricity_scale: float = 0.02
    slice_scale: float = 0.03
    normal_scale: float = 0.035
    direction_scale: float = 0.05
    bulk_scale: float = 0.12
    region_scale: float = 0.2
    region_look: float = 0.2
    """How far a cell's look may fall below a cosine of 1, and still be of the same region."""
    twin_scale: float = 0.35
    twin_look: float = 0.12
    context_scale: float = 0.1

    # Parts, and PAM
    part_look: float = 0.15
    """The weight of appearance beside position, in dividing cells into parts."""
    part_rounds: int = 6
    part_softness: float = 0.06
    node_traits: tuple[float, ...] = (4, 2, 2, 2)
    """Radians for the whole range of a part's height, eccentricity, thickness and uprightness."""

    # Cues
    softness: float = 0.1
    """Differences in a trait that are smaller than this hardly count."""
    place_softness: float = 0.03
    screen_softness: float = 0.01
    rivalry: tuple[float, float] = (0.1, 0.03)
    """The temperatures at which the source's other cells claim a target cell."""
    elsewhere: float = 0.25
    """A marker's look is repeated if it recurs at least this far away."""
    turn_cost: float = 1.0
    """Nats for half a turn on screen, between objects of a kind that are shown turned. It is not fitted."""

    # Readings
    match_temperature: float = 0.04
    match_reach: float = 0.35
    """How far from its own place in the box a cell looks for its match."""
    warp_scales: tuple[float, float] = (0.08, 0.25)
    least_doubt: float = 0.004
    doubt_a_misfit: float = 0.6
    rotation_cost: float = 0.06
    rotation_cost_on_photos: float = 0.12
    """The gain in the cosine of matched looks that half a turn of the picture must bring."""
    alike_at_a_glance: float = 0.5
    """That cosine lies above this for built-in objects of a kind, and below it for unlike ones."""

    # Answers
    blur: float = 0.015
    """The deviation of the Gaussian round each cell."""
    peak_scale: float = 0.05
    ties: tuple[float, float] = (1000, 3)
    """In choosing between peaks: the odds that the pair's reading gains, and the weight of its coarse map."""
    reach_on_photos: float = 0.07
    """An animal bends too much for one reading to hold all over it. So on photos the answer is the place that has the
    most chance within this distance."""
    copy_doubt: float = 0.022
    hidden: float = 0.08
    """A place this far behind the visible surface is answered by the reading's own map."""
    on_contour: float = 0.006


TUNING = Tuning()

"""The part matcher's tuned numbers. They were chosen on labelled dogs, cows and sheep, and on rendered rigid objects.

Distances are in units of the parts' root-mean-square spread, and likenesses are cosines.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Nodes:
    kind: float = 1.4
    look: float = -0.3
    """Negative, to discount the likeness that comes from texture and position."""
    on_body: float = 0.8
    body_side: float = 0.1
    centring: float = 0.5
    """The share of the parts' mean that is taken from each."""
    believed: float = 0.2
    """A pairing is `matched` if its share of the mapping, times the likeness of its kinds, reaches this."""


@dataclass(frozen=True)
class Twins:
    """The log-odds of a left and right pair: more alike in kind than in look, near but not touching, and level."""

    base: float = 5.1
    kind: float = 5.9
    look: float = -4.1
    side: float = -1.1
    distance: float = -1.75
    rise: float = -2.7
    along_body: float = -0.55
    touching: float = -5.0
    touch: float = 0.1
    """The distance over which `touching` fades."""


@dataclass(frozen=True)
class Links:
    """The log-odds of neighbours on one limb: it is unbroken and hangs down, and its joints look alike but differ."""

    base: float = 6.0
    unbroken: float = 2.7
    hanging: float = 1.2
    look_over_kind: float = 2.1
    side: float = 1.9
    distance: float = -1.0
    across_body: float = -0.3


@dataclass(frozen=True)
class Sides:
    """Which of two parts is the body's left: the one further right if it faces us, or further off if it faces right."""

    rightward: float = 1.35
    toward: float = 1.3
    across: float = 1.1
    nearer: float = 1.55
    lower: float = 0.3
    outer: float = 0.6
    """Perspective puts the nearer twin further from the parts' middle height."""
    limb: float = 0.55
    """What the rest of each one's limb says."""
    front_when_rightward: float = 0.65
    front_when_toward: float = 0.6


@dataclass(frozen=True)
class Poses:
    """Whether two objects face the same way, share a pose, and differ only as two views of a rigid thing do."""

    guess_sharpness: float = 10.0
    way_by_side: float = 1.1
    way_by_places: float = 1.4
    pose_power: float = 12.0
    trial_side: float = 0.3
    trial_direction: float = 2.0
    """The weights of a trial mapping that takes the objects to be rigid."""
    rigid_misfit: float = 0.17
    """The trial's distance from an affine map at which they are as likely rigid as not."""
    rigid_slope: float = 4.2
    rigid_way: float = 0.3
    rigid_loss: float = 11.0
    """Against rigidity, for the likeness that the trial gives up."""


@dataclass(frozen=True)
class Edges:
    above: float = 0.16
    likeness: float = 0.8
    unbroken: float = 1.3
    link: float = 0.33
    link_direction: float = 0.08
    link_height: float = 0.48
    link_contrast: float = 0.26
    handedness: float = 0.7
    twin_contrast: float = 0.56
    twin_side: float = 0.7
    same_side: float = 0.48
    front: float = 0.26
    pose: float = 0.5
    rigid: float = 1.75
    least_contrast: float = 0.05
    """Added to the distance between two parts' features, so that two that are alike give no direction."""


NODES, TWINS, LINKS, SIDES, POSES, EDGES = Nodes(), Twins(), Links(), Sides(), Poses(), Edges()

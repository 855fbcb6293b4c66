import numpy as np

from visipam.planning import proposals
from visipam.stimuli import objects
from visipam.stimuli.shape import Shape


def test_a_shape_on_its_side_is_stood_up_and_given_keypoints_like_a_prepared_one():
    horse, cow = objects.built_in("Horse"), objects.built_in("Cow")
    turn = np.array([[0, 1, 0], [0, 0, -1], [-1, 0, 0]])  # up goes to +x, and the front to -y
    stored = Shape(100 * cow.shape.vertices @ turn.T, cow.shape.faces)
    assert proposals.axes_like(horse.shape, {"cow": stored}) == {"cow": ("+x", "-y")}

    wanted = {name: horse.keypoints[name] for name in ("nose", "left_front_foot", "belly")}
    own = {name: 100 * cow.keypoints[name] @ turn.T for name in ("belly", "tail")}
    both = {"horse": horse.shape, "cow": stored.oriented("+x", "-y")}
    found = proposals.keypoints_like(both, {"horse": wanted, "cow": own})
    assert (found.names, found.marked[1].tolist()) == (tuple(wanted), [False, False, True])
    errors = np.linalg.norm(found.points[1] @ turn / 100 - [cow.keypoints[name] for name in wanted], axis=1)
    assert max(errors) < 0.1 * np.linalg.norm(np.ptp(cow.shape.vertices, axis=0))

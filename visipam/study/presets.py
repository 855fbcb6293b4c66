"""Designs to start from, on built-in objects."""

import itertools
from collections.abc import Callable

from visipam.errors import UserError
from visipam.stimuli.scenes.triads import NAMES
from visipam.study.spec import Between, Spec, Vary, built_in, example
from visipam.study.spec_items import ItemSpec, MarkerSpec, SceneSet, SceneSpec
from visipam.study.task import Task


def turn_by_inversion() -> Spec:
    """Birds onto aeroplanes, which are seen from the same side or a quarter turn on, and upright or upside down."""
    birds = ("Bird", "Crow", "Eagle", "Goose", "Gull", "Jay")
    aeroplanes = ("Aeroplane", "Airliner", "Business jet", "Cargo plane", "Glider", "Jet")
    return Spec(
        title="Birds and aeroplanes",
        objects=[*(built_in(name, "source") for name in birds), *(built_in(name, "target") for name in aeroplanes)],
        azimuths=[30, 300],
        elevation=35,
        views_per_pair=1,
        vary=Vary(target_turn=[0, 90], target_roll=[0, 180]),
        catch_items=2,
    )


def contours() -> Spec:
    """Dots round one animal's silhouette, to be placed on another's contour, upright or upside down."""
    return Spec(
        title="Contours",
        objects=[
            *(built_in(name, "source") for name in ("Horse", "Dog")),
            *(built_in(name, "target") for name in ("Camel", "Cow")),
        ],
        azimuths=[90],
        elevation=0,
        views_per_pair=1,
        markers_per_item=24,
        marker_places="contour",
        response="contour",
        vary=Vary(target_roll=[0, 180], style=["silhouette"]),
    )


def forced_choice() -> Spec:
    """The published design, with three places on the target to choose from."""
    changes = {"title": "Forced choice", "response": "choice", "markers_per_item": 1, "views_per_pair": 2}
    return example().model_copy(update=changes | {"catch_items": 2})


_ON_SCENES = {
    "instructions": "You will see two pictures at a time. In the first, one figure has a marker.\n\n"
    "Click or tap the figure in the second picture that goes best with the marked one.",
    "prompt": "Which figure in the second picture goes with the marked one?",
}


def cross_mapping() -> Spec:
    """Animals behind and on top of each other. In half of the targets the marked animal is there, in the other role."""
    animals = ("Horse", "Cat", "Elephant", "Dog", "Sheep", "Camel", "Pig", "Cow")
    return Spec(
        title="Cross-mapping",
        objects=[built_in(name) for name in animals],
        scene_sets=[SceneSet(relation="behind"), SceneSet(relation="on top of")],
        markers_per_item=1,
        task=Task.model_validate(_ON_SCENES),
    )


def compare_then_transfer() -> Spec:
    """One group learns from two unlike examples side by side, and one from a single one. Both then meet new ones."""
    sets = {
        "training": ["Horse", "Cat", "Elephant", "Dog", "Sheep", "Camel", "Deer", "Cow"],
        "transfer": ["Pig", "Car", "Giraffe", "Goose", "Person", "Aeroplane", "Crow", "Jet"],
    }
    pages = {
        "two examples": "First you will see two examples at a time. Look at how they are alike. A marker shows the "
        "same part of the pattern in both. Then find that part of the pattern in the last picture.",
        "one example": "First you will see one example at a time. Look at its pattern. A marker shows a part of the "
        "pattern. Then find that part of the pattern in the last picture.",
    }
    training = [
        {"name": "training", "groups": [group], "items": {"set": ["training"]}, "sources": sources}
        | {"instructions": [{"text": pages[group]}], "feedback": "relational", "analysed": False}
        for group, sources in zip(pages, (2, 1), strict=True)
    ]
    transfer = {
        "name": "transfer",
        "items": {"set": ["transfer"]},
        "instructions": [{"text": "Now come new pictures, with one example each and no feedback."}],
    }
    words = {
        "instructions": "You will see a figure with a marker, and a picture without one.\n\n"
        "Click or tap the figure in the last picture that goes best with the marked one.",
        "prompt": "Which figure in the last picture goes with the marked one?",
    }
    return Spec(
        title="Compare, then transfer",
        objects=[built_in(name) for own in sets.values() for name in own],
        scene_sets=[
            SceneSet(relation="behind", objects=own, sources=2 if name == "training" else 1, levels={"set": name})
            for name, own in sets.items()
        ],
        markers_per_item=1,
        between=[Between(name="examples", levels=list(pages))],
        task=Task.model_validate({**words, "practice": 0, "phases": [*training, transfer]}),
    )


def triads() -> Spec:
    """SMERF's task. One attribute rises in each set: another in each, or the same, with two figures repeated."""
    distinctive = {"shape": (1, 4, 2, 3), "long_axis": (2, 1, 4, 3), "regularity": (3, 1, 4, 2)}
    problems = {"across attributes": {}, "cross-mapped": {}, "richly cross-mapped": distinctive}
    scenes, items = dict[str, SceneSpec](), list[ItemSpec]()
    for problem, (own, other), order, marked in itertools.product(
        problems, itertools.permutations(("size", "color")), ("same", "reversed"), (1, 2)
    ):
        run = [{other: 3, own: n + 1, **{key: each[n] for key, each in problems[problem].items()}} for n in range(4)]
        figures, names, answers = run[1:], NAMES[:: 1 if order == "same" else -1], {"relational": marked}
        if problem == "across attributes":
            figures = [{own: 4, other: n + 1} for n in range(3)]
        else:
            answers["object"] = marked - 1
        source = SceneSpec.model_validate({"name": f"{'rich ' * bool(problems[problem])}{own}", "triad": run[:3]})
        figures = figures if order == "same" else figures[::-1]
        target = SceneSpec.model_validate({"name": f"{own}, {problem}, {order}", "triad": figures})
        scenes |= {source.name: source, target.name: target}
        marker = MarkerSpec(at=[NAMES[marked]], answers={name: [names[place]] for name, place in answers.items()})
        levels = {"problem": problem, "order": order}
        items.append(ItemSpec(sources=[source.name], target=target.name, markers=[marker], levels=levels))
    return Spec(
        title="Triads",
        scenes=list(scenes.values()),
        items=items,
        response="choice",
        markers_per_item=1,
        task=Task.model_validate(_ON_SCENES),
    )


PRESETS: dict[str, Callable[[], Spec]] = {
    "paper": example,
    "turn-by-inversion": turn_by_inversion,
    "contours": contours,
    "forced-choice": forced_choice,
    "cross-mapping": cross_mapping,
    "compare-then-transfer": compare_then_transfer,
    "triads": triads,
}


def preset(name: str) -> Spec:
    if name not in PRESETS:
        raise UserError(f"There is no example {name!r}. Choose from: {', '.join(PRESETS)}.")
    return PRESETS[name]()

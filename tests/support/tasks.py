"""Studies with each kind of task, and participants who take them without a browser."""

import contextlib
import io
import threading
import wave
from dataclasses import replace
from types import SimpleNamespace

import uvicorn
from PIL import Image, ImageDraw

from visipam.collect import server
from visipam.collect.experiment import Agreement, Experiment
from visipam.collect.replies import TrialReply
from visipam.stimuli.view import Source
from visipam.study import builder, media, spec, task
from visipam.study.named_answers import NamedAnswer
from visipam.study.study import Factor


def silhouettes(folder, its_task=None, **settings):
    """Saves a study of four ellipses in `folder`. Its frame is 400 × 300."""
    pictures, objects = folder.with_name(f"{folder.name}-pictures"), []
    pictures.mkdir()
    for number, name in enumerate(["egg", "bean", "coin", "disc"]):
        image = Image.new("RGB", (400, 300), "white")
        ImageDraw.Draw(image).ellipse((60 + 10 * number, 60, 340 - 10 * number, 240), "black")
        image.save(pictures / f"{name}.png")
        keypoints = {"top": (200, 80), "left": (110, 150), "foot": (220, 220)}
        category = "food" if number < 2 else "metal"
        objects.append(spec.ObjectSpec(name=name, category=category, file=f"{name}.png", keypoints=keypoints))
    built = builder.build(spec.Spec(objects=objects, **settings), pictures)
    builder.save(built.study, its_task or task.Task(practice=0), folder)
    return folder


ANSWERS = (
    NamedAnswer("correct", 150, 150, 5, ((100, 100), (200, 100), (200, 200), (100, 200))),
    NamedAnswer("lure", 190, 190, 20),
)


def for_learning(study):
    """With two groups, a second source for each item, and named answers: a `correct` square, a `lure` on its corner."""

    def second(item):
        other = study.items.index[study.items["source_object"] != study.items.at[item, "source_object"]][0]
        view = study.views(other)[0]
        return (Source(view, view.at_pixels(study.source_markers(item).pixels + 10)),)

    return replace(
        study,
        factors=(*study.factors, Factor("training", ("compare", "single"), between=True)),
        more_objects={item: (study.items.at[item, "source_object"],) for item in study.items.index},
        more_sources=second,
        answers=dict.fromkeys(study.markers[["item", "marker"]].itertuples(index=False, name=None), ANSWERS),
    )


def recording(folder, name, seconds=0.1):
    with wave.open(file := io.BytesIO(), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(2 * int(8000 * seconds)))
    return media.keep(folder, f"{name}.wav", file.getvalue())


def trial(step, x=100):
    return {"step": step, "placements": [{"x": x, "y": 120}, None], "response_time": 1.5}


def take_part(experiment, participant, trials=2, **link):
    token = experiment.join(Agreement(participant=participant, **link))["token"]
    for step in range(1, trials + 1):
        experiment.answer(experiment.session(token), TrialReply(**trial(step)))
    return token


@contextlib.contextmanager
def serving(folder, port=0, prefix=""):
    """The task's server on loopback, in this process."""
    with server.listen("127.0.0.1", port) as listener:
        app, port = server.create_app(Experiment(folder), prefix), listener.getsockname()[1]
        running = uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none", lifespan="off"))
        thread = threading.Thread(target=running.run, args=([listener],))
        thread.start()
        try:
            yield SimpleNamespace(url=f"http://127.0.0.1:{port}", port=port, folder=folder)
        finally:
            running.should_exit = True
            thread.join()

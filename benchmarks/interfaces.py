"""The main commands, pages and functions, cold and warm, on usual input and on ten times as much.

    python benchmarks/interfaces.py [--only commands,studies,larger,pages,visitors,python,peer,schemas]

Cold means an empty cache, with the picture encoder and the segmenter already downloaded. It needs
`VISIPAM_DATA`, Chromium, and the `dev` and `benchmarks` extras.
"""

import argparse
import contextlib
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from enlarged import TIMES, enlarged
from markdown_tables import header, row
from study import TIME_A_CHANGE, serving

import visipam
from visipam import paths
from visipam.models import masks
from visipam.study import format
from visipam.vision import picture_weights

DATA = paths.reference_data() or Path()
SOURCE, TARGET = (DATA / f"shapes/psb/FourLeg/{number}.off" for number in (383, 384))
PHOTOS = sorted((DATA / "photos/animal-pose/images").glob("*.jpg"))[:4]
MODELS = ("visipam-2023", "visipam-surface", "visipam-dense")
PAGES = {
    "": ".theatre[data-scene]",
    "map": ".answer, .theatre[data-scene]",
    "items?study=published": ".sheet svg",
    "statistics?study=published": ".js-plotly-plot",
    "models?study=published": ".js-plotly-plot",
}
"""What shows when each has its first answer, which on a study's pages is people's data or the quickest model."""
JOINED = "[data-test-script-state=notRunning]:has(h1, h2):not(:has([data-testid=stProgress]))"
"""The page has run, and shows no background job's bar."""


def empty_cache(scratch: Path) -> None:
    os.environ["VISIPAM_HOME"] = tempfile.mkdtemp(dir=scratch)


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def twice(label: str, work: Callable[[], object]) -> None:
    print(row(label, *(f"{float(f'{seconds(work):.2g}'):g}" for _ in range(2))), flush=True)


def time_command(scratch: Path, label: str, *arguments: object) -> None:
    empty_cache(scratch)
    command = [sys.executable, "-m", "visipam", *map(str, arguments)]
    twice(label, partial(subprocess.run, command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))


def commands(scratch: Path) -> None:
    print(header("command", "cold", "warm"))
    run, shape = partial(time_command, scratch), visipam.load(SOURCE)
    assert isinstance(shape, visipam.Shape)
    marker = "--marker=" + ",".join(map(str, shape.vertices[0]))
    for model in MODELS:
        run(f"map two meshes, {model}", "map", SOURCE, TARGET, marker, "--model", model)
    run("map two photos", "map", *PHOTOS[:2], "--marker=100,100")
    rows = "".join(f"{n},{x},{y}\n" for n, (x, y) in enumerate(np.random.default_rng(0).uniform(20, 200, (10, 2))))
    (parts := scratch / "parts.csv").write_text("label,x,y\n" + rows)
    run("match ten parts", "match", *PHOTOS[:2], "--source-parts", parts, "--target-parts", parts)
    run("stats published", "stats", "published")
    run("evaluate demo", "evaluate", "demo")
    run("evaluate published, both presets", "evaluate", "published", "--model=visipam-2022", "--model=visipam-2023")


def studies(scratch: Path) -> None:
    print(header("on the published study", "cold", "warm"))
    time_command(scratch, "evaluate, visipam-dense", "evaluate", "published")
    fit = ["-m", "visipam", "train", "dense", "published", "--out", str(scratch / "fit.json")]
    took = seconds(partial(subprocess.run, [sys.executable, *fit], check=True, capture_output=True))
    print(row("train dense, after that", "", f"{took:.0f}"))
    time_command(scratch, "evaluate, pictures only", "evaluate", "published", "--pictures-only")


def larger(scratch: Path) -> None:
    import trimesh

    print(header("larger input", "cold", "warm"))
    for number, file in enumerate((SOURCE, TARGET)):
        np.savetxt(scratch / f"{number}.xyz", trimesh.sample.sample_surface(trimesh.load(file), 20_000, seed=0)[0])
    clouds = scratch / "0.xyz", scratch / "1.xyz"
    marker = "--marker=" + ",".join(map(str, np.loadtxt(clouds[0])[0]))
    for model in MODELS:
        time_command(scratch, f"map clouds of 20,000 points, {model}", "map", *clouds, marker, "--model", model)
    for size in ("item", "participant"):
        format.write(enlarged(visipam.open_study("published"), size), scratch / size)
        time_command(scratch, f"stats, {TIMES}× the {size}s", "stats", scratch / size)
        time_command(scratch, f"evaluate, {TIMES}× the {size}s", "evaluate", scratch / size, "--model=visipam-2023")


@contextlib.contextmanager
def chromium() -> Iterator[Any]:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        program = os.environ.get("VISIPAM_BROWSER") or shutil.which("chromium")
        yield playwright.chromium.launch(executable_path=program, args=["--enable-unsafe-swiftshader"])


def pages(scratch: Path) -> None:
    """From the command's start, with an empty cache and then with a full one."""
    print(header("page", "first words", "first answer", "every model", "restarted: first answer", "every model"))
    with chromium() as browser:
        for place, shown in PAGES.items():
            empty_cache(scratch)
            times = []
            for _state in ("cold", "restarted"):
                page, start = browser.new_page(viewport={"width": 1400, "height": 1000}), time.perf_counter()
                with serving(paths.bundled("app.py")) as (url, _):
                    page.goto(f"{url}/{place}")
                    for selector in ("h1, h2", shown, JOINED):
                        page.wait_for_selector(selector, timeout=1_200_000)
                        times.append(f"{time.perf_counter() - start:.1f}")
                    page.close()
            print(row(f"/{place}", *times[:3], *times[4:]), flush=True)


def visitors(scratch: Path) -> None:
    """One visitor's jumps between items, alone and while another's model runs; then the memory with five visitors."""
    empty_cache(scratch)
    with chromium() as browser, serving(paths.bundled("app.py")) as (url, server):
        items, *others = (browser.new_page(viewport={"width": 1400, "height": 1000}) for _ in range(5))

        def time_jumps(words: str) -> None:
            waits = []
            for _ in range(9):
                items.wait_for_timeout(500)
                controls = [items.query_selector(selector) for selector in ("nav select", ".sheet")]
                waits.append(items.evaluate(TIME_A_CHANGE, [*controls, 37]))
            print(f"A jump to any item takes {statistics.median(waits):.0f} ms {words}.", flush=True)

        items.goto(f"{url}/items?study=published&models=authors")
        items.wait_for_selector(".sheet svg")
        time_jumps("alone")
        others[0].goto(f"{url}/models?study=published&compare=visipam-dense")
        others[0].wait_for_selector("[data-testid=stProgress]")
        time_jumps("while another visitor's dense model runs")
        for page, place in zip(others[1:], ("map", "statistics?study=published", "studio"), strict=True):
            page.goto(f"{url}/{place}")
        for page in others:
            page.wait_for_selector(JOINED, timeout=1_200_000)
        items.wait_for_timeout(3000)
        memory = sum(process.memory_info().rss for process in (server, *server.children(recursive=True)))
        print(f"With five visitors the app holds {memory / 1e9:.2f} GB, with its renderer.", flush=True)


def python(scratch: Path) -> None:
    """With the libraries and encoders loaded, on objects that this process has not seen."""
    from visipam.stimuli.objects import built_in

    print(header("function", "cold", "warm"))
    empty_cache(scratch)
    first, random = built_in("Chair").shape, np.random.default_rng(0)
    for model in MODELS:
        visipam.map_markers(first, first, first.vertices[:1], model)
        source: Any = visipam.load(SOURCE)
        seen = visipam.View.of(source)
        markers = seen.places(seen.at_pixels(seen.nearest_surface(random.uniform(200, 500, (3, 2)))))
        twice(f"map_markers, {model}", partial(visipam.map_markers, source, visipam.load(TARGET), markers, model))
    photos: list[Any] = [visipam.load(file) for file in PHOTOS]
    visipam.map_markers(photos[2], photos[3], [(50, 50)])
    for count in (10, 10 * TIMES):
        a, b = random.uniform(20, 200, (2, count, 2))
        twice(f"match_parts, {count} parts", partial(visipam.match_parts, photos[0], a, photos[1], b))
        empty_cache(scratch)
        twice(f"map_markers on photos, {count} markers", partial(visipam.map_markers, *photos[:2], a))
        photos.reverse()


def peer(scratch: Path) -> None:
    """Nine new pairs of photos, after one that loads the networks."""
    from visipam.models.rivals.diy_sc import CARD

    base = picture_weights.fetch("facebook/dinov2-base").file.parent
    empty_cache(scratch)
    files = sorted(PHOTOS[0].parent.glob("*.jpg"))[-20:]
    photos: list[Any] = [visipam.load(file) for file in files]
    times = [
        [
            seconds(partial(visipam.map_markers, source, target, [np.divide(source.size, 2)], model, **settings))
            for model, settings in (("visipam-dense", {}), (CARD, {"encoder": base}))
        ]
        for source, target in zip(photos[::2], photos[1::2], strict=True)
    ]
    ours, theirs = np.median(times[1:], axis=0)
    print(f"A new pair of photos takes {ours:.1f} s, and {theirs:.1f} s with DIY-SC ({theirs / ours:.1f}×).")


def schemas(scratch: Path) -> None:
    """`visipam landmark`, cold, on made-up animals of which one is marked."""
    import psutil
    import trimesh

    from visipam.stimuli.objects import generate

    print(header("visipam landmark", "seconds", "peak memory (GB)"))
    for count in (12, 200):
        empty_cache(scratch)
        (folder := scratch / f"animals-{count}").mkdir()
        animals = [generate(("horse", "dog", "cow", "cat")[seed % 4], seed) for seed in range(count)]
        for number, made in enumerate(animals):
            trimesh.Trimesh(made.shape.vertices, made.shape.faces, process=False).export(folder / f"{number}.ply")
        rows = "".join(f"{name},{x},{y},{z}\n" for name, (x, y, z) in animals[0].keypoints.items())
        (marks := scratch / "marks.csv").write_text("name,x,y,z\n" + rows)
        words = ["landmark", folder, "--known", f"{folder / '0.ply'}={marks}", "--out", scratch / "landmarks.csv"]
        start, peak = time.perf_counter(), 0
        child = psutil.Popen([sys.executable, "-m", "visipam", *words], stdout=subprocess.DEVNULL)
        while child.poll() is None:
            peak = max(peak, child.memory_info().rss)
            time.sleep(0.05)
        if child.returncode:
            sys.exit("visipam landmark failed.")
        print(row(f"{count} meshes", f"{time.perf_counter() - start:.0f}", f"{peak / 1e9:.1f}"), flush=True)


def main() -> None:
    groups = {group.__name__: group for group in (commands, studies, larger, pages, visitors, python, peer, schemas)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", default=",".join(groups))
    chosen = parser.parse_args().only.split(",")
    os.environ[picture_weights.VARIABLE] = str(picture_weights.fetch().file.parent)
    if networks := masks.photo_networks():
        os.environ[masks.VARIABLE] = str(networks[0].file.parent)
    with tempfile.TemporaryDirectory() as folder:
        for name in chosen:
            groups[name](Path(folder))
            print()


if __name__ == "__main__":
    main()

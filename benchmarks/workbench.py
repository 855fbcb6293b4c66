"""How fast the Map page answers a drag and an upload, and how loading and rendering grow with the file.

    python benchmarks/workbench.py [--only files,app,standing] [--model visipam-dense]

It starts from an empty cache of its own. The app's part needs Chromium, and the `dev` and `benchmarks` extras.
`standing` scores how uploads are stood up, on the meshes under VISIPAM_DATA.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
import trimesh
from study import CLICKS, EMPTY_PAGE, TIME_A_CHANGE, serving, settle

from visipam import paths

ONE_FILE = """
import json, sys, time
import pandas, scipy.ndimage, trimesh, visipam
from visipam.stimuli.objects import built_in
visipam.View.of(built_in("Mug").shape, visipam.Camera(time.time())).picture  # starts the renderer
times = [time.process_time()]
view = visipam.View.of(visipam.load(sys.argv[1]))
times.append(time.process_time())
view.depth, view.picture
times.append(time.process_time())
print(json.dumps([times[1] - times[0], times[2] - times[1]]))
"""
TIME_A_DROP = """
board => void (window.drop = new Promise(done => addEventListener("pointerup", async () => {
    const frame = () => new Promise(requestAnimationFrame), start = performance.now();
    do await frame(); while (board.dataset.busy === "true");
    await frame();
    done(performance.now() - start);
}, {once: true, capture: true})))
"""


def lumpy(faces: int, seed: int) -> trimesh.Trimesh:
    """A closed surface with about so many faces, which no cache has seen."""
    side = round((faces / 2) ** 0.5)
    ring = trimesh.creation.torus(1, 0.4, side, side)
    waves = np.random.default_rng(seed).normal(0, 2, (3, 3))
    return trimesh.Trimesh(ring.vertices + 0.2 * np.sin(ring.vertices @ waves), ring.faces, process=False)


def run_one(file: Path) -> tuple[float, float, float]:
    """Seconds to load and sample, seconds to render, and the process's peak megabytes."""
    child, peak = psutil.Popen([sys.executable, "-c", ONE_FILE, file], stdout=subprocess.PIPE), 0
    while child.poll() is None:
        peak = max(peak, child.memory_info().rss)
        time.sleep(0.005)
    load, render = json.loads(child.stdout.read())
    return load, render, peak / 1e6


def time_files(scratch: Path) -> None:
    print("format    faces  file MB  load s  render s    peak MB   (CPU time, without pyrender's process)")
    for seed, kind in enumerate(("ply", "stl", "glb", "off", "obj", "xyz")):
        for faces in (100_000, 1_000_000):
            mesh, file = lumpy(faces, seed), scratch / f"shape.{kind}"
            if kind == "xyz":
                np.savetxt(file, mesh.triangles_center, "%.6f")
            else:
                mesh.export(file)
            load, render, memory = run_one(file)
            print(f"{kind:5} {faces:9,} {file.stat().st_size / 1e6:8.1f} {load:7.2f} {render:9.2f} {memory:10.0f}")


def time_app(model: str, scratch: Path) -> None:
    """From the user's act to the painted answer."""
    from playwright.sync_api import sync_playwright

    (scratch / "empty.py").write_text(EMPTY_PAGE)
    with (
        serving(scratch / "empty.py") as (empty_url, _),
        serving(paths.bundled("app.py")) as (url, server),
        sync_playwright() as playwright,
    ):
        chromium = os.environ.get("VISIPAM_BROWSER") or shutil.which("chromium")
        browser = playwright.chromium.launch(executable_path=chromium, args=["--enable-unsafe-swiftshader"])
        empty, page = (browser.new_page(viewport={"width": 1400, "height": 1000}) for _ in range(2))
        page.set_default_timeout(600_000)
        empty.goto(empty_url)
        page.goto(f"{url}/map?model={model}")
        settle(empty, '[data-testid="stMarkdown"]')
        settle(page, "[data-field]")
        reruns, drops, uploads = [], [], []
        for number in range(CLICKS):
            watched = [empty.query_selector(".stButton button"), empty.query_selector('[data-testid="stMain"]'), 0]
            reruns.append(empty.evaluate(TIME_A_CHANGE, watched))
            page.locator(".marker").first.hover()
            box = page.locator(".marker").first.bounding_box()
            assert box
            page.mouse.down()
            page.mouse.move(box["x"] + 15, box["y"] + 15 + 30 * (-1) ** number)
            page.locator(".board").evaluate(TIME_A_DROP)
            page.mouse.up()
            drops.append(page.evaluate("window.drop"))
            settle(page, ".board")
        rerun, drop = statistics.median(reruns), statistics.median(drops)
        print(f"A dropped marker's exact answer takes {drop:.0f} ms: {drop / rerun:.1f} empty reruns.")
        for number, kind in enumerate(("ply", "obj", "glb")):
            lumpy(100_000, 100 + number).export(file := scratch / f"upload{number}.{kind}")
            start = time.perf_counter()
            page.locator("[class*=st-key-target-upload] input[type=file]").set_input_files(file)
            page.wait_for_function(
                "([caption, name]) => caption.textContent.includes(name)",
                arg=[page.locator("figcaption").last.element_handle(), file.name],
            )
            uploads.append(f"{kind} {time.perf_counter() - start:.1f} s")
            settle(page, "[data-field]")
        print(f"An upload of 100,000 faces is mapped in: {', '.join(uploads)}.")
        page.wait_for_timeout(3000)
        memory = sum(process.memory_info().rss for process in (server, *server.children(recursive=True)))
        print(f"The app then holds {memory / 1e9:.2f} GB.")


def score_standing() -> None:
    """On every second labelled mesh, as stored: the rule was chosen on the others. A person's or teddy's head is up."""
    from visipam.datasets import psb
    from visipam.planning.upright import standing_axes
    from visipam.stimuli.orientation import suggest
    from visipam.stimuli.shape import AXES, direction

    folder = Path(os.environ["VISIPAM_DATA"]) / "shapes"
    known = [(mesh.shape, mesh.shape.up) for meshes in psb.read(folder / "psb").values() for mesh in meshes[1::2]]
    upright = psb.read(folder / "psb-more", upright=False)
    for mesh in [*upright["Human"][1::2], *upright["Teddy"][1::2]]:
        centres = mesh.shape.vertices[mesh.shape.faces].mean(1)
        head = centres[mesh.face_parts == [part.lower() for part in mesh.part_names].index("head")].mean(
            0
        ) - centres.mean(0)
        known.append((mesh.shape, AXES[int(np.argmax([head @ direction(axis) for axis in AXES]))]))
    right = []
    for shape, up in known:
        stored = shape.oriented("+y", "+z")
        right.append([up == "+y", up == (suggest(stored) or ["+y"])[0], up == standing_axes(stored)[0]])
    print(
        "Of {} meshes, up is right for {} as stored, {} by the hint, and {} as Map stands them.".format(
            len(right), *np.sum(right, 0)
        )
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="files,app")
    parser.add_argument("--model", default="visipam-dense")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch, encoders = Path(folder), paths.data_dir() / "encoders"
        if encoders.is_dir():
            (scratch / "encoders").symlink_to(encoders)
        os.environ["VISIPAM_HOME"] = folder
        if "files" in options.only:
            time_files(scratch)
        if "standing" in options.only:
            score_standing()
        if "app" in options.only:
            time_app(options.model, scratch)


if __name__ == "__main__":
    main()

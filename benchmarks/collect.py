"""Simulated participants at once on loopback: is every trial kept, and how long is the wait between trials?

    python benchmarks/collect.py [STUDY] [--at-once 30] [--think 0]

They take part through `visipam collect`, 30 at a time: 30 do all the items, 30 do 50 trials of ten times the items,
and 410 do 5 trials each. STUDY defaults to `published`. Then 30 place 100 markers each in a study of built-in objects
with 50 markers an item, one at a time and held to the contour. A wait runs from sending an answer until the next
trial's new pictures have arrived. It is a worst case: a browser fetches them during the trial before, and people pause.
"""

import argparse
import http.client
import json
import random
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from enlarged import TIMES, enlarged
from markdown_tables import header, row

from visipam import open_study
from visipam.study import builder, format, spec
from visipam.study.study import Study
from visipam.ui.studio import launcher


def take_part(host: str, participant: str, trials: int, think: float) -> tuple[list[float], list[tuple]]:
    """The waits, and the (participant, x, y) of every placement that was confirmed."""
    connection, chance, token = http.client.HTTPConnection(host), random.Random(participant), ""

    def fetch(path: str, body: Any = None) -> bytes:
        headers = {"Content-Type": "application/json", "Authorization": f"Bearer {token}"}
        connection.request("POST" if body else "GET", f"/{path}", body and json.dumps(body), headers)
        reply = connection.getresponse()
        if reply.status != 200:
            raise RuntimeError(f"{path}: {reply.status} {reply.read()!r}")
        return reply.read()

    token = json.loads(fetch("api/join", {"participant": participant}))["token"]
    plan, waits, placed = json.loads(fetch("api/plan"))["plan"], [], []
    screens = [(screen, plan["boards"][screen["board"]]) for screen in plan["screens"] if screen["screen"] == "trial"]
    practice = sum(board["mirrored"] for _, board in screens)
    for (screen, board), (_, coming) in zip(screens[: practice + trials], [*screens[1:], screens[-1]], strict=False):
        if think:
            connection.close()  # the server closes an idle one
            time.sleep(chance.uniform(0, 2 * think))
        places = [{"x": chance.uniform(0, 400), "y": chance.uniform(50, 300)} for _ in screen["markers"]]
        if line := board["data"].get("line"):
            places = [dict(zip("xy", chance.choice(line), strict=True))]
        start = time.perf_counter()
        fetch("api/trial", {"step": screen["step"], "placements": places, "response_time": think})
        for picture in () if coming is board else (coming["sources"][0]["picture"], coming["target"]):
            fetch(picture)
        waits.append(time.perf_counter() - start)
        placed += [(participant, place["x"], place["y"]) for place in places if not board["mirrored"]]
    if practice + trials >= len(screens):
        fetch("api/finish", {"serious": True})
    return waits, placed


def run(study: Study, participants: int, trials: int, options: argparse.Namespace) -> bool:
    """Whether exactly the confirmed placements were stored."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        format.write(study, folder, responses=False)
        launcher.start(folder)
        host = str(launcher.address(folder)).split("/")[2]
        try:
            with ThreadPoolExecutor(options.at_once) as pool:
                ids = [f"simulated-{number}" for number in range(participants)]
                results = list(pool.map(lambda id: take_part(host, id, trials, options.think), ids))
        finally:
            launcher.stop(folder)
        stored = list(open_study(folder).responses[["participant", "x", "y"]].itertuples(False, None))
    waits = 1000 * np.concatenate([waits for waits, _ in results])
    confirmed = Counter(row for _, placed in results for row in placed)
    lost, (median, high) = (confirmed - Counter(stored)).total(), np.percentile(waits, [50, 95])
    print(row(f"{len(study.items):,}", participants, f"{confirmed.total():,}", lost, f"{median:.0f}, {high:.0f}"))
    return lost == 0 and len(stored) == confirmed.total()


def contour_study() -> Study:
    dots = {"markers_per_item": 50, "marker_places": "contour", "response": "contour"}
    return builder.build(spec.Spec.model_validate(spec.example().model_dump() | dots), Path()).study


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("study", nargs="?", default="published")
    parser.add_argument("--at-once", type=int, default=30)
    parser.add_argument("--think", type=float, default=0, help="mean seconds on a trial")
    options = parser.parse_args()
    study = open_study(options.study)
    sizes = [
        (study, options.at_once, len(study.items)),
        (enlarged(study, "item"), options.at_once, 50),
        (study, 41 * TIMES, 5),
        (contour_study(), options.at_once, 100),
    ]
    print(header("items", "simulated participants", "placements", "lost", "wait (ms): median, 95th percentile"))
    sys.exit(sum(not run(*size, options) for size in sizes))


if __name__ == "__main__":
    main()

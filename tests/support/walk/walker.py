"""The walk itself, and the four things that must hold wherever it rests."""

import dataclasses
import json
import random
from collections import Counter
from pathlib import Path
from urllib.parse import urlsplit

from playwright.sync_api import Error
from support.app import menu, new_tab, settled
from support.walk.hands import AVOIDED, HANDS

from visipam.ui.navigation import PAGES
from visipam.ui.session import Session
from visipam.ui.session.part import Part

SURVEY = Path(__file__).with_name("page.js").read_text("utf-8")
SHARED = ("cache", "encoders")
MOVES = {"use": 82, "menu": 3, "back": 6, "forward": 3, "reload": 3}
HURRY, SECOND_BROWSER = 0.35, 0.12
"""The chances that the next step doesn't wait for the page, and that a resting page is opened in another browser."""
RETURN = 0.25
"""The chance, at each rest on another page, of going back to the one that is being tried."""
DRAWING_SECONDS = 10
WEIGHTS = {"download": 0.3, "marker": 0.5, "chart": 0.5, "table": 0.5, "tabs": 3, "opener": 1.5}


class Walk:
    def __init__(self, browser, server, home, files, seed):
        self.server, self.home, self.files = server, home, files
        self.random, self.steps, self.faults, self.used = random.Random(seed), [], [], Counter()
        self.page, self.logged = new_tab(browser), len(server.log.read_text())
        self.other = new_tab(browser)
        self.page.on("pageerror", lambda error: self.faults.append(f"a script failed in the browser: {error.stack}"))
        self.page.context.set_default_timeout(4000)
        self.page.context.set_default_navigation_timeout(60_000)
        self.page.goto(server.url)

    def close(self):
        for page in (self.page, self.other):
            page.context.close()

    def run(self, start, count):
        """From this page. What goes wrong is added to `faults`, with the steps that led to it."""
        self.visit(start)
        while count > 0:
            if self.here != start and self.random.random() < RETURN:
                self.visit(start)
            before, looking, burst = self.disk(), True, 0
            while not burst or (count > 0 and self.random.random() < HURRY):
                self.page.wait_for_timeout(self.random.choice([0, 60, 250]) if burst else 0)
                control, wanted = self.step(hurried=burst > 0)
                looking &= control is None or _only_looks(control)
                burst, count = burst + 1, count - 1
            self.rest(before if looking else None, (control, wanted) if burst == 1 and control else None)
        self.compare()

    @property
    def here(self):
        return urlsplit(self.page.url).path.strip("/") or "home"

    def visit(self, name):
        before = self.disk()
        settled(self.page).keyboard.press("Escape")
        menu(self.page, name.title(), timeout=60_000)
        self.steps.append(name.title())
        self.rest(before, None)

    def step(self, hurried):
        (move,) = self.random.choices(list(MOVES), list(MOVES.values()))
        control, wanted, words = None, None, move
        try:
            if move == "use" and (control := self.pick()):
                words = "{page} {kind} {name} “{label}”".format(**control)
                element = self.page.locator(f"[data-walk='{control['number']}']")
                wanted = HANDS[control["kind"]](self.random, element, self.files)
            elif move in ("use", "menu"):
                menu(self.page, words := self.random.choice(list(PAGES)).title())
            elif move == "reload":
                self.reload(hurried)
            elif self.page.evaluate(f"navigation.canGo{move.title()}"):
                self.page.evaluate(f"history.{move}()")
        except (Error, IndexError):  # it went from under the hand, or offers nothing
            words += " (missed)"
            if control:  # its menu may be open. At other times, Escape could stop a page from loading
                self.page.keyboard.press("Escape")
        self.steps.append(f"{'  at once: ' if hurried else ''}{words} {wanted or ''}")
        print(self.steps[-1], flush=True)
        return control, wanted

    def pick(self):
        """Controls that have been used least are likeliest, and many of one name count as one."""
        here = self.here
        controls = [
            each | {"page": here, "planning": "step=Plan" in self.page.url}
            for each in self.survey()["controls"]
            if each["usable"]
        ]
        controls = [each for each in controls if not AVOIDED.search(each["label"])]
        controls = [each for each in controls if each["floating"]] * 4 + controls
        names = [(here, each["kind"], each["name"] or each["label"]) for each in controls]
        alike = Counter(names)
        weights = [WEIGHTS.get(name[1], 1) / alike[name] / (1 + self.used[name]) ** 0.5 for name in names]
        if not controls:
            return None
        (number,) = self.random.choices(range(len(controls)), weights)
        self.used[names[number]] += 1
        return controls[number]

    def survey(self, page=None):
        return (page or self.page).evaluate(SURVEY)

    def disk(self):
        """The user's files, but for what can be made or fetched again."""
        folders = [folder for folder in self.home.iterdir() if folder.name not in SHARED]
        files = [file for folder in folders for file in folder.rglob("*") if file.is_file()]
        return {str(file): file.read_bytes() for file in files if file.suffix not in (".lock", ".sqlite-shm")}

    def fault(self, what, detail):
        self.faults.append(f"{what}: {detail}\n  at {self.page.url}\n  after\n    " + "\n    ".join(self.steps[-10:]))
        self.page.screenshot(path=(picture := self.server.log.with_name(f"fault-{len(self.faults)}.png")), timeout=0)
        print(self.faults[-1], picture, sep="\n", flush=True)

    def rest(self, disk, last):
        try:
            found = self.survey(settled(self.page, timeout=120))
        except Error:
            self.fault("the page never rests", self.page.get_by_test_id("stProgress").all_inner_texts())
            self.page.reload()
            found = self.survey(settled(self.page))
        log = self.server.log.read_text()
        news, self.logged = log[self.logged :], len(log)
        if found["tracebacks"] or "Traceback" in news:
            self.fault("a traceback", news[-1500:] or found["tracebacks"])
        if disk is not None and (changed := {name for name, _ in disk.items() ^ self.disk().items()}):
            self.fault("looking changed the disk", changed)
        if last and not found["alerts"]:
            self.check_kept(*last, found["controls"])
        if self.random.random() < SECOND_BROWSER:
            self.compare()

    def check_kept(self, control, wanted, controls):
        """A change stays on screen unless the page says why not, and Save stores what is on screen."""
        same = [each for each in controls if all(each[key] == control[key] for key in ("kind", "name", "label"))]
        if wanted and len(same) == 1 and same[0]["value"] and wanted not in same[0]["value"]:
            self.fault("a change was lost", f"“{control['label']}” shows {same[0]['value']}, not {wanted}")
        if (control["page"], control["name"]) == ("statistics", "save") and "(missed)" not in self.steps[-1]:
            shown = {each["name"]: each["value"] for each in controls}
            record = json.loads((self.home / "analyses" / f"{shown['name']}.json").read_text("utf-8"))
            stored = {"notes": record["notes"], "study": record["study"], "models": " | ".join(record["models"])}
            if stored != {name: shown[name] for name in stored}:
                self.fault("the saved analysis is not the one on screen", stored)

    def reload(self, hurried):
        before = None if hurried else _screen(self.survey())
        self.page.reload()
        if before and (differences := self.lasting(lambda: before ^ _screen(self.survey(settled(self.page))))):
            self.fault("a reload changed the screen", _listed(differences, before))

    def compare(self):
        """Another browser has only the address and the disk. So this also shows that what is on screen is saved."""
        here = self.here
        private = _fields(Session().part_of(here), here, linked=False)

        def unexplained():
            theirs, ours = self.survey(settled(self.other)), self.survey(settled(self.page))
            explained = set(theirs["alerts"]) - set(ours["alerts"]) and not theirs["tracebacks"]
            return set() if explained else _screen(ours, private) ^ _screen(theirs, private)

        self.other.goto(self.page.url)
        if differences := self.lasting(unexplained):
            self.fault("another browser differs, without a word", _listed(differences, _screen(self.survey())))
        self.other.goto("about:blank")
        self.other.context.clear_cookies()  # it keeps the scripts that it has fetched, and forgets the session

    def lasting(self, differences):
        """A busy browser may go on drawing after the server has finished."""
        for _ in range(DRAWING_SECONDS):
            if not (found := differences()):
                break
            self.page.wait_for_timeout(1000)
        return found


def _screen(found, private=()):
    controls = [each for each in found["controls"] if each["value"] is not None and not each["floating"]]
    settings = {"{name} “{label}” = {value}".format(**each) for each in controls if _plain(each) not in private}
    return settings | set(found["shown"])


def _listed(differences, first):
    return [("only here: " if each in first else "only there: ") + each[:120] for each in sorted(differences)[:8]]


def _plain(control):
    return control["name"].replace("-", "_")


def _fields(part, page, linked):
    """The names of a part's fields that are in the page's address, or else of those that are not."""
    names = set()
    for field in dataclasses.fields(part):
        value = getattr(part, field.name)
        if isinstance(value, Part):
            names |= _fields(value, page, linked)
        elif part.is_linked(field.name, page) == linked:
            names.add(field.name)
    return names


def _only_looks(control):
    """The Studio keeps each edit as it is made, so there only what is in the address is mere looking."""
    if control["page"] != "studio":
        return control["name"] != "save"
    studio = Session().studio
    looks = {"study", *_fields(studio, "studio", linked=True)} - {"elevation"}  # a draft has its own elevation and seed
    looks -= set() if control["planning"] else _fields(studio.plan, "studio", linked=True)
    return control["kind"] in ("tabs", "opener", "download", "chart") or _plain(control) in looks

"""What a user may do with each kind of control. Each returns the value that it should then show, if that is known."""

import re

WORDS = ("seat", "Bein 2", "脚", "a & b = c?", "<b>x</b> *y*", "7")
AVOIDED = re.compile(
    r"Start collecting|(PDF|SVG) figures|Download( the encoder|$)|Compute|Refit|Run the (sweep|fit)|Send .* requests|"
    r"dense|visipam-(2022|surface)|^published$"
)
"""What would start a server, reach the network or take minutes."""


def _one(random, offered, count=None):
    """One of a locator's matches, with its text."""
    texts = [(n, text.strip()) for n, text in enumerate(offered.all_text_contents()[:count])]
    number, text = random.choice([each for each in texts if not AVOIDED.search(each[1])])
    return offered.nth(number), text


def _press(random, element, **options):
    """One time in six it is a double click. Returns whether it was single."""
    single = random.random() > 1 / 6
    element.click(click_count=1 if single else 2, delay=0 if single else random.choice([10, 80]), **options)
    return single


def _spot(random, element):
    box = element.bounding_box()
    return {"x": box["width"] * random.uniform(0.25, 0.75), "y": box["height"] * random.uniform(0.25, 0.75)}


def select(random, element, files):
    box, options = element.get_by_role("combobox"), element.page.get_by_role("option")
    if random.random() < 0.1:
        box.fill("")
        return box.press("Escape")
    element.get_by_role("button", name="Open", exact=True).click()
    options.first.wait_for()
    option, text = _one(random, options, 7)
    option.click()
    return text


def multiselect(random, element, files):
    if (
        tags := element.get_by_role("button", name=re.compile("^(Remove |Clear all)"))
    ).count() and random.random() < 0.5:
        _press(random, tags.nth(random.randrange(tags.count())))
        return
    element.get_by_role("button", name="Open", exact=True).click()
    options = element.page.get_by_role("option").filter(has_not_text=re.compile("^Select"))
    options.first.wait_for()
    _one(random, options, 6)[0].click()
    element.page.keyboard.press("Escape")


def _among(selector, toggles=False):
    def choose(random, element, files):
        option, text = _one(random, element.locator(selector))
        return text if _press(random, option) and not toggles else None

    return choose


def flag(random, element, files):
    was = element.locator("input").is_checked()
    return str(not was).lower() if _press(random, element.locator("label"), position={"x": 8, "y": 10}) else None


def slider(random, element, files):
    for _ in range(random.randint(1, 3)):
        element.locator("input").first.press(random.choice(["ArrowLeft", "ArrowRight"]))


def number(random, element, files):
    element.locator("input").press(random.choice(["ArrowUp", "ArrowDown"]))
    element.locator("input").press("Enter")


def text(random, element, files):
    (box := element.locator("input, textarea")).fill(words := random.choice(WORDS))
    box.blur()
    return words


def listed(random, element, files):
    return element.select_option(index=random.randrange(element.locator("option").count()))[0]


def button(random, element, files):
    _press(random, inner.first if (inner := element.locator("button:visible")).count() else element)


def opener(random, element, files):
    element.click()


def upload(random, element, files):
    field = element.locator("input[type=file]")
    taken = field.get_attribute("accept")
    fitting = [file for file in files if not taken or file.suffix in taken] or files
    several = field.get_attribute("multiple") is not None and len(fitting) > 1 and random.random() < 0.3
    field.set_input_files(random.sample(fitting, 1 + several))


def table(random, element, files):
    _press(random, element.locator(".dvn-scroller"), position={"x": 16, "y": 52})


def chart(random, element, files):
    points = element.locator(".scatterlayer .point")
    _press(random, points.nth(random.randrange(points.count())) if points.count() else element, force=True)


def picture(random, element, files):
    _press(random, element, position=_spot(random, element), force=True)


def marker(random, element, files):
    stage = element.locator("xpath=ancestor::*[contains(@class, 'stage') or contains(@class, 'scene board')]")
    element.drag_to(stage, target_position=_spot(random, stage), force=True)


HANDS = {hand.__name__: hand for hand in (select, multiselect, flag, slider, number, text, button, opener)} | {
    "radio": _among("label[data-testid=stRadioOption]"),
    "pills": _among("[role=radiogroup] button, [role=toolbar] button, [role=group] button", toggles=True),
    "tabs": _among("[role=tab]"),
    "pages": _among("[data-testid=stPaginationPage], [aria-current]"),
    "list": listed,
    "download": button,
    **{hand.__name__: hand for hand in (upload, table, chart, picture, marker)},
}

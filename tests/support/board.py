"""Driving the board of markers in a browser."""

from pathlib import Path

import numpy as np
from playwright.sync_api import expect
from support.app import choose


def upload(page, key, name, data):
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": data}
    page.locator(f"[class*=st-key-{key}] input[type=file]").set_input_files(file)


class Board:
    def __init__(self, page, url):
        self.page = page
        page.goto(url)
        self.idle()

    def idle(self):
        self.page.locator("[data-test-script-state=notRunning] .board:not([data-busy]) figure").first.wait_for()
        expect(self.page.get_by_test_id("stException")).to_have_count(0)

    def pins(self, kind):
        return np.array(
            self.page.locator(f".pin.{kind}").evaluate_all("all => all.map(p => [+p.dataset.x, +p.dataset.y])")
        )

    def point_at(self, panel, pixel, size=(800, 600), steps=1):
        stage = self.page.locator(".stage").nth(panel)
        stage.scroll_into_view_if_needed()
        box = stage.bounding_box()
        x, y = np.divide(pixel, size) * (box["width"], box["height"]) + (box["x"], box["y"])
        self.page.mouse.move(x, y, steps=steps)

    def click(self, panel, pixel, size=(800, 600)):
        self.point_at(panel, pixel, size)
        self.page.mouse.down()
        self.release()

    def hold(self, start, end):
        self.point_at(0, start)
        self.page.mouse.down()
        self.point_at(0, end, steps=3)

    def release(self):
        self.page.mouse.up()
        self.idle()

    def upload(self, key, name, data):
        upload(self.page, key, name, data)

    def download(self, label):
        self.page.locator("[data-field=true]").wait_for()  # the last thing that a board waits for
        with self.page.expect_download() as saving:
            self.page.locator("[class*=st-key-download-]").get_by_role("button", name=label).first.click()
        return Path(saving.value.path()).read_bytes()

    def choose(self, label, option):
        choose(self.page, label, option)

    def shows(self, panel, words):
        expect(self.page.locator("figcaption").nth(panel)).to_contain_text(words)
        self.idle()

    def mode(self, name):
        self.page.get_by_role("radio", name=name, exact=True).click()

    def saved(self, name):
        with self.page.expect_download() as saving:
            self.page.locator(f".st-key-save-{name} button").first.click()
        return Path(saving.value.path()).read_bytes()

    def name(self, number, text):
        self.page.locator(".marker").nth(number).press("Enter")
        self.page.keyboard.type(text + "\n")
        self.idle()

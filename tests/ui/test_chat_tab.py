"""The Models page's chat tab, against a stand-in on loopback."""

import shutil
import threading

from playwright.sync_api import expect
from support.app import menu, settled
from support.chat import chatting, in_pixels


def fill(page, **fields):
    for label, text in fields.items():
        page.get_by_role("textbox", name=label, exact=True).fill(text)
        page.keyboard.press("Tab")
        settled(page)


def test_a_run_is_stopped_resumed_and_joins_the_comparison(arrive, lab, lab_folder, home):
    shutil.rmtree(home / "chat", ignore_errors=True)
    go_on, model = threading.Event(), "**mock** <b>"

    def answer(request):
        if len(mock.requests) == 12:
            go_on.wait(120)
        return in_pixels(request) if len(request.pictures) == 1 else "![x](/x.png) <b>250, 320</b>"

    page = arrive("models", study=lab_folder, view="Ask a chat model", compare="same-pixel")
    with chatting(answer) as mock:
        page.get_by_role("spinbutton", name="Samples of each marker").fill("1")
        fill(page, Endpoint=mock.url, Model=model)
        assert mock.url.rpartition(":")[2] not in page.url and not mock.requests
        page.get_by_role("button", name=f"Send {8 + len(lab.markers)} requests").click()
        page.get_by_role("button", name="Stop", exact=True).last.click()
        go_on.set()
        expect(page.get_by_text("The run was stopped")).to_be_visible()
        page.get_by_role("button", name="Send").click()
        menu(page, "Triads")
        menu(page, "Models")
        expect(page.get_by_text(f"replies by {model}, {len(lab.markers)} gave a place")).to_be_visible()
        assert len(mock.requests) == 8 + len(lab.markers)
    settled(page).get_by_role("button", name="Add it to the comparison").click()
    expect(settled(page).get_by_text(f"predictions.csv: {model} (uploaded)").first).to_be_visible()

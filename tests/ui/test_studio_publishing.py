"""Publishing in the Studio's Collect step, and the results in Bring data."""

import zipfile

from playwright.sync_api import expect
from support.app import downloaded, settled
from support.services import Jatos, running

from visipam import open_study
from visipam.study import task


def test_a_study_is_published_taken_and_its_results_are_brought_back(arrive, folder, participant, tmp_path):
    def button(name):
        return page.get_by_role("button", name=name)

    def pick(role, name):
        page.get_by_role(role, name=name).click()
        settled(page)

    page = arrive("studio", step="Collect", study=folder)
    pick("radio", "DataPipe")
    button("Make the files").click()
    page.get_by_text("First give the experiment's ID").wait_for()
    page.get_by_label("Experiment ID").fill("abc123")
    button("Make the files").click()
    assert b'"experiment":"abc123"' in zipfile.ZipFile(
        downloaded(settled(page), button("Download small-datapipe.zip"))
    ).read("index.html")
    pick("radio", "JATOS")
    button("Make the files").click()
    with running((jatos := Jatos(downloaded(settled(page), button("Download small.jzip")))).app) as url:
        (person := participant()).begin(f"{url}/publix/link?PROLIFIC_PID=gone")
        person.drag(0, 120, 210)
        person.press("No analogy for marker 2")
        with person.page.expect_response("**/resultData"):
            person.press("Next")
    task.write(task.Task(consent="New words"), open_study(folder), folder)
    pick("tab", "Bring data")
    (results := tmp_path / "jatos_results.zip").write_bytes(jatos.as_archive())
    page.locator("input[type=file]").set_input_files(results)
    page.get_by_text("2 new responses by 1 participant").wait_for()
    settled(page)
    button("Add them to the study").click()
    page.get_by_text("Added 2 new responses").wait_for()
    assert open_study(folder).responses["participant"].tolist() == ["gone", "gone"]

    (export := tmp_path / "prolific.csv").write_text("Submission id,Participant id,Status\n1,gone,RETURNED\n")
    settled(page)
    page.locator("input[type=file]").set_input_files([results, export])
    page.get_by_text("Nothing new to add").wait_for()
    settled(page)
    button("Add them to the study").click()
    page.get_by_text("Added 0 new responses").wait_for()
    assert open_study(folder).responses.empty
    pick("tab", "Collect")
    expect(page.get_by_role("button", name="Make the files")).to_be_visible()  # the task has changed since

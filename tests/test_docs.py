"""The manual: its Python examples run, its commands exist, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest
import results
import typer

from visipam.cli import build

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_a_pages_examples_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), names)
    assigned = {name for block in blocks(page, "python") for name in re.findall(r"^(\w+) = ", block, re.MULTILINE)}
    assert all(names[name] is not None for name in assigned)


def test_every_command_shown_has_the_options_shown():
    shown = [line for page in PAGES for block in blocks(page, "sh") for line in block.replace("\\\n", "").splitlines()]
    commands = [shlex.split(line, comments=True)[1:] for line in shown if line.startswith("visipam ")]
    assert len(commands) > 20
    root = typer.main.get_command(build())
    for words in commands:
        command, rest = root, list(words)
        while hasattr(command, "commands"):
            command = command.commands[rest.pop(0)]
        known = {name for option in command.params for name in option.opts + option.secondary_opts}
        assert {word.split("=")[0] for word in rest if word.startswith("--")} <= known, words


def test_every_link_leads_to_a_file_and_a_heading():
    for page in PAGES:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists(), f"{page.name}: {name}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                slugs = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
                assert anchor in slugs, f"{page.name}: {name}#{anchor}"


def test_each_headline_figure_in_the_readme_stands_in_a_table_of_results():
    headlines = (ROOT / "README.md").read_text().partition("## How well it does")[2].partition("## Limits")[0]
    number = r"(?<![\w.])\d*\.\d+"
    measured = "".join(found[0] for found in results.BLOCK.finditer(results.PAGE.read_text()))
    measured += " " + " ".join(re.findall(r"(?<=\b0)\.\d+", measured))  # a correlation may drop its 0
    assert len(quoted := set(re.findall(number, headlines))) > 15
    assert quoted <= set(re.findall(number, measured))


def test_each_row_of_the_readmes_tables_stands_in_one_row_of_the_results():
    def rows(text):
        lines = (re.sub(r"\[[^]]*\]|(?<=\s)0(?=\.)", "", line) for line in text.splitlines() if line.startswith("|"))
        return [found for line in lines if (found := re.findall(r"(?<![\w.])\d*\.\d+", line))]

    measured, quoted = rows(results.PAGE.read_text()), rows((ROOT / "README.md").read_text())
    assert len(quoted) > 8
    for row in quoted:
        assert any(all(number in rest for number in row) for rest in map(iter, measured)), row


def test_the_script_rewrites_one_table_of_results_from_its_commands_and_leaves_the_rest(tmp_path, monkeypatch):
    text = results.PAGE.read_text()
    for found in results.BLOCK.finditer(text):
        assert found[0] != found[1], f"{found[2]} has no table"
        assert (found[2] in results.FORMS) == found[3].startswith("visipam")
    (page := tmp_path / "docs" / "results.md").parent.mkdir()
    block = "<!-- people -->\n```sh\nvisipam evaluate demo --model same-pixel\n```\n"
    page.write_text(f"Before.\n{block}| stale |\n<!-- end -->\nAfter.")
    monkeypatch.setattr(results, "PAGE", page)
    results.write("people")
    written = page.read_text()
    assert written.startswith(f"Before.\n{block}") and written.endswith("|\n<!-- end -->\nAfter.")
    assert "stale" not in written and re.search(r"^\| same-pixel \| \d+\.\d \[", written, re.MULTILINE)

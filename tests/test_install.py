"""install.py, with stand-ins for pip, and the dependencies that it installs."""

import ast
import importlib.metadata
import importlib.util
import shutil
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
RANGES = {canonicalize_name(one.name): one for one in map(Requirement, PROJECT["dependencies"])}


@pytest.fixture
def install(tmp_path, monkeypatch):
    """The script in a folder of its own, on a machine with no GPU. Commands that hold a word of `failing` fail."""
    for name in ("install.py", "requirements.txt", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    spec = importlib.util.spec_from_file_location("install", tmp_path / "install.py")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    module.commands, module.failing = [], {"--no-index"}

    def succeeds(*command, quietly=False):
        if "-c" in command[:2]:
            return module.PYTHON.is_file() and module.PYTHON.read_text() == "works"
        module.commands.append(command)
        if "venv" in command:
            module.PYTHON.parent.mkdir(parents=True)
            module.PYTHON.write_text("works")
        return not module.failing & set(command)

    monkeypatch.setattr(module, "succeeds", succeeds)
    monkeypatch.setattr(module.platform, "system", lambda: "Linux")
    monkeypatch.setattr(module.shutil, "which", lambda name: None)
    monkeypatch.setattr(module, "own_obstacle", lambda: "")
    return module


@pytest.mark.parametrize(
    ("machine", "words"),
    [
        (((3, 9), "Darwin", "arm64", "15.1"), "this is 3.9. Get 3.13 from python.org, then: make run PYTHON="),
        (((3, 15), "Windows", "amd64", ""), "then: py -3.13 install.py"),
        (((3, 12), "Darwin", "x86_64", "15.1"), "Intel"),
        (((3, 12), "Darwin", "arm64", "12.7.6"), "macOS 13"),
        (((3, 12), "Windows", "arm64", ""), "x64"),
        (((3, 12), "Linux", "x86_64", "2.17"), "glibc 2.28"),
    ],
)
def test_a_machine_that_cannot_work_is_told_what_to_do(install, machine, words):
    assert words in install.obstacle(*machine)


def test_the_machines_that_we_claim_pass(install):
    assert PROJECT["requires-python"] == f">=3.{install.OLDEST[1]},<3.{install.NEWEST[1] + 1}"
    for machine in (("Darwin", "arm64", "13.0"), ("Windows", "amd64", ""), ("Linux", "aarch64", "2.36")):
        assert install.obstacle(install.OLDEST, *machine) == install.obstacle(install.NEWEST, *machine) == ""


def test_a_broken_environment_is_replaced_and_a_working_one_kept(install, monkeypatch):
    install.PYTHON.parent.mkdir(parents=True)
    install.PYTHON.write_text("too old")
    assert install.main(dev=False) == ""
    assert install.PYTHON.read_text() == "works"
    install.commands.clear()
    monkeypatch.setattr(install, "own_obstacle", lambda: "The Python that runs the script is too old.")
    assert (install.main(dev=False), install.commands) == ("", [])
    install.failing.add(".[dev]")
    assert "failed" in install.main(dev=True)
    assert install.PYTHON.is_file()


@pytest.mark.parametrize("step", ["venv", "-r"])
def test_a_first_installation_that_fails_leaves_nothing(install, step):
    install.failing.add(step)
    assert install.main(dev=False)
    assert not install.VENV.exists()


@pytest.mark.parametrize(("gpu", "at_hand", "asks"), [(False, False, True), (False, True, False), (True, False, False)])
def test_the_cpu_build_of_torch_is_fetched_only_where_it_is_needed(install, monkeypatch, gpu, at_hand, asks):
    monkeypatch.setattr(install.shutil, "which", lambda name: gpu)
    install.failing = set() if at_hand else {"--no-index"}
    install.main(dev=False)
    assert (install.CPU_INDEX in install.commands[-2]) == asks


def test_the_base_install_is_what_the_package_imports():
    imported = set()
    for file in [*(ROOT / "visipam").rglob("*.py"), *(ROOT / "pages").glob("*.py"), ROOT / "app.py"]:
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else [node.module]
                imported |= {name.partition(".")[0] for name in names}
    imported -= {"visipam", "pyFM", *sys.stdlib_module_names}  # pyFM is a benchmark's optional peer
    imported -= {"OpenGL", "pydantic_core", "markupsafe"}  # pyrender, pydantic and Jinja choose their own versions
    owners = importlib.metadata.packages_distributions()
    needed = {canonicalize_name(owners[name][0]) for name in imported}
    assert needed == set(RANGES)


def test_every_dependency_is_pinned_within_its_range():
    lines = [line.partition("#")[0] for line in (ROOT / "requirements.txt").read_text().splitlines()]
    pins = [Requirement(line) for line in lines if line]
    assert {canonicalize_name(pin.name) for pin in pins} == set(RANGES)
    for pin in pins:
        assert str(pin.specifier).removeprefix("==") in RANGES[canonicalize_name(pin.name)].specifier

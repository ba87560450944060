import ast
import json
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from nodalstaging.core.worker.packages import REQUIREMENTS
from support.slicer_app import CHECKOUT, call_in_slicer, why_slicer_cannot_run

PANEL_FOLDERS = ("ENEScreen", "HALHomer", "src/nodalstaging/ui")
TEXT_TAKERS = {"button", "plain_label", "setText", "setTitle", "setToolTip", "setWindowTitle", "setPlaceholderText"}
TEXT_TAKERS |= {"QLabel", "QPushButton", "QCheckBox", "QRadioButton", "QGroupBox", "addRow", "addTab", "plain_tip"}
TEXT_TAKERS |= {"show_note", "show_warning", "show_error", "InputError", "choose_file", "choose_folder", "confirm"}


def files_on_disk(part):
    files = (path.relative_to(CHECKOUT / part) for path in (CHECKOUT / part).rglob("*") if path.is_file())
    ignored = re.compile(r"__pycache__|\.egg-info|^CMakeLists|(^|/)\.")
    return {path.as_posix() for path in files if not ignored.search(path.as_posix())}


@pytest.fixture(scope="module")
def unzipped(tmp_path_factory):
    folder = tmp_path_factory.mktemp("zip") / "Mes téléchargements"
    command = [sys.executable, CHECKOUT / "Packaging" / "extension.py", "zip", "--out", folder / "extension.zip"]
    subprocess.run(command, check=True, capture_output=True)
    with zipfile.ZipFile(folder / "extension.zip") as archive:
        archive.extractall(folder)
    return folder / "NodalStaging"


@pytest.mark.parametrize("part", ["src", "ENEScreen", "HALHomer"])
def test_cmake_lists_the_files_on_disk(part):
    listed = re.findall(r"^  (\S+\.\w+)$", (CHECKOUT / part / "CMakeLists.txt").read_text(), re.MULTILINE)
    assert set(listed) == files_on_disk(part), "Run: python Packaging/extension.py lists"


def test_the_zip_has_every_file_and_only_the_two_modules_at_its_top(unzipped):
    assert sorted(path.name for path in unzipped.glob("*.py")) == ["ENEScreen.py", "HALHomer.py"]
    assert all((unzipped / name).is_file() for part in ("src", "ENEScreen", "HALHomer") for name in files_on_disk(part))


@pytest.mark.skipif(bool(why_slicer_cannot_run()), reason=why_slicer_cannot_run() or "")
def test_the_unzipped_folder_works_in_slicer_with_no_checkout_on_the_path(unzipped, monkeypatch):
    monkeypatch.setenv("NODALSTAGING_MODULE_PATH", str(unzipped))
    seen = call_in_slicer("support.screen_tab:first_try")
    assert Path(seen["package"]).is_relative_to(unzipped)
    assert seen["icons"] == {"ENEScreen": True, "HALHomer": True}
    assert seen["results"] == 3


def test_the_index_description_is_named_after_the_cmake_project():
    (name,) = re.findall(r"project\((\w+)\)", (CHECKOUT / "CMakeLists.txt").read_text())
    description = json.loads((CHECKOUT / f"{name}.json").read_text())
    assert {"$schema", "scm_url"} <= description.keys()
    assert description["category"] == "Quantification"


def test_slicer_is_given_the_versions_that_the_package_asks_for():
    dependencies = (CHECKOUT / "pyproject.toml").read_text()
    assert [each for each in REQUIREMENTS.values() if not re.search(f'"{re.escape(each)}[";]', dependencies)] == []


def test_the_offline_install_downloads_every_package():
    (command,) = re.findall("--dest wheels (.*)", (CHECKOUT / "docs/install.md").read_text("utf-8"))
    assert command.replace('"', "").split() == [each.partition(">=")[0] for each in REQUIREMENTS.values()]


def test_panel_text_is_marked_for_translation():
    unmarked = []
    for path in (path for folder in PANEL_FOLDERS for path in (CHECKOUT / folder).rglob("*.py")):
        for call in (node for node in ast.walk(ast.parse(path.read_text("utf-8"))) if isinstance(node, ast.Call)):
            if getattr(call.func, "attr", getattr(call.func, "id", "")) in TEXT_TAKERS and call.args:
                first = call.args[0]
                parts = first.values if isinstance(first, ast.JoinedStr) else [first]
                if any(isinstance(part, ast.Constant) and re.search("[a-z]{3}", str(part.value)) for part in parts):
                    unmarked.append(f"{path.name}:{call.lineno}")
    assert unmarked == []


def test_the_index_finds_the_pictures_at_literal_addresses_in_a_repository_named_for_slicer():
    repository = json.loads((CHECKOUT / "NodalStaging.json").read_text())["scm_url"].removesuffix(".git")
    addresses = re.findall(
        r'set\(EXTENSION_(?:ICONURL|SCREENSHOTURLS) "(.+)"\)', (CHECKOUT / "CMakeLists.txt").read_text()
    )
    assert repository.rpartition("/")[2].startswith("Slicer")
    assert [(CHECKOUT / each.removeprefix(f"{repository}/raw/main/")).is_file() for each in addresses] == [True, True]

"""The manual is true: its commands run, its links lead somewhere, and its messages are the product's."""

import ast
import re
import shlex
import shutil
from pathlib import Path

import pytest

from nodalstaging.cli import COMMANDS

CHECKOUT = Path(__file__).resolve().parents[2]
PAGES = {path.name: path for path in (CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md")))}


def text_of(page):
    return PAGES[page].read_text(encoding="utf-8")


def examples(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", text_of(page), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)])
def test_the_examples_run(page, cli, demo, tmp_path, monkeypatch):
    if page == "training.md":
        pytest.importorskip("torch", reason="training needs the 'train' extra")
    shutil.copytree(demo, tmp_path / "demo")
    monkeypatch.chdir(tmp_path)
    for language, block in examples(page):
        if language == "python":
            exec(block, {})
            continue
        for program, *words in map(shlex.split, block.splitlines()):
            outcome = cli(*words)
            assert (program, outcome.code) == ("nodalstaging", 0), (words, outcome.err)


def test_every_command_is_in_the_manual():
    manual = " ".join(map(text_of, PAGES))
    assert [command for command in COMMANDS if not re.search(rf"(`|nodalstaging ){command}\b", manual)] == []


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", text_of(page))
    assert [target for target in targets if not (PAGES[page].parent / target).exists()] == []


def test_troubleshooting_quotes_real_messages():
    sources = (path for folder in ("src", "ENEScreen", "HALHomer") for path in (CHECKOUT / folder).rglob("*.py"))
    nodes = (node for path in sources for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
    said = "\n".join(node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str))
    quoted = re.findall(r"^\| (?!Message)(.+?) \|", text_of("troubleshooting.md"), re.MULTILINE)
    phrases = [phrase.strip(" ,") for message in quoted for phrase in re.split("[…;]", message)]
    assert len(phrases) > 50
    assert [phrase for phrase in phrases if phrase not in said] == []

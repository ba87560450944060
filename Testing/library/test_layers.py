"""Imports run one way, as docs/architecture.md draws them."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import nodalstaging

PACKAGE = Path(nodalstaging.__file__).parent
# A package may import those on lower levels, and nothing else but itself.
LEVELS = (
    {"errors", "progress", "__version__"},
    {"files"},
    {"imaging", "stats"},
    {"ene", "staging"},
    {"study"},
    {"samples"},
    {"report"},
    {"worker", "api"},
    {"scene", "cli"},
    {"ui", "__main__"},
)
LEVEL = {name: level for level, names in enumerate(LEVELS) for name in names}
ONLY_IN = {"qt": {"ui"}, "ctk": {"ui"}, "slicer": {"ui", "scene"}, "vtk": {"ui", "scene"}, "torch": {"ene"}}


def imported_names(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_imports_run_one_way():
    wrong = []
    for path in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}:
        own = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for top, *rest in imported_names(path):
            ours = top == "nodalstaging" and rest
            if (ours and rest[0] != own and LEVEL[rest[0]] >= LEVEL[own]) or own not in ONLY_IN.get(top, {own}):
                wrong.append(f"{path.relative_to(PACKAGE)} imports {'.'.join([top, *rest])}")
    assert wrong == []


def test_no_init_imports_anything():
    assert [path for path in PACKAGE.rglob("__init__.py") if list(imported_names(path))] == []


@pytest.mark.parametrize("module", ["ene.card", "ene.result", "ene.preparation", "staging.prediction", "study.reading"])
def test_what_runs_inside_slicer_needs_only_what_it_bundles(module):
    lacking = {"onnx", "onnxruntime", "h5py", "pandas", "matplotlib", "sklearn", "statsmodels", "torch"}
    script = f"import sys, nodalstaging.{module}; print(*sys.modules)"
    assert not lacking & set(subprocess.check_output([sys.executable, "-c", script], text=True).split())

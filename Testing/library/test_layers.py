"""Imports and names keep to the rules in docs/architecture.md."""

import ast
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import nodalstaging
from support.slicer_app import CHECKOUT

PACKAGE = Path(nodalstaging.__file__).parent
# What the files whose paths match may never import.
FORBIDDEN = {
    "core/": r"nodalstaging\.(?!core|__version__)",
    "lung/": r"nodalstaging\.(ene|study|samples)",
    "ene/": r"nodalstaging\.(lung|study)",
    "ene/(?!commands/)": r"nodalstaging\.samples",
    "study/": r"nodalstaging\.(lung|samples)",
    r"study/(?!dualnet\.py)": r"nodalstaging\.ene",
    r"(?!__main__)": r"nodalstaging\.(api|cli)\b",
    "(?!core/ui/)": r"(qt|ctk|nodalstaging\.core\.ui)\b",
    r"(?!core/(ui|mrml)/|\w+/scene/)": r"(slicer|vtk|nodalstaging\.(core\.mrml|\w+\.scene))\b",
    "(?!ene/training/)": r"torch\b",
    # A report may name a statistic's type, and may call none of their functions.
    r"\w+/reports/": r"nodalstaging\.core\.stats\.\w+\.(?!has_both|size_for)[a-z]",
    ".*reports/": r"sklearn|statsmodels|scipy\.(stats|optimize)",
}


def tree_of(path):
    return ast.parse(path.read_text(encoding="utf-8"))


def imported_names(path):
    for node in ast.walk(tree_of(path)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_imports_keep_to_the_rules():
    wrong = [
        f"{file} imports {name}"
        for file in (path.relative_to(PACKAGE).as_posix() for path in PACKAGE.rglob("*.py"))
        for name in imported_names(PACKAGE / file)
        if any(re.match(files, file) and re.match(names, name) for files, names in FORBIDDEN.items())
    ]
    assert wrong == []


def test_no_init_imports_anything():
    assert [path for path in PACKAGE.rglob("__init__.py") if list(imported_names(path))] == []


@pytest.mark.parametrize(
    "module",
    ["ene.jobs", "lung.jobs", "samples.jobs", "study.jobs", "lung.prediction", "study.reading", "study.freezing"],
)
def test_what_runs_inside_slicer_needs_only_what_it_bundles(module):
    lacking = {"onnx", "onnxruntime", "h5py", "pandas", "matplotlib", "sklearn", "statsmodels", "torch"}
    script = f"import sys, nodalstaging.{module}; print(*sys.modules)"
    assert not lacking & set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_no_two_classes_share_a_name():
    sources = (path for folder in ("src", "ENEScreen", "HALHomer") for path in (CHECKOUT / folder).rglob("*.py"))
    names = Counter(node.name for path in sources for node in tree_of(path).body if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []

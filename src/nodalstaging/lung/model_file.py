"""Staging models as JSON files: the published ones, and those that users add."""

import json
import math
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from nodalstaging.core.errors import InputError
from nodalstaging.core.files.writing import write_text
from nodalstaging.lung.model import ENDPOINTS, TERMS, Formula, StagingModel, checked_model

FORMAT_VERSION = 1
PUBLISHED_FOLDER = Path(__file__).with_name("published")
_LARGEST_FILE_BYTES = 100_000
_RESULT_KEYS = ("patient", "models", "notes", "scope", "post_test", "ebus_sensitivity", "by_histology", "outside_pop")


@cache
def published_models() -> tuple[StagingModel, ...]:
    """Load HOMER, which leads, then r-HOMER and r-HAL."""
    return tuple(read_model(PUBLISHED_FOLDER / f"{name}.json") for name in ("homer", "r-homer", "r-hal"))


def with_added_models(paths: Iterable[Path] = ()) -> tuple[StagingModel, ...]:
    """Load the published models and then the user's, which never take the place of one."""
    models = published_models()
    for path in paths:
        models += (distinctly_named(read_model(path), models),)
    return models


def distinctly_named(model: StagingModel, others: Iterable[StagingModel]) -> StagingModel:
    """Refuse a model whose name is taken."""
    taken = {other.key + end for other in others for end in ("", "_lowest", "_highest")}
    if not model.key or model.key.startswith(_RESULT_KEYS) or model.key in taken:
        raise InputError(f"The model name '{model.name}' is already in use, or has no letters. Give it another name.")
    return model


def read_model(path: Path) -> StagingModel:
    """Read and check a model's JSON file."""
    try:
        if path.stat().st_size > _LARGEST_FILE_BYTES:
            raise InputError(f"{path.name} is too large to be a staging model. Choose the model's .json file.")
        content = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path} could not be read ({error.strerror or error}). Check the path.") from error
    except ValueError as error:
        raise InputError(f"{path.name} is not a valid JSON file ({error}). Correct it in a text editor.") from error
    if problems := _problems(content):
        raise InputError(*(f"{path.name} {problem}" for problem in problems))
    formulas = {
        endpoint: Formula(sum(_constants(formula["intercept"])), tuple(formula[term] for term in TERMS))
        for endpoint, formula in content["formulas"].items()
    }
    exploratory = content.get("externally_validated") is not True
    return checked_model(
        StagingModel(content["name"], content["source"], exploratory, formulas, str(content.get("fitted_on", "")))
    )


def write_model(model: StagingModel, path: Path, inputs: Iterable[Path] = ()) -> None:
    """Write a model's JSON file."""
    content = {
        "format_version": FORMAT_VERSION,
        "name": model.name,
        "source": model.source,
        "externally_validated": not model.exploratory,
        "fitted_on": model.fitted_on,
        "formulas": {
            endpoint: {"intercept": formula.intercept, **dict(zip(TERMS, formula.slopes, strict=True))}
            for endpoint, formula in model.formulas.items()
        },
    }
    write_text(path, json.dumps(content, indent=2, ensure_ascii=False) + "\n", inputs)


def _problems(content: Any) -> list[str]:
    if not isinstance(content, dict) or not isinstance(content.get("format_version"), int):
        return ["is not a staging model: it has no 'format_version'. Start from a copy of a published model."]
    if content["format_version"] > FORMAT_VERSION:
        return ["was written by a newer NodalStaging. Update NodalStaging to use it."]
    problems = [
        f"has no '{field}'. Add it as text."
        for field in ("name", "source")
        if not (isinstance(content.get(field), str) and content[field].strip())
    ]
    formulas = content.get("formulas")
    if not isinstance(formulas, dict) or "n23" not in formulas or not set(formulas) <= set(ENDPOINTS):
        return [*problems, "has the wrong 'formulas'. Give 'n23' and, for a model of three classes, 'n123'."]
    for endpoint, formula in formulas.items():
        given = formula if isinstance(formula, dict) else {}
        numbers = {"intercept": _constants(given.get("intercept")), **{term: [given.get(term)] for term in TERMS}}
        if lacking := [term for term, values in numbers.items() if not all(map(_is_number, values))]:
            problems.append(f"has no number for {', '.join(lacking)} in '{endpoint}'. Write 0 for a term left out.")
        if unknown := [term for term in given if term not in numbers]:
            problems.append(f"has unknown terms in '{endpoint}': {', '.join(unknown)}. Use: {', '.join(numbers)}.")
    return problems


def _constants(intercept: Any) -> list:
    """The r-models print two constants. Their files keep both, so that they can be checked against the paper."""
    return intercept if isinstance(intercept, list) and intercept else [intercept]


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)

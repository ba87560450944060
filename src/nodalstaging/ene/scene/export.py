"""A scan's results as a summary, report text and a table. A contoured node without a result is never left unsaid."""

from collections.abc import Sequence
from pathlib import Path

from nodalstaging.core.errors import InputError
from nodalstaging.core.files.table_output import write_csv
from nodalstaging.core.predictions.result import RESULT_COLUMNS, NodeResult
from nodalstaging.ene import result_text
from nodalstaging.ene.scene.scan_nodes import NodeRow, NodeState

_WHY_NO_RESULT = {NodeState.UNSCREENED: "Not screened.", NodeState.STALE: "Changed since it was screened."}


def summary(rows: Sequence[NodeRow]) -> str:
    """Sum up the current results, and name the nodes without one."""
    results = [row.result for row in rows if row.result]
    return " ".join(filter(None, [result_text.scan_summary(results), _left_out(rows)])) if results else ""


def report_text(rows: Sequence[NodeRow]) -> str:
    """Word the current results for pasting into a report."""
    stabilities = [f"{row.node.name}: {row.stability.summary}" for row in rows if row.stability]
    *body, last = result_text.report_text(_results(rows)).split("\n")
    return "\n".join(filter(None, [*body, *stabilities, _left_out(rows), last]))


def write_table(rows: Sequence[NodeRow], path: Path) -> None:
    """Write a row for each contoured node."""
    _results(rows)
    lines = [
        row.result.to_row() | {"stability": row.stability and row.stability.summary}
        if row.result
        else {
            "name": row.node.name,
            "side": row.side,
            "level": row.level,
            "error": str(row.refusal or _WHY_NO_RESULT[row.state]),
        }
        for row in rows
        if row.state is not NodeState.EMPTY
    ]
    write_csv(path, [*RESULT_COLUMNS, "stability", "error"], lines)


def _results(rows: Sequence[NodeRow]) -> list[NodeResult]:
    if results := [row.result for row in rows if row.result]:
        return results
    raise InputError("No node has a current result. Screen the nodes first.")


def _left_out(rows: Sequence[NodeRow]) -> str:
    names = [row.node.name for row in rows if row.state not in (NodeState.CURRENT, NodeState.EMPTY)]
    return f"Not counted, for lack of a current result: {', '.join(names)}." if names else ""

"""The two tables of a cohort: a row for each node, and a row for each patient."""

from nodalstaging.core.files.records import load_record
from nodalstaging.core.predictions.result import RESULT_COLUMNS, NodeResult
from nodalstaging.ene.cohort.checkpoint import Rows
from nodalstaging.ene.result_text import largest_node

NODE_COLUMNS = ("id", "patient", *RESULT_COLUMNS, "error", "notes")
_OF_THE_MODEL = ("calibrated", "threshold", "model", "model_sha256", "demo_model")
PATIENT_COLUMNS = (
    *("patient", "nodes", "nodes_positive", "highest_p_ene"),
    *("largest_node_id", "largest_node", "largest_short_axis_mm", "largest_p_ene", "largest_ene_call"),
    *_OF_THE_MODEL,
    *("warnings", "error", "notes"),
)


def node_row(stored: dict) -> dict:
    """Turn a stored result into its row of the table."""
    return stored if stored.get("error") else stored | load_record(NodeResult, stored).to_row()


def patient_row(patient: str, stored: Rows) -> dict:
    """Sum up one patient's stored results."""
    scored = [row for row in stored if not row.get("error")]
    summary: dict = {"patient": patient, "nodes": len(scored)}
    summary["notes"] = " ".join(dict.fromkeys(row["notes"] for row in stored if row.get("notes")))
    if len(scored) < len(stored):
        summary["error"] = f"Incomplete: {len(stored) - len(scored)} of this patient's {len(stored)} rows failed."
    if not scored:
        return summary
    results = [load_record(NodeResult, row) for row in scored]
    largest = largest_node(results)
    return summary | {
        "nodes_positive": sum(result.ene_call for result in results),
        "highest_p_ene": max(result.p_ene for result in results),
        "largest_node_id": scored[results.index(largest)]["id"],
        "largest_node": largest.name,
        "largest_short_axis_mm": largest.short_axis_mm,
        "largest_p_ene": largest.p_ene,
        "largest_ene_call": largest.ene_call,
        **{column: getattr(largest, column) for column in _OF_THE_MODEL},
        "warnings": " ".join(dict.fromkeys(warning for result in results for warning in result.warnings)),
    }

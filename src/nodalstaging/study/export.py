"""A study's answers as tables: one tidy, and the layouts that iMRMC and MRMCaov read."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, fields
from pathlib import Path

from nodalstaging.core.errors import InputError
from nodalstaging.core.files.names import file_stems
from nodalstaging.core.files.table_output import write_csv
from nodalstaging.core.files.writing import whole_folder
from nodalstaging.core.imaging.codec import volume_from_text
from nodalstaging.core.imaging.nodes import write_nodes
from nodalstaging.core.imaging.volume import Node
from nodalstaging.core.predictions.result import DEMO_NOTICE
from nodalstaging.core.progress import Progress, no_progress
from nodalstaging.study.outcome import load_results
from nodalstaging.study.protocol import Condition, Design, Extra
from nodalstaging.study.questions import SIGNS, SURVEY
from nodalstaging.study.record import Study
from nodalstaging.study.results import Amendment, Deviation, Exclusion, NodeRead, StudyResults
from nodalstaging.study.review import proposals

Cells = Mapping[str, object]
_TIDY_COLUMNS = (
    *("reader", "patient", "case", "node", "condition", "status", "score", "positive", "scan_impression"),
    *("assistance_shown", "session", "order", "seconds", "scan_seconds", "locked_at", "grade"),
    *(f"sign_{sign}" for sign in SIGNS),
    *("comment", "scan_comment", "amended_score", "amendment_reason"),
    *("certain", "pathology", "extent_mm", "level", "patient_ene", "short_axis_mm", "long_axis_mm", "volume_ml"),
    *("maker", "slice_thickness_mm", "p_ene", "p_ene_raw", "p_metastasis", "ene_call"),
    *("model", "model_calibrated", "model_notice", "model_sha256", "read_with_model_sha256"),
)


def export_study(folder: Path, out: Path) -> list[str]:
    """Write the tables into the new folder `out`, and return what whoever analyses them should know."""
    results = load_results(folder)
    target, cases = results.protocol.endpoint.target, {case.id: case for case in results.cases}
    nodes = {node.id: node for node in results.nodes}
    ratings = [
        {"reader": read.reader, "treatment": read.condition, "case": read.node, "rating": read.score}
        | {"truth": int(nodes[read.node].is_positive(target)), "patient": cases[nodes[read.node].case].patient}
        for read in results.reads
        if read.node in nodes and read.score is not None
    ]
    truths = {rating["case"]: rating["truth"] for rating in ratings}
    imrmc: list[tuple[object, ...]] = [("truth", case, "truth", truth) for case, truth in truths.items()]
    imrmc += [(rating["reader"], rating["case"], rating["treatment"], rating["rating"]) for rating in ratings]
    imrmc_columns = ("readerID", "caseID", "modalityID", "score")
    surveys = [{"reader": reader.name, **reader.survey} for reader in results.readers]
    tables: dict[str, tuple[Sequence[str], Sequence[Cells]]] = {
        "answers": (_TIDY_COLUMNS, list(_tidy_rows(results))),
        "mrmcaov": (("reader", "treatment", "case", "truth", "rating", "patient"), ratings),
        "imrmc": (imrmc_columns, [dict(zip(imrmc_columns, row, strict=True)) for row in imrmc]),
        "survey": (("reader", *SURVEY), surveys),
        "amendments": ([field.name for field in fields(Amendment)], list(map(asdict, results.amendments))),
        "deviations": ([field.name for field in fields(Deviation)], list(map(asdict, results.deviations))),
        "exclusions": ([field.name for field in fields(Exclusion)], list(map(asdict, results.exclusions))),
    }
    with whole_folder(out) as draft:
        for name, (columns, rows) in tables.items():
            write_csv(draft / f"{name}.csv", columns, rows)
    return _notes(results, len(ratings))


def export_contours(folder: Path, out: Path, progress: Progress = no_progress) -> None:
    """Every version of every case's contours, and every reader's correction, as Slicer segmentations."""
    study = Study(folder)
    stems = dict(zip(study.cases, file_stems(case.id for case in study.cases.values()), strict=True))
    files = {
        f"{stems[code]}_v{number}": [Node(contour.name, volume_from_text(contour.mask)) for contour in version.contours]
        for code, case in study.cases.items()
        for number, version in enumerate(case.versions, start=1)
        if version.contours
    }
    files |= {f"{stems[each.case.code]}_proposal_{each.id}": [each.node] for each in proposals(study) if each.mask}
    if not files:
        raise InputError("The study has no contours yet. Annotate the cases first.")
    with whole_folder(out) as draft:
        for done, (stem, nodes) in enumerate(files.items(), start=1):
            write_nodes(nodes, draft / f"{stem}.seg.nrrd")
            progress(done, len(files), "Writing contours")


def _conditions(results: StudyResults) -> list[Condition]:
    return [Condition.UNAIDED] if results.protocol.design is Design.UNAIDED else list(Condition)


def _tidy_rows(results: StudyResults) -> Iterator[Cells]:
    """One row for each reader, node and condition, read or not."""
    reads = {(read.reader, read.node, read.condition): read for read in results.reads}
    impressions = {(each.reader, each.case, each.condition): each for each in results.impressions}
    amendments = {(a.reader, a.node, a.condition): a for a in sorted(results.amendments, key=lambda a: a.at)}
    cases, model = {case.id: case for case in results.cases}, results.model
    about_model = {"model": model.name, "model_calibrated": model.calibrated, "model_sha256": model.sha256}
    about_model["model_notice"] = DEMO_NOTICE if model.synthetic else ""
    for certain, nodes in ((True, results.nodes), (False, results.uncertain_nodes)):
        for node in nodes:
            about = {**vars(node.prediction), **vars(cases[node.case]), **vars(node), **about_model, "certain": certain}
            if node.extent_bound:
                about["extent_mm"] = node.truth.extent_text
            for reader in results.readers:
                for condition in _conditions(results):
                    row = {**about, "reader": reader.name, "node": node.name, "condition": condition}
                    row |= _answer_cells(reads.get((reader.name, node.id, condition)), results)
                    if whole := impressions.get((reader.name, node.case, condition)):
                        row |= {"scan_impression": whole.score, "scan_seconds": whole.scan_seconds}
                        row["scan_comment"] = whole.comment
                    if amendment := amendments.get((reader.name, node.id, condition)):
                        row |= {"amended_score": amendment.score, "amendment_reason": amendment.reason}
                    yield row


def _answer_cells(read: NodeRead | None, results: StudyResults) -> Cells:
    if read is None:
        return {"status": "unread"}
    cells = {name: value for name, value in vars(read).items() if name not in ("node", "model_sha256")}
    cells |= {"status": "cannot assess", "read_with_model_sha256": read.model_sha256}
    if read.score is not None:
        cells |= {"status": "scored", "positive": read.score >= results.protocol.scale.positive_from}
        if Extra.SIGNS in results.protocol.extras:
            cells |= {f"sign_{sign}": sign in read.signs for sign in SIGNS}
    return cells


def _notes(results: StudyResults, ratings: int) -> list[str]:
    notes = [f"{reader.name} has not finished." for reader in results.readers if not reader.finished]
    if missing := len(results.nodes) * len(results.readers) * len(_conditions(results)) - ratings:
        notes.append(f"{missing} unread or unassessable ratings are absent from mrmcaov.csv and imrmc.csv.")
    if results.uncertain_nodes:
        notes.append(f"{len(results.uncertain_nodes)} nodes with an uncertain correlation are in answers.csv only.")
    return notes

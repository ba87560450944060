"""A study's answers as tables: one tidy, and the layouts that iMRMC and MRMCaov read."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from nodalstaging.core.errors import InputError
from nodalstaging.core.files.names import file_stems
from nodalstaging.core.files.table_output import write_csv
from nodalstaging.core.files.writing import whole_folder
from nodalstaging.core.imaging.codec import volume_from_text
from nodalstaging.core.imaging.nodes import write_nodes
from nodalstaging.core.imaging.scans import write_volume
from nodalstaging.core.imaging.volume import Node
from nodalstaging.core.pages.cells import counted
from nodalstaging.core.predictions.result import DEMO_NOTICE
from nodalstaging.core.progress import Progress, no_progress
from nodalstaging.study.analysis.population import analysed_reads
from nodalstaging.study.closing import record_look
from nodalstaging.study.outcome import load_results
from nodalstaging.study.protocol import Condition, Design
from nodalstaging.study.questions import Question, QuestionKind, Reply, Scope, ready_made, reply_columns
from nodalstaging.study.record import Study
from nodalstaging.study.results import NodeRead, StudyResults
from nodalstaging.study.review import proposals
from nodalstaging.study.voxels import read_scan_file, save_reader_scan

Cells = Mapping[str, object]
_Sheet = tuple[Sequence[str], Sequence[Cells]]  # its columns and its rows
_READ_COLUMNS = (
    *("reader", "patient", "case", "node", "condition", "status", "score", "positive", "scan_impression"),
    *("assistance_shown", "session", "order", "seconds", "scan_seconds", "locked_at"),
)
_NODE_COLUMNS = (
    *("amended_score", "amendment_reason"),
    *("certain", "pathology", "extent_mm", "level", "patient_ene", "short_axis_mm", "long_axis_mm", "volume_ml"),
    *("maker", "slice_thickness_mm", "p_ene", "p_ene_raw", "p_metastasis", "ene_call"),
    *("side", "out_of_scope", "grid_flips"),
    *("model", "model_calibrated", "model_notice", "model_sha256", "read_with_model_sha256"),
    *("shown_p_ene", "shown_ene_call", "shown_threshold", "reader_withdrawn", "blind"),
)
_RATING_COLUMNS = ("reader", "treatment", "case", "truth", "rating", "patient")
_AMENDMENT_COLUMNS = ("reader", "case", "node", "condition", "first_score", "score", "reason", "at")


def export_study(folder: Path, out: Path, progress: Progress = no_progress, *, scans: bool = False) -> list[str]:
    """Write the tables into the new folder `out`, and return what whoever analyses them should know.

    With `scans`, write those too, as readers see them. Before the freeze, only they are written.
    """
    if scans and not Study(folder).is_frozen:
        export_scans(folder, out, progress)
        return ["The study is not frozen, so only its scans were written."]
    results = load_results(folder)
    ratings = _ratings(results)
    with whole_folder(out) as draft:
        for name, (columns, rows) in _tables(results, ratings).items():
            write_csv(draft / f"{name}.csv", columns, rows)
        if scans:
            _write_scans(Study(folder), draft, progress)
        if results.reads or results.unblinded_reads:
            record_look(folder, "export")
    return _notes(results, len(ratings))


def export_scans(folder: Path, out: Path, progress: Progress = no_progress) -> None:
    """Write `scans/ID.nrrd` in the new folder `out`: each scan exactly as readers see it."""
    with whole_folder(out) as draft:
        _write_scans(Study(folder), draft, progress)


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


def _write_scans(study: Study, out: Path, progress: Progress) -> None:
    stems = dict(zip(study.cases, file_stems(case.id for case in study.cases.values()), strict=True))
    if not (cases := study.included):
        raise InputError("The study has no scans yet. Add them first.")
    for done, case in enumerate(cases):
        progress(done, len(cases), "Writing scans")
        seen = read_scan_file(save_reader_scan(study.folder, case.code, case.masks))
        write_volume(seen, out / "scans" / f"{stems[case.code]}.nrrd")


def _ratings(results: StudyResults) -> list[Cells]:
    """Only the reads that the report analyses, so that `analyze` gives the same answer."""
    target, patients = results.protocol.endpoint.target, {case.id: case.patient for case in results.cases}
    nodes = {node.id: node for node in results.nodes}
    return [
        {"reader": read.reader, "treatment": read.condition, "case": read.node, "rating": read.score}
        | {"truth": int(nodes[read.node].is_positive(target)), "patient": patients[nodes[read.node].case]}
        for read in analysed_reads(results)
        if read.node in nodes and read.score is not None
    ]


def _model_ratings(results: StudyResults) -> Iterator[Cells]:
    target, patients = results.protocol.endpoint.target, {case.id: case.patient for case in results.cases}
    for node in results.nodes:
        about = {"case": node.id, "truth": int(node.is_positive(target)), "patient": patients[node.case]}
        yield {"reader": "Frozen model", "treatment": "model", "rating": node.prediction.p_ene, **about}


def _tables(results: StudyResults, ratings: Sequence[Cells]) -> dict[str, _Sheet]:
    truths = {rating["case"]: rating["truth"] for rating in ratings}
    imrmc: list[tuple[object, ...]] = [("truth", case, "truth", truth) for case, truth in truths.items()]
    imrmc += [(rating["reader"], rating["case"], rating["treatment"], rating["rating"]) for rating in ratings]
    unaided = [rating for rating in ratings if rating["treatment"] is Condition.UNAIDED]
    imrmc_columns = ("readerID", "caseID", "modalityID", "score")
    on_nodes, on_scans, survey = (results.protocol.questions_about(s) for s in (Scope.NODE, Scope.SCAN, Scope.SURVEY))
    asked = list(_reply_cells((*on_nodes, *on_scans), {}))
    # Scripts may expect the ready-made questions' columns whether or not they were asked.
    usual = list(_reply_cells(ready_made("grade") + ready_made("signs", "comment"), {}))
    surveyed = dict.fromkeys(_reply_cells((*ready_made("survey", model_shown=False), *survey), {}))
    further = list(_attribute_cells(results, {}))
    amendments = [
        vars(each) | _reply_cells(on_nodes if each.node else on_scans, each.replies) for each in results.amendments
    ]
    return {
        "answers": (
            [*_READ_COLUMNS, *dict.fromkeys(usual + asked), *_NODE_COLUMNS, *further],
            list(_tidy_rows(results)),
        ),
        "mrmcaov": (_RATING_COLUMNS, ratings),
        "standalone": (_RATING_COLUMNS, [*unaided, *_model_ratings(results)]),
        "imrmc": (imrmc_columns, [dict(zip(imrmc_columns, row, strict=True)) for row in imrmc]),
        "survey": (
            ("reader", *surveyed),
            [
                {"reader": each.name, **_reply_cells(survey if each.survey else (), each.survey)}
                for each in results.readers
            ],
        ),
        "amendments": ((*_AMENDMENT_COLUMNS, *asked), amendments),
        "deviations": (("at", "by", "change", "reason"), list(map(vars, results.deviations))),
        "exclusions": (("case", "reason"), list(map(vars, results.exclusions))),
        "looks": (("at", "by", "what"), list(map(vars, results.looks))),
        "key": (("code", "kind", "name"), list(_key_rows(results))),
    }


def _key_rows(results: StudyResults) -> Iterator[Cells]:
    named = {
        "reader": {**{reader.name: reader.code for reader in results.readers}, **results.absent_readers},
        "case": {case.id: case.code for case in results.cases},
        "practice case": results.practice_codes,
        "excluded case": {each.case: each.code for each in results.exclusions},
        "node": {node.id: node.code for node in (*results.nodes, *results.uncertain_nodes)},
    }
    return ({"code": code, "kind": kind, "name": name} for kind, codes in named.items() for name, code in codes.items())


def _reply_cells(questions: Iterable[Question], replies: Mapping[str, Reply]) -> dict[str, object]:
    return {key: cell for each in questions for key, cell in reply_columns(each, replies.get(each.key)).items()}


def _attribute_cells(results: StudyResults, attributes: Mapping[str, str]) -> dict[str, object]:
    return {f"case_{name}": attributes.get(name) for name in results.protocol.analysis.cohort_columns}


def _conditions(results: StudyResults) -> list[Condition]:
    return [Condition.UNAIDED] if results.protocol.design is Design.UNAIDED else list(Condition)


def _tidy_rows(results: StudyResults) -> Iterator[Cells]:
    """One row for each reader, node and condition, read or not."""
    reads = {(read.reader, read.node, read.condition): read for read in (*results.reads, *results.unblinded_reads)}
    unblinded = {(read.reader, read.node) for read in results.unblinded_reads}
    scans_read = *results.impressions, *results.unblinded_impressions
    impressions = {(each.reader, each.case, each.condition): each for each in scans_read}
    amendments = {(a.reader, a.node, a.condition): a for a in sorted(results.amendments, key=lambda a: a.at)}
    cases, model = {case.id: case for case in results.cases}, results.model
    about_model = {"model": model.name, "model_calibrated": model.calibrated, "model_sha256": model.sha256}
    about_model["model_notice"] = DEMO_NOTICE if model.synthetic else ""
    for certain, nodes in ((True, results.nodes), (False, results.uncertain_nodes)):
        for node in nodes:
            about = {**vars(node.prediction), **vars(cases[node.case]), **vars(node), **about_model, "certain": certain}
            about |= _attribute_cells(results, cases[node.case].attributes)
            about |= {name: None for name in ("p_ene_raw", "p_metastasis") if math.isnan(about[name])}
            about["out_of_scope"] = " ".join(node.prediction.out_of_scope)
            if node.extent_bound:
                about["extent_mm"] = node.truth.extent_text
            for reader in results.readers:
                for condition in _conditions(results):
                    row = {**about, "reader": reader.name, "node": node.name, "condition": condition}
                    row |= {"reader_withdrawn": reader.withdrawn, "blind": (reader.name, node.id) not in unblinded}
                    row |= _answer_cells(reads.get((reader.name, node.id, condition)), results)
                    if whole := impressions.get((reader.name, node.case, condition)):
                        row |= {"scan_impression": whole.score, "scan_seconds": whole.scan_seconds}
                        row |= _answered(results.protocol.questions_about(Scope.SCAN), whole.replies, whole.score)
                    if amendment := amendments.get((reader.name, node.id, condition)):
                        row |= {"amended_score": amendment.score, "amendment_reason": amendment.reason}
                    yield row


def _answer_cells(read: NodeRead | None, results: StudyResults) -> Cells:
    if read is None:
        return {"status": "unread"}
    cells = {name: value for name, value in vars(read).items() if name in _READ_COLUMNS and name != "node"}
    cells |= {"status": "cannot assess", "read_with_model_sha256": read.model_sha256}
    cells |= _answered(results.protocol.questions_about(Scope.NODE), read.replies, read.score)
    if shown := read.shown:
        cells |= {"shown_p_ene": shown.p_ene, "shown_ene_call": shown.ene_call, "shown_threshold": shown.threshold}
    if read.score is not None:
        cells |= {"status": "scored", "positive": results.protocol.scale.is_positive(read.score)}
    return cells


def _answered(questions: Sequence[Question], replies: Mapping[str, Reply], score: int | None) -> dict[str, object]:
    """Where a reader could not assess, a box left unticked does not mean "no"."""
    return _reply_cells(
        (each for each in questions if score is not None or each.kind is not QuestionKind.SEVERAL), replies
    )


def _notes(results: StudyResults, ratings: int) -> list[str]:
    notes = [
        f"{reader.name} {'was withdrawn' if reader.withdrawn else 'has not finished'}."
        for reader in results.readers
        if reader.withdrawn or not reader.finished
    ]
    if missing := len(results.nodes) * len(results.readers) * len(_conditions(results)) - ratings:
        notes.append(
            f"mrmcaov.csv and imrmc.csv leave out {counted(missing, 'rating')}: "
            "unread, unassessable, not blind, or not analysed under the protocol."
        )
    if uncertain := len(results.uncertain_nodes):
        notes.append(f"Only answers.csv has the {counted(uncertain, 'node')} with an uncertain correlation.")
    return notes

"""Contours and their truth, entered by the coordinator or an annotator. Each change is a new version."""

import secrets
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache, partial
from operator import eq
from pathlib import Path
from typing import TypeVar

from nodalstaging.core.cases.case_list import CaseRow, read_case_list, rows_by_case
from nodalstaging.core.cases.node_choice import described_node, pick_nodes, read_listed_contours
from nodalstaging.core.cases.pathology import NodeTruth, Pathology, PatientEne
from nodalstaging.core.errors import InputError, Problems
from nodalstaging.core.imaging.cleaning import checked_node
from nodalstaging.core.imaging.codec import volume_from_text
from nodalstaging.core.imaging.grids import voxel_centres_lps
from nodalstaging.core.imaging.measure import measure_node
from nodalstaging.core.imaging.volume import Node, Volume
from nodalstaging.core.notices import notify
from nodalstaging.core.progress import Progress, no_progress
from nodalstaging.study.case import Case, Contour
from nodalstaging.study.journal import Event
from nodalstaging.study.record import Study, details_events, refuse_reader_as_annotator
from nodalstaging.study.voxels import load_scan, mask_text, same_mask

ANNOTATION_COLUMNS = (
    *("mask", "node", "level", "pathology", "extent_mm", "certain"),
    *("patient_ene", "annotator", "hpv", "context"),
)
Value = TypeVar("Value")
ScanLoader = Callable[[], Volume]  # a change to the truth alone never loads the scan


@dataclass(frozen=True)
class NodeDraft:
    node: Node
    truth: NodeTruth
    id: str = ""  # empty for a new node


@dataclass(frozen=True)
class CaseSnapshot:
    """A case as it was when someone began to edit it."""

    drafts: Sequence[NodeDraft]
    patient_ene: PatientEne | None


class EditConflictError(InputError):
    """Someone else changed the same thing meanwhile."""


def snapshot(study: Study, code: str) -> CaseSnapshot:
    """Note how a case stands, so that only later edits are saved."""
    case = study.cases[code]
    return CaseSnapshot(drafts_of(case), study.patients.get(case.patient))


def drafts_of(case: Case) -> list[NodeDraft]:
    """Give a case's nodes in a form that can be edited."""
    return [NodeDraft(Node(c.name, volume_from_text(c.mask)), case.truth_of(c), c.id) for c in case.contours]


def annotate_case(
    study: Study,
    code: str,
    drafts: Sequence[NodeDraft],
    patient_ene: PatientEne | None,
    by: str,
    reason: str = "",
    scan: Volume | None = None,
    opened: CaseSnapshot | None = None,
) -> None:
    """Record what was edited, and keep what others changed meanwhile. `drafts` are all the case's nodes.

    An edit is whatever differs from `opened`, which by default is the case as `study` last saw it.
    """
    refuse_reader_as_annotator(by, study.readers)
    opened = opened or snapshot(study, code)
    study.refresh()
    case, now = study.cases[code], snapshot(study, code)
    drafts = _merged_nodes(opened.drafts, drafts, now.drafts)
    mine = patient_ene or opened.patient_ene
    patient_ene = _merged("the patient's ENE status", opened.patient_ene, mine, now.patient_ene)
    events = node_events(case, drafts, cache(lambda: scan or load_scan(study.folder, code)), by)
    if patient_ene not in (None, study.patients.get(case.patient)):
        events.append(Event("patient", by, {"patient": case.patient, "ene": patient_ene}))
    check_patient(patient_ene or study.patients.get(case.patient), (draft.truth for draft in drafts))
    study.change(events, by, _described(events, [case]), reason)


def annotate_from_table(folder: Path, table: Path, by: str, reason: str = "", progress: Progress = no_progress) -> int:
    """Change what the table gives, and leave the rest. Returns the number of cases that changed."""
    study, problems = Study(folder), Problems()
    refuse_reader_as_annotator(by, study.readers)
    further = study.protocol.analysis.cohort_columns
    cases = rows_by_case(read_case_list(table, ("id",), (*ANNOTATION_COLUMNS, "remove"), further), problems)
    events: list[Event] = []
    changed, patients = [], dict[str, PatientEne]()
    for done, rows in enumerate(cases.values()):
        progress(done, len(cases), "Checking annotations")
        entry = rows[0]
        with problems.noted(f"Case {entry.id}: "):
            case, author = study.case_named(entry.id), entry.annotator or by
            refuse_reader_as_annotator(author, study.readers)
            scan = cache(partial(load_scan, folder, case.code))
            drafts = drafts_with(drafts_of(case), rows, scan)
            found = node_events(case, drafts, scan, author)
            found += patient_events(case.patient, entry.patient_ene, patients, study.patients, author)
            found += _details_from(entry, case, author)
            check_patient(patients.get(case.patient, study.patients.get(case.patient)), (d.truth for d in drafts))
            events += found
            if found:
                changed.append(case)
    problems.refuse_any()
    study.change(events, by, _described(events, changed), reason)
    return len(changed)


def set_exclusion(study: Study, code: str, excluded: bool, by: str, reason: str) -> None:
    """Leave a case out, or take it back."""
    if not reason.strip():
        raise InputError("The report states why each case was left out or taken back. Give a reason.")
    study.refresh()
    if not excluded and (later := next((case for case in study.cases.values() if case.replaces == code), None)):
        raise InputError(
            f"Case {later.id} has taken this scan's place, so it cannot be taken back. "
            "Exclude that case, and add this scan again under its name."
        )
    event = Event("exclusion", by, {"case": code, "reason": reason.strip() if excluded else ""})
    study.change([event], by, f"Case {study.cases[code].id} was {'excluded' if excluded else 'taken back'}", reason)


def drafts_with(existing: Sequence[NodeDraft], rows: Sequence[CaseRow], scan: ScanLoader) -> list[NodeDraft]:
    """Apply one case's rows to its nodes. A contour replaces the one of the same name."""
    drafts, problems = {draft.node.name: draft for draft in existing}, Problems()
    in_file = read_listed_contours(rows, scan()) if any(row.mask for row in rows) else {}
    read = [node for nodes in in_file.values() for node in nodes]
    pool = list(({name: draft.node for name, draft in drafts.items()} | {node.name: node for node in read}).values())
    taken, described = set[int](), dict[str, CaseRow]()
    for row in rows:
        with problems.noted(f"Row {row.line}: "):
            offered = in_file[row.mask] if row.mask else pool
            if row.truth or row.remove:
                node = described_node(row, offered)
                if described.setdefault(node.name, row) is not row:
                    raise InputError(f"'{node.name}' is described twice. Give each node one row.")
            if row.mask or row.node or row.truth:
                taken.update(map(id, pick_nodes(offered, [row.node])))
    problems.add(_repeated(node.name for node in read if id(node) in taken))
    problems.refuse_any()

    if passed_over := [f'"{node.name}"' for node in read if id(node) not in taken]:  # such as parts of a split label
        notify(f"Case {rows[0].id}: no row names {', '.join(passed_over)}, which the study leaves out.")
    for node in read:
        if id(node) in taken:
            drafts[node.name] = replace(drafts.get(node.name, NodeDraft(node, NodeTruth())), node=node)
    for name, row in described.items():
        drafts[name] = replace(drafts[name], truth=_updated(drafts[name].truth, row))
        if row.remove:
            del drafts[name]
    return list(drafts.values())


def node_events(case: Case, drafts: Sequence[NodeDraft], scan: ScanLoader, by: str) -> list[Event]:
    """What must be recorded for the case to have these nodes; nothing if it has them already."""
    problems, known = Problems(), {contour.id: contour for contour in case.contours}
    problems.add(_repeated(draft.node.name for draft in drafts))
    contours, events = [], []
    for draft in drafts:
        if draft.truth.fault:
            problems.add([f"'{draft.node.name}': {draft.truth.fault}"])
        with problems.noted():
            contour = _contour(draft, known.get(draft.id), lambda: case.with_gaps(scan()))
            contours.append(contour)
            if draft.truth != case.truth_of(contour):
                events.append(Event("truth", by, {"case": case.code, "node": contour.id, "truth": asdict(draft.truth)}))
    problems.refuse_any()
    contours.sort(key=_anatomical_place)
    if tuple(contours) != case.contours:
        events.insert(0, Event("contours", by, {"case": case.code, "contours": [asdict(c) for c in contours]}))
    return events


def patient_events(
    patient: str, ene: PatientEne | None, given: dict[str, PatientEne], recorded: Mapping[str, PatientEne], by: str
) -> list[Event]:
    """Record a patient's ENE status. `given` gathers what one table says, so that two scans cannot disagree."""
    if ene is not None and given.setdefault(patient, ene) is not ene:
        raise InputError("another case of this patient has a different ENE status. Make them agree.")
    return [] if ene in (None, recorded.get(patient)) else [Event("patient", by, {"patient": patient, "ene": ene})]


def check_patient(ene: PatientEne | None, truths: Iterable[NodeTruth]) -> None:
    """Refuse a node with ENE in a patient who is recorded as having none."""
    if ene is PatientEne.NO and any(truth.certain and truth.pathology is Pathology.ENE for truth in truths):
        raise InputError("A node has ENE, but the patient is recorded as having none. Check the pathology report.")


def _merged(what: str, opened: Value, mine: Value, now: Value, same: Callable[[Value, Value], bool] = eq) -> Value:
    if same(mine, opened):
        return now
    if not same(now, opened) and not same(now, mine):
        raise EditConflictError(
            f"Someone else changed {what} while you were editing it, so nothing was saved. "
            "Open the case again to see their change, then make yours."
        )
    return mine


def _merged_nodes(opened: Sequence[NodeDraft], mine: Sequence[NodeDraft], now: Sequence[NodeDraft]) -> list[NodeDraft]:
    before, edited, current = ({draft.id: draft for draft in drafts if draft.id} for drafts in (opened, mine, now))
    merged = [draft for draft in mine if not draft.id]
    for node_id, named in (current | edited | before).items():
        name = f"'{named.node.name}'"
        a, b, c = before.get(node_id), edited.get(node_id), current.get(node_id)
        if a and b and c:
            mask = _merged(f"the contour of {name}", a.node.mask, b.node.mask, c.node.mask, same_mask)
            node = Node(_merged(f"the name of {name}", a.node.name, b.node.name, c.node.name), mask)
            level = _merged(f"the level of {name}", a.truth.level, b.truth.level, c.truth.level)
            # The pathology, its extent and its certainty are one finding.
            was, wanted, stands = (replace(each.truth, level=level) for each in (a, b, c))
            finding = _merged(f"the pathology of {name}", was, wanted, stands)
            merged.append(NodeDraft(node, finding, node_id))
        elif kept := _merged(f"the node {name}", a, b, c, _same_draft):
            merged.append(kept)
    return merged


def _same_draft(one: NodeDraft | None, other: NodeDraft | None) -> bool:
    if one is None or other is None:
        return one is other
    alike = (one.node.name, one.truth) == (other.node.name, other.truth)
    return alike and same_mask(one.node.mask, other.node.mask)


def _details_from(row: CaseRow, case: Case, by: str) -> list[Event]:
    if case.frozen and case.hpv is not None and row.hpv not in (None, case.hpv):
        raise InputError("its results were frozen with the other HPV/p16 status. Exclude the case if that was wrong.")
    hpv = case.hpv if row.hpv is None else row.hpv
    attributes = {**case.attributes, **row.attributes}
    return details_events(case, by, hpv=hpv, context=row.context or case.context, attributes=attributes)


def _contour(draft: NodeDraft, earlier: Contour | None, scan: ScanLoader) -> Contour:
    if earlier and same_mask(volume_from_text(earlier.mask), draft.node.mask):
        return replace(earlier, name=draft.node.name)
    checked = checked_node(draft.node, scan())
    if earlier and same_mask(volume_from_text(earlier.mask), checked.node.mask):
        return replace(earlier, name=draft.node.name)
    size = measure_node(checked.node, scan())
    sizes = float(size.short_axis_mm), float(size.long_axis_mm), float(size.volume_ml)
    node_id = draft.id or secrets.token_hex(6)
    # Readers see the warnings, and a name can give the pathology away.
    names = [f'"{name}"' for name in (draft.node.name, draft.node.part_of) if name]
    warnings = tuple(warning for warning in checked.warnings if not any(name in warning for name in names))
    for warning in sorted(set(checked.warnings) - set(warnings)):
        notify(warning)
    return Contour(node_id, mask_text(checked.node.mask), draft.node.name, *sizes, warnings)


def _anatomical_place(contour: Contour) -> tuple[float, ...]:
    """From the head down, then from the patient's right. The order of drawing would give the pathology away."""
    x, y, z = voxel_centres_lps(volume_from_text(contour.mask)).mean(axis=0).round(2)
    return -z, x, y


def _updated(truth: NodeTruth, row: CaseRow) -> NodeTruth:
    no_longer_ene = row.truth.get("pathology", Pathology.ENE) is not Pathology.ENE
    return replace(replace(truth, extent_mm=None, extent_bound="") if no_longer_ene else truth, **row.truth)


def _repeated(names: Iterable[str]) -> list[str]:
    return [f"Two nodes are named '{name}'. Rename one." for name, count in Counter(names).items() if count > 1]


def _described(events: Sequence[Event], cases: Sequence[Case]) -> str:
    words = {"contours": "contours", "truth": "node truth", "patient": "patient's ENE status", "details": "details"}
    kinds = [words[kind] for kind in words if any(event.kind == kind for event in events)]
    return f"Changed the {' and '.join(kinds)} of {', '.join(f'case {case.id}' for case in cases)}"

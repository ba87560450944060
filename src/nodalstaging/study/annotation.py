"""Contours and their truth, entered by the coordinator or an annotator. Each change is a new version."""

import secrets
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache, partial
from pathlib import Path

from nodalstaging.errors import InputError
from nodalstaging.imaging.cleaning import checked_node
from nodalstaging.imaging.grids import voxel_centres_lps
from nodalstaging.imaging.measure import measure_node
from nodalstaging.imaging.nodes import read_nodes
from nodalstaging.imaging.volume import Node, Volume
from nodalstaging.progress import Progress, no_progress
from nodalstaging.study.intake import CaseEntry, NodeEntry, read_annotations
from nodalstaging.study.journal import Event
from nodalstaging.study.problems import Problems
from nodalstaging.study.record import Case, Contour, Study, refuse_reader_as_annotator
from nodalstaging.study.results import Pathology
from nodalstaging.study.truth import NodeTruth, PatientEne
from nodalstaging.study.voxels import load_scan, mask_from, mask_text, same_mask

ScanLoader = Callable[[], Volume]  # a change to the truth alone never loads the scan


@dataclass(frozen=True)
class NodeDraft:
    node: Node
    truth: NodeTruth
    id: str = ""  # empty for a new node


def drafts_of(case: Case) -> list[NodeDraft]:
    return [NodeDraft(Node(c.name, mask_from(c.mask)), case.truth_of(c), c.id) for c in case.contours]


def annotate_case(
    study: Study,
    code: str,
    drafts: Sequence[NodeDraft],
    patient_ene: PatientEne | None,
    by: str,
    reason: str = "",
    scan: Volume | None = None,
) -> None:
    """`drafts` are all the case's nodes as they should now be."""
    refuse_reader_as_annotator(by, study.readers)
    study.refresh()
    case = study.cases[code]
    events = node_events(case, drafts, cache(lambda: scan or load_scan(study.folder, code)), by)
    if patient_ene not in (None, study.patients.get(case.patient)):
        events.append(Event("patient", by, {"patient": case.patient, "ene": patient_ene}))
    check_patient(patient_ene or study.patients.get(case.patient), (draft.truth for draft in drafts))
    study.change(events, by, _described(events, [case]), reason)


def annotate_from_table(folder: Path, table: Path, by: str, reason: str = "", progress: Progress = no_progress) -> int:
    """Change what the table gives, and leave the rest. Returns the number of cases that changed."""
    study, problems = Study(folder), Problems()
    refuse_reader_as_annotator(by, study.readers)
    entries = read_annotations(table, problems)
    events: list[Event] = []
    changed, patients = [], dict[str, PatientEne]()
    for done, entry in enumerate(entries):
        progress(done, len(entries), "Checking annotations")
        with problems.noted(f"Case {entry.id}: "):
            case, author = study.case_named(entry.id), entry.annotator or by
            refuse_reader_as_annotator(author, study.readers)
            scan = cache(partial(load_scan, folder, case.code))
            drafts = drafts_with(drafts_of(case), entry, scan)
            found = node_events(case, drafts, scan, author)
            found += patient_events(case.patient, entry.patient_ene, patients, study.patients, author)
            check_patient(patients.get(case.patient, study.patients.get(case.patient)), (d.truth for d in drafts))
            events += found
            changed += [case] if found else []
    problems.refuse_any()
    study.change(events, by, _described(events, changed), reason)
    return len(changed)


def set_exclusion(study: Study, code: str, excluded: bool, by: str, reason: str) -> None:
    if not reason.strip():
        raise InputError("The report states why each case was left out or taken back. Give a reason.")
    study.refresh()
    event = Event("exclusion", by, {"case": code, "reason": reason.strip() if excluded else ""})
    study.change([event], by, f"Case {study.cases[code].id} was {'excluded' if excluded else 'taken back'}", reason)


def drafts_with(existing: Sequence[NodeDraft], entry: CaseEntry, scan: ScanLoader) -> list[NodeDraft]:
    """The nodes after a table's rows. A contour replaces the one of the same name."""
    drafts, problems = {draft.node.name: draft for draft in existing}, Problems()
    in_file: dict[Path, list[Node]] = {}
    for path in dict.fromkeys(row.mask for row in entry.nodes if row.mask):
        with problems.noted():
            in_file[path] = _named(read_nodes(path, scan()), [row for row in entry.nodes if row.mask == path])
    read = [node for nodes in in_file.values() for node in nodes]
    problems.add(_repeated(node.name for node in read))
    problems.refuse_any()
    for node in read:
        drafts[node.name] = replace(drafts.get(node.name, NodeDraft(node, NodeTruth())), node=node)
    described = set()
    for row in entry.nodes:
        if row.name or row.truth or row.remove:
            with problems.noted(f"Row {row.line}: "):
                name = _row_node(row, [node.name for node in in_file[row.mask]] if row.mask else list(drafts))
                if name in described:
                    raise InputError(f"'{name}' is described twice. Give each node one row.")
                described.add(name)
                drafts[name] = replace(drafts[name], truth=_updated(drafts[name].truth, row))
                if row.remove:
                    del drafts[name]
    problems.refuse_any()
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
            contour = _contour(draft, known.get(draft.id), scan)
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
    """`given` gathers what one table says, so that two scans of a patient cannot disagree."""
    if ene is not None and given.setdefault(patient, ene) is not ene:
        raise InputError("another case of this patient has a different ENE status. Make them agree.")
    return [] if ene in (None, recorded.get(patient)) else [Event("patient", by, {"patient": patient, "ene": ene})]


def check_patient(ene: PatientEne | None, truths: Iterable[NodeTruth]) -> None:
    if ene is PatientEne.NO and any(truth.certain and truth.pathology is Pathology.ENE for truth in truths):
        raise InputError("A node has ENE, but the patient is recorded as having none. Check the pathology report.")


def _contour(draft: NodeDraft, earlier: Contour | None, scan: ScanLoader) -> Contour:
    if earlier and same_mask(mask_from(earlier.mask), draft.node.mask):
        return replace(earlier, name=draft.node.name)
    checked = checked_node(draft.node, scan())
    if earlier and same_mask(mask_from(earlier.mask), checked.node.mask):
        return replace(earlier, name=draft.node.name)
    size = measure_node(checked.node, scan())
    sizes = float(size.short_axis_mm), float(size.long_axis_mm), float(size.volume_ml)
    node_id = draft.id or secrets.token_hex(6)
    return Contour(node_id, mask_text(checked.node.mask), draft.node.name, *sizes, list(checked.warnings))


def _anatomical_place(contour: Contour) -> tuple[float, ...]:
    """From the head down, then from the patient's right. The order of drawing would give the pathology away."""
    x, y, z = voxel_centres_lps(mask_from(contour.mask)).mean(axis=0).round(2)
    return -z, x, y


def _named(nodes: list[Node], rows: Sequence[NodeEntry]) -> list[Node]:
    """A file with one contour and one row takes that row's name for it."""
    return [Node(rows[0].name, nodes[0].mask)] if len(nodes) == len(rows) == 1 and rows[0].name else nodes


def _row_node(row: NodeEntry, names: Sequence[str]) -> str:
    if row.name in names:
        return row.name
    # A label map's nodes are named "<file> <label>", so a bare label finds its node too.
    wanted = row.name.casefold()
    alike = [name for name in names if not wanted or wanted in (name.casefold(), name.rpartition(" ")[2])]
    if len(alike) == 1:
        return alike[0]
    if not names:
        raise InputError("it describes a node, but the case has no contour. Give its file in the column 'mask'.")
    raise InputError(f"the column 'node' must name one of this case's contours: {', '.join(names)}.")


def _updated(truth: NodeTruth, row: NodeEntry) -> NodeTruth:
    no_longer_ene = row.truth.get("pathology", Pathology.ENE) is not Pathology.ENE
    return replace(replace(truth, extent_mm=None) if no_longer_ene else truth, **row.truth)


def _repeated(names: Iterable[str]) -> list[str]:
    return [f"Two nodes are named '{name}'. Rename one." for name, count in Counter(names).items() if count > 1]


def _described(events: Sequence[Event], cases: Sequence[Case]) -> str:
    words = {"contours": "contours", "truth": "node truth", "patient": "patient's ENE status"}
    kinds = [words[kind] for kind in words if any(event.kind == kind for event in events)]
    return f"Changed the {' and '.join(kinds)} of {', '.join(f'case {case.id}' for case in cases)}"

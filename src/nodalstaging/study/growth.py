"""A study takes more scans, and corrections to those that it has: after the freeze, with a recorded reason."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from pathlib import Path

from nodalstaging.core.cases.case_list import CaseRow
from nodalstaging.core.errors import InputError, Problems
from nodalstaging.core.files.drafts import draft_beside
from nodalstaging.core.files.text import comparable
from nodalstaging.core.files.writing import rename_patiently
from nodalstaging.core.progress import Progress, no_progress
from nodalstaging.study import dualnet
from nodalstaging.study.annotation import check_patient
from nodalstaging.study.case import Case
from nodalstaging.study.intake import Entry, intake_events, list_entries, read_entries, relabelled
from nodalstaging.study.journal import Event
from nodalstaging.study.pack import Purpose
from nodalstaging.study.record import Study, details_events, study_for


def add_cases(
    folder: Path,
    cases: Path | Sequence[CaseRow],
    by: str,
    reason: str = "",
    progress: Progress = no_progress,
    *,
    keep_unread: bool = False,
) -> int:
    """Add the cases of a list that the study does not have yet, and count them. All are added, or none is.

    Another scan under the name of an excluded case takes its place. With `keep_unread`, a bad case is kept as a problem
    to fix or skip, and the others are added.
    """
    study, problems = study_for(folder, by), Problems()
    study.check_changeable(reason)
    # A model file that has moved is no obstacle: the freeze checks every case against it.
    needs = dualnet.read_requirements(study.model_path) if study.model_path and study.model_path.is_file() else None
    entries = list_entries(cases, study.protocol, by, problems)
    problems.refuse_any()
    with _staging(folder) as draft:
        read_entries(entries, draft, study.readers, progress)
        study.refresh()
        renamed = _make_way(study, [entry for entry in entries if entry.case or keep_unread])
        known = [_as_known(study, case, renamed) for case in study.cases.values()]
        events = intake_events(entries, known, study.patients, needs, by, keep_unread)
        new = [event.data for event in events if event.kind == "case"]
        added = {case["code"]: f"{'another scan for ' if case['replaces'] else ''}case {case['id']}" for case in new}
        for code in filter(None, (case["replaces"] for case in new)):
            events += details_events(study.cases[code], by, id=renamed[code])
        for scan in (scan for code in added for scan in draft.glob(f"*/{code}*")):
            (folder / scan.parent.name).mkdir(exist_ok=True)
            rename_patiently(scan, folder / scan.relative_to(draft))
    if added:
        study.change(events, by, f"Added {', '.join(added.values())}", reason)
    elif events:
        study.record(*events)
    return len(added)


def skip_unread_case(folder: Path, case_id: str, by: str) -> None:
    """Give up on a case that could not be taken in."""
    study = study_for(folder, by)
    if case_id not in study.unread_cases:
        raise InputError(f"No case '{case_id}' is waiting to be fixed. To leave out a case of the study, exclude it.")
    study.record(Event("skipped", by, {"id": case_id}))


def set_practice(folder: Path, code: str, practice: bool, by: str, reason: str = "") -> None:
    """Make a case a practice case, or a scored one."""
    study = study_for(folder, by)
    case = study.cases[code]
    if not practice:
        _refuse_given_truth(study, case)
    what = f"Made case {case.id} a {'practice' if practice else 'scored'} case"
    study.change(details_events(case, by, practice=practice), by, what, reason)


def set_context(folder: Path, code: str, context: str, by: str, reason: str = "") -> None:
    """Give a case the line of clinical context that its readers see."""
    study = study_for(folder, by)
    case = study.cases[code]
    events = details_events(case, by, context=" ".join(context.split()))
    study.change(events, by, f"Changed the clinical context of case {case.id}", reason)


def set_patient(folder: Path, code: str, patient: str, by: str, reason: str = "") -> None:
    """Say whose scan a case is. With no name it is a patient of its own."""
    study = study_for(folder, by)
    case = study.cases[code]
    if patient.strip() == case.patient_given:
        return
    moved, others = replace(case, patient_given=patient.strip()), [c for c in study.cases.values() if c is not case]
    events, statuses = relabelled(others, [moved], study.patients, by)
    events += details_events(case, by, patient=moved.patient, patient_given=moved.patient_given)
    own = study.patients.get(case.patient)
    # A status that the case shared with another scan was that patient's, and stays with them.
    if own and not any(other.patient == case.patient for other in others):
        if statuses.setdefault(moved.patient, own) is not own:
            raise InputError("Another case of that patient has a different ENE status. Make them agree first.")
        events.append(Event("patient", by, {"patient": moved.patient, "ene": own}))
    check_patient(statuses.get(moved.patient), map(case.truth_of, case.contours))
    study.change(events, by, f"Changed the patient of case {case.id}", reason)


def _make_way(study: Study, entries: Sequence[Entry]) -> dict[str, str]:
    """Link each new scan to the excluded case whose name it has. Gives those cases' next names, by their codes."""
    excluded = {comparable(case.id): case for case in study.cases.values() if case.exclusion}
    taken, renamed = {comparable(case.id) for case in study.cases.values()}, {}
    for entry in entries:
        earlier = excluded.get(comparable(entry.rows[0].id))
        if earlier is None or (entry.case and entry.case.fingerprint == earlier.fingerprint):
            continue
        if len({comparable(name) for name in (earlier.patient_given, entry.rows[0].patient) if name}) > 1:
            entry.problems.add(["the excluded case of this name is another patient's. Give this scan its own name."])
        names = (f"{earlier.id} (replaced{f' {number}' if number > 1 else ''})" for number in count(1))
        renamed[earlier.code] = next(name for name in names if comparable(name) not in taken)
        if entry.case:
            entry.case.replaces = earlier.code
            if not entry.case.practice:
                with entry.problems.noted():
                    _refuse_given_truth(study, earlier)
    return renamed


def _as_known(study: Study, case: Case, renamed: Mapping[str, str]) -> Case:
    """A scan that was replaced by mistake can take its place again, so it does not count as one that the study has."""
    may_return = any(case in study.replaced_by(study.cases[code]) for code in renamed)
    return replace(case, id=renamed.get(case.code, case.id), fingerprint="" if may_return else case.fingerprint)


def _refuse_given_truth(study: Study, case: Case) -> None:
    codes = {each.code for each in (case, *study.replaced_by(case))}
    given_out = [packed for (_, why), packs in study.packed.items() if why is Purpose.READING for packed in packs]
    if any(codes.intersection(packed.data.get("practice", ())) for packed in given_out):
        raise InputError(f"Readers were given the truth of case {case.id} for practice, so it can never be scored.")


@contextmanager
def _staging(folder: Path) -> Iterator[Path]:
    """A draft for new scans, so that a refused, cancelled or killed run leaves none in the study."""
    try:
        with draft_beside(folder / "new-scans") as draft:
            yield draft
    except OSError as error:
        raise InputError(
            f"The scans could not be stored in {folder} ({error.strerror}). Check that it is writable and has room."
        ) from error

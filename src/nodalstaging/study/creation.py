"""A new study folder, from a list of cases. It appears whole, or every problem is listed and it does not."""

import secrets
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from nodalstaging.core.cases.case_list import CaseRow
from nodalstaging.core.errors import InputError, Problems
from nodalstaging.core.files.writing import whole_folder
from nodalstaging.core.progress import Progress, no_progress
from nodalstaging.study import dualnet
from nodalstaging.study.intake import Entry, intake_events, list_entries, read_entries
from nodalstaging.study.journal import Event, Journal
from nodalstaging.study.protocol import Protocol
from nodalstaging.study.readers import check_new_readers, start_answers
from nodalstaging.study.record import JOURNAL, JOURNAL_OWNER, SPARE


def create_study(
    folder: Path,
    cases: Path | Sequence[CaseRow],
    protocol: Protocol,
    readers: Sequence[str],
    coordinator: str,
    model: Path | None = None,
    progress: Progress = no_progress,
    *,
    operating_point: str = "",
    keep_unread: bool = False,
) -> None:
    """Create a study from a spreadsheet, a folder of scans or rows. It keeps its own copy of each scan's voxels.

    Cases, readers and the model may all come later. With `keep_unread`, a bad case is kept as a problem to fix or skip.
    """
    problems, readers = Problems(), [reader.strip() for reader in readers]
    needs, entries = None, list[Entry]()
    with problems.noted():
        protocol.check()
    with problems.noted():
        check_new_readers(readers, (), [coordinator])
    with problems.noted():
        if model:
            needs = dualnet.read_requirements(model, operating_point)
        elif operating_point:
            raise InputError("An operating point belongs to a model. Give the model too, or choose both at the freeze.")
    with problems.noted():
        entries = list_entries(cases, protocol, coordinator, problems)
    with whole_folder(folder) as draft:
        read_entries(entries, draft, readers, progress)
        with problems.noted():
            events = intake_events(entries, [], {}, needs, coordinator, keep_unread)
        problems.refuse_any()
        taken = tuple(event.data["code"] for event in events if event.kind == "case")
        for scan in [scan for scan in draft.glob("*/*") if not scan.name.startswith(taken)]:
            scan.unlink()
        study_id = secrets.token_hex(16)
        about = {
            "id": study_id,
            "seed": secrets.token_hex(16),
            "protocol": asdict(protocol),
            "readers": readers,
            "model_path": str(model.resolve()) if model else "",
            "operating_point": needs.operating_point if needs else "",
        }
        created = Event("created", coordinator, about, needs.sha256 if needs else "")
        for name in (JOURNAL, SPARE):
            Journal.create(draft / name, JOURNAL_OWNER, [created, *events])
        start_answers(draft, study_id, readers, readers)

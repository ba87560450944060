"""A study's readers come and go: freely before the freeze, and with a recorded reason after it."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from nodalstaging.core.errors import InputError
from nodalstaging.core.files.text import plain
from nodalstaging.study.journal import Event, Journal
from nodalstaging.study.pack import journal_owner
from nodalstaging.study.protocol import Design
from nodalstaging.study.record import Study, answers_path, refuse_reader_as_annotator, study_for


def add_readers(folder: Path, names: Sequence[str], by: str, reason: str = "") -> None:
    """Add readers, or take withdrawn ones back. Each has an order of their own."""
    study, names = study_for(folder, by), [name.strip() for name in names]
    if names:
        study.check_changeable(reason)
        events = _reader_events(study, names, study.active_readers, by)
        study.change(events, by, f"Added {', '.join(f'reader {name}' for name in names)}", reason)


def withdraw_reader(folder: Path, name: str, by: str, reason: str = "", replacement: str = "") -> None:
    """Withdraw a reader, and perhaps add another in their place. Their answers are kept."""
    study, replacement = study_for(folder, by), replacement.strip()
    reader = _active(study, name)
    study.check_changeable(reason)
    events = [Event("withdrawal", by, {"reader": reader, "reason": reason.strip()})]
    if replacement:
        events += _reader_events(study, [replacement], [each for each in study.active_readers if each != reader], by)
    what = f"Replaced reader {reader} by reader {replacement}" if replacement else f"Withdrew reader {reader}"
    study.change(events, by, what, reason)


def release_reader(folder: Path, name: str, by: str, reason: str) -> None:
    """Let a reader start the second pass of a crossover whatever their clock says, once their pack is updated."""
    study = study_for(folder, by)
    reader = _active(study, name)
    if study.protocol.design is not Design.CROSSOVER or not study.frozen_at:
        raise InputError("Only a reader who has a pack of a crossover waits out a washout. Nobody needs releasing.")
    if reader not in study.released:
        what = f"Released reader {reader} from the washout"
        study.change([Event("release", by, {"reader": reader})], by, what, reason)


def check_new_readers(names: Sequence[str], known: Sequence[str], saw_the_truth: Iterable[str]) -> None:
    """Refuse readers whose names clash, or who have seen the truth."""
    keys = [plain(name) for name in (*known, *names)]
    if not all(keys) or len(set(keys)) < len(keys):
        raise InputError("Each reader needs a name of their own. Check the names.")
    if "truth" in keys:
        raise InputError("iMRMC keeps the reader name 'truth' for the truth. Give that reader another name.")
    for person in saw_the_truth:
        refuse_reader_as_annotator(person, names)


def start_answers(folder: Path, study_id: str, readers: Sequence[str], new: Sequence[str]) -> None:
    """Create the empty files for these readers' collected answers. `readers` are all, with the new ones."""
    for reader in new:
        path = answers_path(folder, readers, reader)
        Journal(path, journal_owner(study_id, reader)).rebuild(())


def _reader_events(study: Study, names: Sequence[str], staying: Sequence[str], by: str) -> list[Event]:
    check_new_readers(names, study.active_readers, {by, study.coordinator, *study.saw_the_truth})
    returning = {plain(reader): reader for reader in study.withdrawn}
    new = [name for name in names if plain(name) not in returning]
    start_answers(study.folder, study.id, (*study.readers, *new), new)
    swapped, events = [study.swapped[reader] for reader in staying], []
    for name in (returning.get(plain(name), name) for name in names):
        # The halves of a crossover stay balanced over the readers who remain.
        swapped.append(study.swapped.get(name, 2 * sum(swapped) < len(swapped)))
        events.append(Event("reader", by, {"reader": name, "swapped": swapped[-1]}))
    return events


def _active(study: Study, name: str) -> str:
    if (reader := study.reader_named(name)) in study.withdrawn:
        raise InputError(f"{reader} has been withdrawn from the study. Choose another reader.")
    return reader

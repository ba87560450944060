"""Readers' answers come back into the study. Nothing is merged until it has proved itself whole."""

import heapq
import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from nodalstaging.core.errors import InputError, Problems
from nodalstaging.core.pages.cells import counted
from nodalstaging.study.answers import AnswerSheet
from nodalstaging.study.journal import DamagedRecordError, Event, Journal
from nodalstaging.study.pack import ANSWERS, MANIFEST, PREVIEW, answer_files, journal_owner, read_manifest
from nodalstaging.study.record import FINAL_KINDS, Study

_SEND_AGAIN = "Ask for it again. If the reader's own copy is damaged too, update their pack, which saves what it can."


@dataclass(frozen=True)
class Collected:
    reader: str
    new_records: int
    mended: bool = False  # the study's copy of their answers was damaged
    new_reads: int = 0

    def __str__(self) -> str:
        mended = " The study's damaged copy of their answers was mended." if self.mended else ""
        news = counted(self.new_records, "new record") if self.new_records else "nothing new"
        if self.new_reads:
            news = counted(self.new_reads, "new read")
        return f"{self.reader}: {news}.{mended}"


def collect(folder: Path, sources: Sequence[Path]) -> list[Collected]:
    """Merge the answers in packs, answers files, or folders of either. Any copy may be collected any number of times.

    A file that is refused does not keep the others from being collected.
    """
    study, problems = Study(folder), Problems()
    copies: dict[str, list[list[Event]]] = {}
    for source in sources:
        if not (files := _files_in(source)):
            problems.add([f"{source} holds no pack. Choose a reader's folder or file, or the folder that holds them."])
        for file in files:
            with problems.noted(f"{file.parent.name}: "):
                reader, events = returned_answers(study, file)
                copies.setdefault(reader, []).append(events)
    collected = []
    for reader, its_copies in copies.items():
        with problems.noted(f"{reader}: "):
            collected.append(take_answers(study, reader, its_copies))
    if problems.sentences and collected:
        problems.add([f"The other answers were collected. {' '.join(map(str, collected))}"])
    problems.refuse_any()
    return collected


def packs_in(source: Path) -> list[Path]:
    """List the folder if it is a pack, or else the packs in it."""
    if (source / MANIFEST).exists():
        return [source]
    return sorted({file.parent for name in (MANIFEST, ANSWERS) for file in source.glob(f"[!.]*/{name}")})


def returned_answers(study: Study, file: Path) -> tuple[str, list[Event]]:
    """Read and check a file of answers, and say whose they are."""
    journal = Journal.found_at(file, _SEND_AGAIN)
    if journal.owner == journal_owner(PREVIEW, PREVIEW):
        raise InputError("this pack is a preview, and its answers are never collected. Delete it.")
    reader = next((each for each in study.readers if journal_owner(study.id, each) == journal.owner), None)
    if reader is None:
        raise InputError(f"{file.name} belongs to another study. Collect it into that study.")
    if file.name == ANSWERS and _named_reader(file.parent) not in (None, reader):
        raise InputError(f"{file.name} belongs to another study or reader. Put the right file back.")
    events = journal.unseen()
    with journal.understood():
        AnswerSheet(events)
    return reader, events


def take_answers(study: Study, reader: str, copies: Sequence[Sequence[Event]]) -> Collected:
    """Merge checked copies of a reader's answers, and mend the study's own copy with them if need be."""
    study.refresh()
    # Among copies that come together only the clock can say which read was first. Each copy keeps its own order.
    events = list(heapq.merge(*copies, key=lambda event: event.at))
    if any(event.kind in FINAL_KINDS and event.id not in study.collected_at[reader] for event in events):
        study.check_open()
    reads = {event.id for event in events if event.kind == "lock"} - study.collected_at[reader].keys()
    mended, before = False, len(study.collected_at[reader])
    try:
        study.answers_of(reader)
    except DamagedRecordError:
        mend_answers(study, reader, copies)
        mended = True
    new = 0 if study.closed_at else study.answers_journal(reader).merge(events)
    note_collected(study, reader)
    return Collected(reader, len(study.collected_at[reader]) - before if mended else new, mended, len(reads))


def note_collected(study: Study, reader: str) -> None:
    """Record which reads the study holds, in what order and since when, so that a loss or a wrong clock shows."""
    held = study.answers_journal(reader).of_kinds(*FINAL_KINDS)
    study.refresh()
    if new := [event.id for event in held if event.id not in study.collected_at[reader]]:
        study.record(Event("collected", study.coordinator, {"reader": reader, "events": new}))


def mend_answers(study: Study, reader: str, copies: Iterable[Sequence[Event]]) -> None:
    """Rebuild the study's copy of a reader's answers, in the order in which they were collected."""
    journal = study.answers_journal(reader)
    ranks = {event_id: rank for rank, event_id in enumerate(study.collected_at[reader])}
    placed: dict[str, tuple[tuple[float, bool, int, int], Event]] = {}
    for number, copy in enumerate((*copies, list(journal.salvage().events.values()))):
        following = math.inf  # a score before a lock goes just before the next collected event of its copy
        for position, event in reversed(list(enumerate(copy))):
            following = ranks.get(event.id, following)
            placed.setdefault(event.id, ((following, event.id in ranks, number, position), event))
    if missing := len(ranks.keys() - placed.keys()):
        raise InputError(
            f"{journal.path.name} is damaged, and this copy lacks {missing} of its records. "
            "Collect the reader's latest pack, together with any other copy that they used."
        )
    ordered = [event for _, event in sorted(placed.values(), key=lambda entry: entry[0])]
    journal.rebuild(e for e in ordered if not study.closed_at or e.id in ranks or e.kind not in FINAL_KINDS)
    study.record(Event("mended", study.coordinator, {"file": journal.path.name}))


def _files_in(source: Path) -> list[Path]:
    if source.is_file():
        return _files_in(source.parent) if source.name in (MANIFEST, ANSWERS) else [source]
    in_packs = [file for pack in packs_in(source) for file in (pack / ANSWERS, *answer_files(pack))]
    return list(dict.fromkeys((*in_packs, *answer_files(source))))


def _named_reader(pack: Path) -> str | None:
    with suppress(InputError):  # the answers name their reader themselves
        return read_manifest(pack).reader
    return None

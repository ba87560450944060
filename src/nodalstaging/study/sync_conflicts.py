"""Changes that a sync client set aside in a conflict copy of the study's journal, and that the study lacks."""

from pathlib import Path

from nodalstaging.core.errors import InputError, Problems
from nodalstaging.core.pages.cells import counted
from nodalstaging.study.journal import Journal
from nodalstaging.study.record import JOURNAL, JOURNAL_OWNER, SPARE


def conflict_problems(folder: Path, *, with_spare: bool = False) -> list[str]:
    """Name each copy of the journal that is damaged or holds changes of its own, with its remedy."""
    copies = sorted(path for path in folder.glob("study*.sqlite") if path.name != JOURNAL)
    copies = [path for path in copies if with_spare or path.name != SPARE]
    known = {event.id for event in Journal(folder / JOURNAL, JOURNAL_OWNER).unseen()} if copies else set()
    problems = Problems()
    for path in copies:
        with problems.noted():
            events = Journal(path, JOURNAL_OWNER, "The study does not need it. Delete it.").unseen()
            if lost := sum(event.id not in known for event in events):
                raise InputError(
                    f"{path.name} holds {counted(lost, 'change')} that the study lacks, made on another computer. "
                    "Do that work again here, then delete the file, and use the study from one computer at a time."
                )
    return problems.sentences

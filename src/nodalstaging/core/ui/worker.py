"""Runs functions of this package in another process, so that the window never waits and survives a crash."""

import itertools
import shutil
import time
import weakref
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import qt
from slicer.i18n import tr as _

import nodalstaging
from nodalstaging.core.errors import InputError
from nodalstaging.core.progress import Progress
from nodalstaging.core.ui.packages_folder import packages_folder
from nodalstaging.core.ui.timers import single_shot
from nodalstaging.core.worker.calls import Call, Result
from nodalstaging.core.worker.faults import Fault
from nodalstaging.core.worker.protocol import Decoder, Kind, Message, encode
from nodalstaging.core.worker.server import READY

_START = (
    "import sys; sys.path.insert(0, sys.argv[1]); from nodalstaging.core.worker.server import main; main(sys.argv[2])"
)
_CANCEL_PATIENCE_MS = 5000  # then the process is replaced
# Left to itself, Qt moves one pipeful (64 KB on Linux) for each turn of the event loop, with the painting in between.
_PIPE_TURN_S, _PIPE_WAIT_MS = 0.015, 2
_numbers = itertools.count(1)
_workers: "weakref.WeakSet[Worker]" = weakref.WeakSet()
_processes: set[qt.QProcess] = set()  # also those that were told to stop and have not yet ended


@dataclass(eq=False)
class Job:
    worker: "Worker"
    number: int
    request: bytes
    on_result: Callable[[Any], object] | None
    on_refusal: Callable[[InputError], object]
    on_progress: Progress | None
    on_partial: Callable[[Any], object] | None
    on_notice: Callable[[str], object] | None
    active: bool = True  # waiting or running

    def cancel(self) -> None:
        """No callback of this job is called from now on."""
        self.worker.cancel(self)


class Worker:
    """One process, started by the first job. Jobs run in order, and what a module caches stays between them."""

    def __init__(self) -> None:
        self._process: Any = None
        self._waiting: deque[Job] = deque()
        self._running: Job | None = None
        self._decoder = Decoder()
        self._greeting: bytes | None = b""  # None once the server has announced itself
        self._at_the_pipe = False  # Qt signals new output from inside its waits
        self._patience = single_shot(self._replace_process)
        _workers.add(self)

    @property
    def busy(self) -> bool:
        return bool(self._waiting or (self._running and self._running.active))

    def run(
        self,
        job: Call[Result],
        *,
        on_refusal: Callable[[InputError], object],
        on_result: Callable[[Result], object] | None = None,
        on_progress: Progress | None = None,
        on_partial: Callable[[Any], object] | None = None,
        on_notice: Callable[[str], object] | None = None,
    ) -> Job:
        """Queue the job, whose arguments are pickled now.

        A generator's items go to `on_partial`. Unless it is cancelled, a job ends in `on_result` or `on_refusal`. The
        latter also hears of a crash, and of an error that another of the callbacks raised.
        """
        number = next(_numbers)
        pending = Job(
            self, number, encode(Kind.RUN, number, job), on_result, on_refusal, on_progress, on_partial, on_notice
        )
        self._waiting.append(pending)
        self._advance()
        return pending

    def cancel(self, job: Job) -> None:
        if not job.active:
            return
        job.active = False
        if job is self._running:
            self._process.write(qt.QByteArray(encode(Kind.CANCEL, job.number)))
            self._patience.start(_CANCEL_PATIENCE_MS)
        else:
            self._waiting.remove(job)

    def stop(self) -> None:
        """Cancel every job and end the process. A later job starts a new one."""
        for job in (*self._waiting, self._running):
            if job:
                job.active = False
        self._waiting.clear()
        self._end_process()

    def _advance(self) -> None:
        if self._running or not self._waiting:
            return
        if self._process is None:
            self._start_process()
        self._running = job = self._waiting.popleft()
        self._process.write(qt.QByteArray(job.request))
        job.request = b""
        if self._greeting is None:
            self._flush(self._process)

    def _flush(self, process: qt.QProcess) -> None:
        self._at_the_pipe, end = True, time.monotonic() + _PIPE_TURN_S
        while process.bytesToWrite() and time.monotonic() < end and process.waitForBytesWritten(_PIPE_WAIT_MS):
            pass
        self._at_the_pipe = False
        if process.bytesAvailable():  # later, once the caller of `run` holds the job
            qt.QTimer.singleShot(0, lambda: self._read(process))

    def _start_process(self) -> None:
        self._decoder, self._greeting = Decoder(), b""
        self._process = process = qt.QProcess(qt.QCoreApplication.instance())
        _processes.add(process)
        # What libraries print can name a patient's file, so it stays out of Slicer's log.
        process.setStandardErrorFile(qt.QProcess.nullDevice())
        process.readyReadStandardOutput.connect(lambda: self._read(process))
        process.connect("stateChanged(QProcess::ProcessState)", lambda state: self._state_changed(process, state))
        source = Path(nodalstaging.__file__).parents[1]
        python = shutil.which("PythonSlicer") or "PythonSlicer"
        # -P: a stray numpy.py in the folder that Slicer was started from must not be imported.
        process.start(python, ["-P", "-c", _START, str(source), str(packages_folder())])

    def _end_process(self) -> None:
        process, self._process, self._running = self._process, None, None
        self._patience.stop()
        if process is not None:
            process.closeWriteChannel()

    def _replace_process(self) -> None:
        self._end_process()
        self._advance()

    def _state_changed(self, process: qt.QProcess, state: int) -> None:
        if state == qt.QProcess.NotRunning:
            # Later: a failure to start is signalled from inside `run`, before its caller holds the job.
            qt.QTimer.singleShot(0, lambda: self._ended(process))

    def _ended(self, process: qt.QProcess) -> None:
        self._read(process)
        _processes.discard(process)
        process.deleteLater()
        if process is not self._process:
            return
        job = self._running
        self._replace_process()
        if job and job.active:
            job.active = False
            job.on_refusal(
                InputError(_("The background process stopped unexpectedly, perhaps for lack of memory. Try again."))
            )

    def _read(self, process: qt.QProcess) -> None:
        if self._at_the_pipe:
            return
        data = process.readAllStandardOutput().data()
        if process is not self._process:
            return
        if self._greeting is not None:
            seen = self._greeting + data
            _before, ready, data = seen.partition(READY)
            self._greeting = None if ready else seen
        for message in self._decoder.feed(data) or self._rest_of_message(process):
            self._receive(message)

    def _rest_of_message(self, process: qt.QProcess) -> list[Message]:
        messages: list[Message] = []
        self._at_the_pipe, end = True, time.monotonic() + _PIPE_TURN_S
        while self._decoder.mid_message and time.monotonic() < end and process.waitForReadyRead(_PIPE_WAIT_MS):
            if messages := self._decoder.feed(process.readAllStandardOutput().data()):
                break
        self._at_the_pipe = False
        return messages

    def _receive(self, message: Message) -> None:
        job = self._running
        if job is None or job.number != message.job:
            return
        wanted = job.active
        if message.kind not in (Kind.PROGRESS, Kind.PARTIAL, Kind.NOTICE):
            job.active, self._running = False, None
            self._patience.stop()
            self._advance()
        if not wanted:
            return
        try:
            _deliver(job, message)
        except Exception as error:
            job.cancel()
            job.on_refusal(error if isinstance(error, InputError) else Fault.of(error).report())


def _deliver(job: Job, message: Message) -> None:
    match message.kind:
        case Kind.PROGRESS if job.on_progress:
            job.on_progress(*message.value)
        case Kind.PARTIAL if job.on_partial:
            job.on_partial(message.value)
        case Kind.NOTICE if job.on_notice:
            job.on_notice(message.value)
        case Kind.RESULT if job.on_result:
            job.on_result(message.value)
        case Kind.REFUSAL:
            raise message.value
        case Kind.FAULT:
            raise message.value.report()


def stop_idle_workers() -> None:
    """End the processes that have no job, so that their next jobs import afresh."""
    for worker in list(_workers):
        if not worker.busy:
            worker.stop()


def stop_all_workers() -> None:
    """End every process and wait for it, as the application closes."""
    for worker in list(_workers):
        worker.stop()
    for process in list(_processes):
        process.waitForFinished(3000)


qt.QCoreApplication.instance().aboutToQuit.connect(stop_all_workers)

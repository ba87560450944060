"""The worker's loop: run one function of this package at a time, until the input closes."""

import importlib
import inspect
import os
import queue
import sys
import threading
import time
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from functools import partial
from typing import Any, BinaryIO, NoReturn

from nodalstaging.core.errors import InputError
from nodalstaging.core.files.drafts import remove_own_drafts
from nodalstaging.core.notices import showing_notices
from nodalstaging.core.worker.calls import Call
from nodalstaging.core.worker.faults import Fault
from nodalstaging.core.worker.packages import MissingPackagesError, is_installable
from nodalstaging.core.worker.protocol import Decoder, Kind, Message, encode

READY = b"nodalstaging worker ready\n"  # what a launcher prints before this is not ours
_CLEAN_UP_S = 1.0
_PROGRESS_EVERY_S = 0.05


class _Cancelled(BaseException):
    """Not an Exception, so that no handler in the job takes it for a bad case."""


def main(packages_folder: str) -> NoReturn:
    """Serve jobs on standard input and output."""
    # Ahead of Slicer's own packages, among which may be a CPU ONNX Runtime or an old Matplotlib. The installer sees to
    # it that the folder holds none of those that both processes must share.
    site = next((place for place, entry in enumerate(sys.path) if entry.endswith("site-packages")), len(sys.path))
    sys.path.insert(site, packages_folder)
    requests, replies = os.fdopen(os.dup(0), "rb", buffering=0), os.fdopen(os.dup(1), "wb")
    # Libraries and child processes must neither read the requests nor print into the replies.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    replies.write(READY)
    replies.flush()
    _Server(requests, replies).serve()


class _Server:
    def __init__(self, requests: BinaryIO, replies: BinaryIO) -> None:
        self._requests, self._replies = requests, replies
        self._waiting: queue.Queue[Message] = queue.Queue()
        self._cancelled_up_to: float = 0
        self._working = threading.Lock()
        self._sending = threading.Lock()

    def serve(self) -> NoReturn:
        threading.Thread(target=self._listen, daemon=True).start()
        while True:
            message = self._waiting.get()
            with self._working:
                self._answer(message)

    def _listen(self) -> NoReturn:
        decoder = Decoder()
        while data := self._requests.read(1 << 20):
            for message in decoder.feed(data):
                if message.kind is Kind.CANCEL:
                    self._cancelled_up_to = message.job
                else:
                    self._waiting.put(message)
        # Killing Slicer's launcher does not end this process, so closed input does, even in the middle of a job.
        self._cancelled_up_to = float("inf")
        self._working.acquire(timeout=_CLEAN_UP_S)
        remove_own_drafts()
        os._exit(0)

    def _answer(self, message: Message) -> None:
        try:
            importlib.invalidate_caches()  # packages may have been installed since the last job
            with showing_notices(partial(self._send, Kind.NOTICE, message.job)):
                self._send(Kind.RESULT, message.job, self._run(message.job, message.value))
        except _Cancelled:
            self._send(Kind.CANCELLED, message.job)
        except InputError as error:
            self._send(Kind.REFUSAL, message.job, error)
        except MemoryError:
            self._send(Kind.REFUSAL, message.job, InputError("Memory ran out. Close other scans and try again."))
        except Exception as error:
            if isinstance(error, ModuleNotFoundError) and is_installable(error.name):
                self._send(Kind.REFUSAL, message.job, MissingPackagesError.naming(str(error.name)))
            else:
                self._send(Kind.FAULT, message.job, Fault.of(error))

    def _run(self, job: int, request: Call[Any]) -> Any:
        self._stop_if_cancelled(job)
        function, arguments = request.function, dict(request.kwargs)
        if "progress" in inspect.signature(function).parameters:
            arguments["progress"] = self._progress_of(job)
        result = function(*request.args, **arguments)
        if not isinstance(result, Generator):
            return result
        with closing(result):
            while True:
                try:
                    item = next(result)
                except StopIteration as end:
                    return end.value
                self._stop_if_cancelled(job)
                self._send(Kind.PARTIAL, job, item)

    def _progress_of(self, job: int) -> Callable[[int, int, str], None]:
        last_time, last_activity = 0.0, ""

        def progress(done: int, total: int, activity: str) -> None:
            nonlocal last_time, last_activity
            self._stop_if_cancelled(job)
            if done == total or activity != last_activity or time.monotonic() - last_time > _PROGRESS_EVERY_S:
                last_time, last_activity = time.monotonic(), activity
                self._send(Kind.PROGRESS, job, (done, total, activity))

        return progress

    def _stop_if_cancelled(self, job: int) -> None:
        if job <= self._cancelled_up_to:
            raise _Cancelled

    def _send(self, kind: Kind, job: int, value: Any = None) -> None:
        data = encode(kind, job, value)
        with self._sending, suppress(OSError):  # the panel has gone, and `_listen` is about to end the process
            self._replies.write(data)
            self._replies.flush()

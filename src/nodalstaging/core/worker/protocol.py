"""What passes between a panel and its own child process: pickles, each after its kind, job and length."""

import pickle
import struct
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

_HEADER = struct.Struct("<BQQ")


class Kind(Enum):
    RUN = auto()  # the value is a Call
    CANCEL = auto()
    PROGRESS = auto()  # (done, total, activity)
    PARTIAL = auto()  # an item that a generator yielded
    NOTICE = auto()  # a sentence on how the input was read
    RESULT = auto()
    REFUSAL = auto()  # an InputError
    FAULT = auto()  # a Fault
    CANCELLED = auto()


@dataclass(frozen=True)
class Message:
    """The value is unpickled only when asked for, so that one which cannot be read fails its job and no other."""

    kind: Kind
    job: int
    pickled: bytearray

    @property
    def value(self) -> Any:
        return pickle.loads(self.pickled)


def encode(kind: Kind, job: int, value: Any = None) -> bytes:
    """Turn a message into bytes for the pipe."""
    pickled = pickle.dumps(value, protocol=5)
    return _HEADER.pack(kind.value, job, len(pickled)) + pickled


class Decoder:
    """Turns bytes, in whatever pieces a pipe delivers them, into messages."""

    def __init__(self) -> None:
        self._bytes = bytearray()

    @property
    def mid_message(self) -> bool:
        return bool(self._bytes)

    def feed(self, data: bytes) -> list[Message]:
        self._bytes += data
        messages = []
        while len(self._bytes) >= _HEADER.size:
            kind, job, length = _HEADER.unpack_from(self._bytes)
            if len(self._bytes) < (end := _HEADER.size + length):
                break
            messages.append(Message(Kind(kind), job, self._bytes[_HEADER.size : end]))
            del self._bytes[:end]
        return messages

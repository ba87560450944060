"""What passes between a panel and its own child process: pickles, each after its length."""

import pickle
import struct
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

_LENGTH = struct.Struct("<Q")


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
    """The value is pickled on its own, so that one which cannot be read fails its job and no other."""

    kind: Kind
    job: int
    pickled: bytes

    @property
    def value(self) -> Any:
        return pickle.loads(self.pickled)


def encode(kind: Kind, job: int, value: Any = None) -> bytes:
    """Turn a message into bytes for the pipe."""
    body = pickle.dumps(Message(kind, job, pickle.dumps(value, protocol=5)), protocol=5)
    return _LENGTH.pack(len(body)) + body


class Decoder:
    """Turns bytes, in whatever pieces a pipe delivers them, into messages."""

    def __init__(self) -> None:
        self._bytes = bytearray()

    def feed(self, data: bytes) -> list[Message]:
        self._bytes += data
        messages = []
        while len(self._bytes) >= _LENGTH.size:
            end = _LENGTH.size + _LENGTH.unpack_from(self._bytes)[0]
            if len(self._bytes) < end:
                break
            messages.append(pickle.loads(self._bytes[_LENGTH.size : end]))
            del self._bytes[:end]
        return messages

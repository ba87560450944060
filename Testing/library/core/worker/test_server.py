import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodalstaging.core.imaging.cleaning import SeparateNodesError
from nodalstaging.core.worker.calls import call
from nodalstaging.core.worker.packages import MissingPackagesError
from nodalstaging.core.worker.protocol import Decoder, Kind, encode
from nodalstaging.core.worker.server import READY
from support import jobs
from support.slicer_app import TESTING


class Server:
    def __init__(self):
        start = "import sys; from nodalstaging.core.worker.server import main; main(sys.argv[1])"
        command = [sys.executable, "-c", start, str(TESTING)]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        assert self.process.stdout.readline() == READY
        self.decoder, self.job = Decoder(), 0

    def start(self, name, **arguments):
        self.job += 1
        self.process.stdin.write(encode(Kind.RUN, self.job, call(getattr(jobs, name), **arguments)))

    def replies(self):
        while data := os.read(self.process.stdout.fileno(), 1 << 16):
            for message in self.decoder.feed(data):
                yield message.kind, message.value
                if message.kind not in (Kind.PROGRESS, Kind.PARTIAL):
                    return

    def run(self, name, **arguments):
        self.start(name, **arguments)
        return list(self.replies())

    def close(self):
        self.process.stdin.close()
        self.process.stdout.close()
        return self.process.wait(30)


@pytest.fixture(scope="module")
def server():
    running = Server()
    yield running
    running.close()


def test_a_job_returns_its_value_and_its_module_is_kept_for_the_next(server):
    array = np.arange(300_000)
    [(kind, (value, first))] = server.run("echo", value=array)
    assert kind is Kind.RESULT
    assert np.array_equal(value, array)
    assert server.run("echo", value="é") == [(Kind.RESULT, ("é", first + 1))]


def test_a_generator_streams(server):
    assert server.run("count", up_to=2) == [(Kind.PARTIAL, 0), (Kind.PARTIAL, 1), (Kind.RESULT, "all")]


def test_a_refusal_keeps_its_kind_and_sentences(server):
    [(kind, error)] = server.run("refuse", separate=True)
    assert (kind, type(error), error.problems) == (Kind.REFUSAL, SeparateNodesError, ("First.", "Second."))
    assert isinstance(server.run("lack")[0][1], MissingPackagesError)


def test_a_fault_is_logged_without_its_text(server, caplog):
    [(kind, fault)] = server.run("fail")
    assert kind is Kind.FAULT
    assert "Patient 123" in str(fault.report())
    assert "KeyError" in caplog.text
    assert "Patient" not in caplog.text


def test_a_cancelled_job_stops_and_the_next_one_runs(server):
    server.start("endless")
    replies = server.replies()
    assert next(replies) == (Kind.PROGRESS, (1, 2, "Working"))
    server.process.stdin.write(encode(Kind.CANCEL, server.job))
    assert list(replies)[-1][0] is Kind.CANCELLED
    assert server.run("count", up_to=0) == [(Kind.RESULT, "all")]


def test_the_worker_ends_with_its_input_even_during_a_job():
    server = Server()
    server.run("count", up_to=0)
    server.start("deaf")
    assert server.close() == 0


@given(st.lists(st.binary()), st.integers(1, 200))
def test_messages_survive_any_division_into_pieces(values, piece):
    stream, decoder = b"".join(encode(Kind.PARTIAL, 1, value) for value in values), Decoder()
    messages = [each for start in range(0, len(stream), piece) for each in decoder.feed(stream[start : start + piece])]
    assert [message.value for message in messages] == values

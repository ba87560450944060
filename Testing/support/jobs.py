"""Functions for a worker to run in tests."""

import os
import time

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.cleaning import SeparateNodesError

calls = []


def echo(value):
    print("noise on standard output")
    calls.append(value)
    return value, len(calls)


def count(up_to):
    yield from range(up_to)
    return "all"


def endless(progress):
    while True:
        progress(1, 2, "Working")
        time.sleep(0.01)


def deaf():
    time.sleep(600)


def refuse(separate=False):
    raise (SeparateNodesError if separate else InputError)("First.", "Second.")


def fail():
    raise KeyError("/scans/Patient 123")


def lack():
    raise ModuleNotFoundError(name="matplotlib")


def crash():
    os._exit(3)

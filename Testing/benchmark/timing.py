"""What every part of the benchmark measures with."""

import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass

EARLIER_PYTHON = os.environ.get("NODALSTAGING_BASELINE_PYTHON")  # has an earlier version installed


@dataclass(frozen=True)
class Figure:
    what: str
    value: float
    unit: str = "s"
    baseline: str = ""  # the alternative that was timed in the same run
    baseline_value: float | None = None
    at_most: float | None = None  # target for the value
    at_least_times: float | None = None  # target for baseline_value / value


def median_seconds(*actions, repeats=5, warm_up=True):
    """Each action's median time. They take turns, so that a slow spell of the machine hits them all."""
    for action in actions if warm_up else ():
        action()
    times = [[] for _ in actions]
    for _ in range(repeats):
        for action, record in zip(actions, times, strict=True):
            start = time.perf_counter()
            action()
            record.append(time.perf_counter() - start)
    return [statistics.median(record) for record in times]


def command(*words, python=sys.executable):
    """An action that runs a command in a new process."""
    return lambda: subprocess.run([python, "-m", "nodalstaging", *map(str, words)], check=True, capture_output=True)


def peak_megabytes(*words):
    """A command's peak resident memory. A small launcher starts it, since a child inherits its parent's peak."""
    launcher = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, capture_output=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    launch = [sys.executable, "-c", launcher, sys.executable, "-m", "nodalstaging", *map(str, words)]
    return int(subprocess.check_output(launch)) * (1 if sys.platform == "darwin" else 1024) / 1e6

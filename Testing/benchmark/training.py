"""Training steps beside the same network on the whole box, and the commands that use the demo's files."""

import itertools
import statistics
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import torch

from benchmark.timing import Figure, command, median_seconds, peak_megabytes
from nodalstaging.core.progress import no_progress
from nodalstaging.ene.dualnet.architecture import dualnet
from nodalstaging.ene.dualnet.inputs import network_inputs
from nodalstaging.ene.training.examples import load_examples
from nodalstaging.ene.training.network import DualNet, covering_window
from nodalstaging.samples.cohort import FIRST_TEST_SEED, synthetic_cohort

ONCE = {"repeats": 1, "warm_up": False}
WHOLE_BOX = "eager PyTorch on the whole box"


def run():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        examples = load_examples(synthetic_cohort(4, FIRST_TEST_SEED), folder / "cache", no_progress)
        return [step(examples, 1 / 16), step(examples[:2], 1.0), *commands(folder)]


def step(examples, width):
    network, inputs = DualNet(dualnet(width)), [network_inputs(each.region) for each in examples]
    box, small = (torch.from_numpy(np.stack([getattr(each, name) for each in inputs])) for name in ("box", "small"))
    window = covering_window([each.in_box for each in inputs])

    def forward_and_back(seen, where):
        network(seen, small, torch.zeros(len(small)), where).sum().backward()

    actions = partial(forward_and_back, box[:, *window], window), partial(forward_and_back, box, None)
    ours, theirs = median_seconds(*actions, repeats=3)
    return Figure(f"Training step, width {width:g}, {len(examples)} nodes", ours, "s", WHOLE_BOX, theirs, None, 2)


def commands(folder):
    names = (folder / f"demo{number}" for number in itertools.count())
    seconds = statistics.median(median_seconds(*(command("demo", "--out", next(names)) for _ in range(3)), **ONCE))
    yield Figure("`demo`, cold", seconds, at_most=30)
    yield Figure("`demo`, peak memory", peak_megabytes("demo", "--out", next(names)), "MB", at_most=800)
    cohort = folder / "demo0" / "labelled.csv", "--model", folder / "demo0" / "demo_model.onnx"
    calibrate = command("model", "calibrate", *cohort, "--out", folder / "calibrated.onnx")
    times = median_seconds(calibrate, command("model", "evaluate", *cohort), **ONCE)
    for what, seconds in zip(("calibrate", "evaluate"), times, strict=True):
        yield Figure(f"`model {what}`, cold, demo model, 20 scans", seconds)

"""Kills a reader again and again at random moments, and checks the pack after each kill.

Run as `python -m support.study_kills PACK SCRATCH KILLS`. It is a program of its own, so that it forks with no threads.
"""

import json
import os
import random
import shutil
import signal
import sys
import time
import traceback
from pathlib import Path

from nodalstaging.study.journal import Journal
from nodalstaging.study.pack import OpenPack, journal_owner, read_manifest
from nodalstaging.study.reading import Reading
from nodalstaging.study.voxels import load_scan
from support.study import opened, rule_score


def all_actions(manifest):
    """What an uninterrupted reader does: each item's score, then the lock, step by step."""
    return [
        [step.case, step.condition.value, item, item and rule_score(manifest.reader, step, item)]
        for step in manifest.steps
        for item in (*(node.id for node in manifest.nodes[step.case]), "scan", None)
    ]


def next_action(reading):
    item = None if all(reading.answer(each).score for each in reading.items) else reading.item
    score = item and rule_score(reading.pack.manifest.reader, reading.step, item)
    return [reading.step.case, reading.step.condition.value, item, score]


def read_until_killed(pack, confirmations):
    reading = Reading(OpenPack(pack))
    os.write(confirmations, b"!")
    while reading.step:
        reading.present()
        score = next_action(reading)[-1]
        reading.score(score) if score else reading.lock()
        os.write(confirmations, b".")
    signal.pause()


def stored_actions(pack, manifest):
    events = Journal(pack / "answers.sqlite", journal_owner(manifest.study, manifest.reader)).unseen()
    return [
        [event.data["case"], event.data["condition"], event.data.get("item"), event.data.get("answer", {}).get("score")]
        for event in events
        if event.kind in ("answer", "lock")
    ]


def kill_once(pack, rng, actions_left):
    """The number of actions that the reader was told were saved."""
    listen, speak = os.pipe()
    if not (child := os.fork()):
        try:
            read_until_killed(pack, speak)
        except Exception:
            traceback.print_exc()
        finally:
            os._exit(1)
    os.close(speak)
    # Paced by the reader itself, so that kills land in every part of an action on a fast or a slow disk.
    heard, pace_s = b"", 0.005
    for _ in range(rng.randint(0, min(4, actions_left))):
        start = time.perf_counter()
        heard += os.read(listen, 1)
        pace_s = time.perf_counter() - start
    time.sleep(rng.uniform(0, min(1.5 * pace_s, 0.05)))
    os.kill(child, signal.SIGKILL)
    assert os.waitpid(child, 0)[1] == signal.SIGKILL, "the reader failed by itself"
    with os.fdopen(listen, "rb") as pipe:
        return (heard + pipe.read()).count(b".")


def main(template, scratch, kills):
    manifest, rng, pack = read_manifest(template), random.Random(0), scratch / "killed"
    expected = all_actions(manifest)
    load_scan(template, manifest.steps[0].case)  # so that no reader is killed while it imports the codec
    stored, tally = expected, {"kills": 0, "confirmed": 0, "kills_inside_a_write": 0}
    while tally["kills"] < kills:
        if stored == expected:
            shutil.rmtree(pack, ignore_errors=True)
            shutil.copytree(template, pack)
            stored = []
        before, confirmed = len(stored), kill_once(pack, rng, len(expected) - len(stored))
        tally["kills_inside_a_write"] += (pack / "answers.sqlite-journal").exists()
        stored = stored_actions(pack, manifest)
        assert stored == expected[: len(stored)], "an answer was doubled, skipped or changed"
        # One more may have reached the disk just before it could be confirmed.
        assert len(stored) - before in (confirmed, confirmed + 1), "a confirmed answer was lost"
        with opened(pack) as reading:
            assert ([next_action(reading)] if reading.step else []) == expected[len(stored) : len(stored) + 1]
        tally["kills"] += before + confirmed < len(expected)  # a reader who had finished was not interrupted
        tally["confirmed"] += confirmed
    print(json.dumps(tally))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))

"""Small studies on tiny scans, and a reader who answers by rule."""

import hashlib
import shutil
from contextlib import contextmanager
from dataclasses import asdict

import numpy as np

from nodalstaging.core.files.table_output import write_csv
from nodalstaging.core.imaging.nodes import write_nodes
from nodalstaging.core.imaging.scans import write_volume
from nodalstaging.core.imaging.volume import Node, Volume
from nodalstaging.study.creation import create_study
from nodalstaging.study.journal import Event, Journal
from nodalstaging.study.pack import OpenPack
from nodalstaging.study.packing import pack_study
from nodalstaging.study.protocol import Protocol
from nodalstaging.study.reading import Reading
from nodalstaging.study.record import Study
from nodalstaging.study.voxels import scan_path

READERS = ("R1", "R2")
# Each name is a secret that no pack may hold. The first node lies lower in the neck than the second.
NODES = (("big one with ENE", "ene", 2.5, (-12, 0, -12)), ("small reactive", "benign", None, (12, 4, 10)))
SPACING_MM = np.array([1.0, 1.0, 2.5])


def tiny_scan(seed, shape=(24, 56, 56)):
    affine = np.diag([*SPACING_MM, 1.0])
    affine[:3, 3] = -(np.array(shape[::-1]) - 1) * SPACING_MM / 2
    voxels = np.random.default_rng(seed).normal(-80, 20, shape).astype(np.int16)
    voxels[:, :3] = -1000
    return Volume(voxels, affine)


def ball(scan, centre_lps, radius_mm, name="node"):
    x, y, z = (
        scan.affine[axis, 3] + scan.spacing_mm[axis] * np.arange(scan.voxels.shape[2 - axis]) - centre_lps[axis]
        for axis in range(3)
    )
    return Node(name, Volume(z[:, None, None] ** 2 + y[:, None] ** 2 + x**2 <= radius_mm**2, scan.affine))


def write_cases(folder, count=3, practice=0, shape=(24, 56, 56)):
    """The rows of a fully annotated spreadsheet, with their files. Even cases have both nodes, odd ones the second."""
    rows = []
    for number in range(count + practice):
        scan, described = tiny_scan(number, shape), NODES[number % 2 :]
        nodes = [ball(scan, centre, 8 if label == "ene" else 5, name) for name, label, _, centre in described]
        for node in nodes:
            scan.voxels[node.mask.voxels] += 130 + 5 * (number % 20)
        stem = f"hospital-file-{number}"
        write_volume(scan, folder / f"{stem}.nrrd")
        write_nodes(nodes, folder / f"{stem}.seg.nrrd")
        case = {"id": f"CASE-{number:03}", "patient": f"MRN-{number:05}", "ct": f"{stem}.nrrd"}
        case |= {"mask": f"{stem}.seg.nrrd", "practice": number >= count, "patient_ene": number % 2 == 0}
        rows += [
            {**case, "node": name, "level": "IIA", "pathology": label, "extent_mm": extent, "certain": True}
            for name, label, extent, _ in described
        ]
    return rows


def write_sheet(path, rows):
    write_csv(path, list(dict.fromkeys(column for row in rows for column in row)), rows)
    return path


def make_study(folder, model, rows=None, readers=READERS, frozen=True, **protocol):
    rows = rows or write_cases(folder / "source")
    sheet, study = write_sheet(folder / "source" / "cases.csv", rows), folder / "study"
    create_study(study, sheet, Protocol("Trial", **protocol), readers, "Coordinator", model)
    if frozen:
        from nodalstaging.study.freezing import freeze_study

        freeze_study(study, device="cpu")
    return study


def make_packs(folder, model, **options):
    study = make_study(folder, model, **options)
    return study, pack_study(study, folder / "packs")


def grow_study(folder, scans):
    """Repeat a frozen study's cases under new names until it has this many, with no model run."""
    study = Study(folder)
    originals, events = list(study.cases.values()), []
    frozen = {case.code: case.frozen.stored() for case in originals}
    for number in range(len(originals), scans):
        case, code = originals[number % len(originals)], f"{number:012x}"
        facts = {name: value for name, value in vars(case).items() if name not in ("versions", "truth", "frozen")}
        records = [
            ("case", facts | {"code": code, "id": f"COPY-{number}", "patient": code, "patient_given": code}),
            ("contours", {"case": code, "contours": [asdict(contour) for contour in case.contours]}),
            ("patient", {"patient": code, "ene": study.patients[case.patient]}),
            *(("truth", {"case": code, "node": node, "truth": asdict(truth)}) for node, truth in case.truth.items()),
        ]
        events += [Event(kind, study.coordinator, data) for kind, data in records]
        frozen[code] = frozen[case.code]
        scan_path(folder, code).hardlink_to(scan_path(folder, case.code))
    data = {"model": asdict(study.model), "model_path": str(study.model_path), "cases": frozen, "aided_first": {}}
    study.record(*events, Event("frozen", study.coordinator, data, study.model_sha256))
    return folder


def copy_of(folder, target):
    return shutil.copytree(folder, target)


@contextmanager
def opened(folder, kind=Reading, **options):
    pack = OpenPack(folder)
    try:
        yield kind(pack, **options)
    finally:
        pack.close()


def rule_score(reader, step, item):
    """Differs from answer to answer, so that one stored in the wrong place is noticed."""
    return 1 + hashlib.sha256(f"{reader}{step.case}{step.condition}{item}".encode()).digest()[0] % 4


def read_steps(reading, count=None, score=rule_score):
    """Lock `count` steps, or all. Returns the scores given, by case code, condition and item."""
    given = {}
    while reading.step and count != 0:
        step = reading.step
        reading.present()
        for item in reading.items:
            reading.go_to(item)
            given[step.case, step.condition, item] = score(reading.pack.manifest.reader, step, item)
            reading.score(given[step.case, step.condition, item])
        reading.lock()
        count = count and count - 1
    return given


def read_pack(folder, count=None, score=rule_score):
    with opened(folder) as reading:
        return read_steps(reading, count, score)


def read_in_one_transaction(folder, steps_left=0):
    """By the real rules, but fast enough for thousands of scans. Returns the events."""
    pack, events = OpenPack(folder), []
    pack.record = lambda *new: (events.extend(new), [pack.sheet.add(event) for event in new])
    scan = pack.scan(pack.manifest.steps[0].case)
    pack.scan, pack.prefetch = lambda _code: scan, lambda _code: None
    read_steps(Reading(pack), len(pack.manifest.steps) - steps_left)
    pack.close()
    Journal(folder / "answers.sqlite", pack.manifest.owner).merge(events)
    return events

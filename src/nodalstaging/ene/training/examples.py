"""Labelled nodes on the network's grid, cached on disk so that each scan is read once."""

import hashlib
import json
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from nodalstaging import __version__
from nodalstaging.core.cases.sameness import scan_fingerprint
from nodalstaging.core.files.records import load_record
from nodalstaging.core.files.writing import whole_file
from nodalstaging.core.imaging.synthetic_mark import is_synthetic
from nodalstaging.core.progress import Progress
from nodalstaging.ene.dualnet.inputs import Region, network_inputs, node_region
from nodalstaging.ene.training.augmentation import MARGIN_MM
from nodalstaging.ene.training.labelled import LabelledCohort, NodeLabel, ScanSource, refuse_repeated_scans

_CACHE_VERSION = 3
_ARRAYS = ("hu", "contour", "dilated")


@dataclass(frozen=True)
class Example:
    region: Region
    truth: NodeLabel
    fingerprint: str  # of its scan
    synthetic: bool


def load_examples(cohort: LabelledCohort, cache: Path, progress: Progress) -> list[Example]:
    """Prepare every node, from the cache where its files are unchanged."""
    scans = list(cohort.map(partial(_cached, cache), "Preparing scans", progress))
    for outdated in set(cache.glob("?" * 24 + ".npz")) - {_cache_file(cache, source) for source in cohort.scans}:
        outdated.unlink()
    refuse_repeated_scans((examples[0].fingerprint for examples in scans), cohort)
    return [example for examples in scans for example in examples]


def digest(*parts: object) -> str:
    """Names a file after all that its contents depend on, this version of the package included."""
    return hashlib.sha256(repr((__version__, _CACHE_VERSION, parts)).encode()).hexdigest()[:24]


def _cache_file(cache: Path, source: ScanSource) -> Path:
    return cache / f"{digest(source.key)}.npz"


def _cached(cache: Path, source: ScanSource) -> list[Example]:
    path = _cache_file(cache, source)
    try:
        return _read(path, source.patient)
    except (OSError, EOFError, BadZipFile, KeyError, ValueError):
        _write(path, source)
        return _read(path, source.patient)


def _write(path: Path, source: ScanSource) -> None:
    scan = source.read()
    arrays: dict[str, NDArray] = {}
    for number, (node, _) in enumerate(scan.nodes):
        region = node_region(scan.ct, node, MARGIN_MM)
        network_inputs(region)  # refuses now what would stop the training later
        used = np.flatnonzero(region.contour.any(axis=(1, 2)))
        slices = slice(used[0], used[-1] + 1)
        arrays |= {f"{name}{number}": getattr(region, name)[slices] for name in _ARRAYS}
    # Nothing of the patient's ID is stored: a short one is soon recovered from its hash.
    truths = [{"pathology": truth.pathology, "hpv": truth.hpv} for _, truth in scan.nodes]
    arrays["facts"] = np.array(json.dumps([truths, scan_fingerprint(scan.ct), is_synthetic(scan.ct)]))
    with whole_file(path) as draft:
        np.savez(draft, allow_pickle=False, **arrays)


def _read(path: Path, patient: str) -> list[Example]:
    with path.open("rb") as file, np.load(file) as stored:
        truths, fingerprint, synthetic = json.loads(str(stored["facts"]))
        arrays = ({name: stored[f"{name}{number}"] for name in _ARRAYS} for number in range(len(truths)))
        return [
            Example(
                Region("node", affine=np.eye(4), **region),
                load_record(NodeLabel, truth | {"patient": patient}),
                fingerprint,
                synthetic,
            )
            for region, truth in zip(arrays, truths, strict=True)
        ]

"""A small synthetic reader study that a newcomer can read in a few minutes."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nodalstaging.core.cases.pathology import Pathology
from nodalstaging.core.files.table_output import write_csv
from nodalstaging.core.imaging.nodes import write_nodes
from nodalstaging.core.imaging.scans import write_volume
from nodalstaging.core.progress import Progress, no_progress
from nodalstaging.ene.demo_model import DEMO_MODEL
from nodalstaging.samples.neck import neck_case
from nodalstaging.study.answers import WHOLE_SCAN
from nodalstaging.study.collecting import collect
from nodalstaging.study.creation import create_study
from nodalstaging.study.freezing import freeze_study
from nodalstaging.study.pack import OpenPack
from nodalstaging.study.packing import pack_study
from nodalstaging.study.protocol import Protocol
from nodalstaging.study.questions import ready_made
from nodalstaging.study.reading import Reading
from nodalstaging.study.record import Study

NEWCOMER = "Newcomer"
SIMULATED_READERS = ("Simulated reader 1", "Simulated reader 2", "Simulated reader 3")
_FIRST_SEED = 20
_CASES = (  # the first is for practice
    ("ene", "benign"),
    ("metastatic", "ene"),
    ("benign", "metastatic"),
    ("ene", "benign", "metastatic"),
    ("metastatic",),
    ("ene", "ene"),
    ("metastatic", "benign"),
)
_SUSPICION = {Pathology.BENIGN: 1.4, Pathology.METASTATIC: 2.3, Pathology.ENE: 3.0}


@dataclass(frozen=True)
class SampleStudy:
    study: Path
    packs: tuple[Path, ...]  # the newcomer's, unread, comes first


def write_sample_study(
    folder: Path, *, simulate_readers: bool = False, progress: Progress = no_progress
) -> SampleStudy:
    """Write `folder`/coordinator and `folder`/packs. Simulated readers score by a seeded rule."""
    study, others = folder / "coordinator", SIMULATED_READERS if simulate_readers else ()
    protocol = Protocol(
        "Sample study on synthetic scans",
        questions=ready_made("signs", "comment"),
        cannot_assess=True,
        instructions="These scans are synthetic. The first is for practice, and shows its truth after the lock.",
        show_axes=True,
    )
    with tempfile.TemporaryDirectory() as scratch:
        cases = _write_cases(Path(scratch), progress)
        create_study(study, cases, protocol, (NEWCOMER, *others), "Sample coordinator", DEMO_MODEL, progress)
        freeze_study(study, device="cpu", progress=progress)
        simulated = pack_study(study, Path(scratch) / "packs", others) if others else []
        pathology = {
            node: truth.pathology for case in Study(study).cases.values() for node, truth in case.truth.items()
        }
        for seed, pack in enumerate(simulated):
            _simulate(pack, pathology, seed)
        collect(study, simulated)
    return SampleStudy(study, tuple(pack_study(study, folder / "packs", [NEWCOMER], progress=progress)))


def _write_cases(folder: Path, progress: Progress) -> Path:
    rows: list[dict[str, object]] = []
    for number, labels in enumerate(_CASES):
        progress(number, len(_CASES), "Drawing synthetic scans")
        case = neck_case(_FIRST_SEED + number, labels, pixel_mm=0.7, slice_mm=(2.5, 3.0)[number % 2])
        ct, mask = f"{number}.nrrd", f"{number}.seg.nrrd"
        write_volume(case.ct, folder / ct)
        write_nodes([each.node for each in case.nodes], folder / mask)
        about = {"id": f"sample{number}", "ct": ct, "mask": mask, "practice": number == 0, "maker": case.ct.facts.maker}
        rows += [
            {**about, "patient_ene": "ene" in labels, "node": each.node.name, "level": each.level}
            | {"pathology": each.label, "extent_mm": each.ene_extent_mm}
            for each in case.nodes
        ]
    write_csv(folder / "cases.csv", list(rows[0]), rows)
    return folder / "cases.csv"


def _simulate(folder: Path, pathology: Mapping[str, Pathology | None], seed: int) -> None:
    """A noisy look at the truth, and then, often, one step toward the model's call."""
    pack = OpenPack(folder)
    try:
        reading = Reading(pack)
        while reading.step:
            shown, scores = reading.present(), list[int]()
            for node in reading.items[:-1]:
                rng = np.random.default_rng([seed, *_shape(shown.nodes[node].mask.voxels), len(shown.assistance)])
                if (first := reading.earlier_answer(node)) and first.score:
                    score = first.score + (rng.random() < 0.6) * (1 if shown.assistance[node].ene_call else -1)
                else:
                    score = round(rng.normal(_SUSPICION[pathology[node] or Pathology.BENIGN], 0.8))
                scores.append(int(np.clip(score, 1, 4)))
                reading.score(scores[-1])
            reading.go_to(WHOLE_SCAN)
            reading.score(max(scores))
            reading.lock()
    finally:
        pack.close()


def _shape(mask: np.ndarray) -> Sequence[int]:
    """Seeds a node's draw, since its id and its place in the order differ from run to run."""
    return [*mask.shape, int(mask.sum())]

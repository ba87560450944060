"""The demo's scans and tables, as files that every command can be tried on."""

import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from nodalstaging.core.files.table_output import write_csv
from nodalstaging.core.imaging.nodes import write_nodes
from nodalstaging.core.imaging.scans import write_volume
from nodalstaging.core.progress import Progress
from nodalstaging.ene.demo_model import DEMO_MODEL
from nodalstaging.samples.chest import ChestCase
from nodalstaging.samples.lung_cohort import synthetic_patients, write_sample_cohorts
from nodalstaging.samples.neck import MOST_NODES, NeckCase, neck_case

_SHOWN_LABELS = (("ene", "benign"), ("metastatic", "ene"), ("benign", "metastatic"))
_LABELLED_SCANS = 20  # enough to try calibration, evaluation and training on
_FIRST_SEED = 103


def write_neck_files(folder: Path, progress: Progress) -> dict[str, NeckCase]:
    """Write the necks and their lists, and return the first few by name: those of manifest.csv."""
    shown, scans, labelled = {}, [], []
    for place, case in enumerate(_necks()):
        progress(place, _LABELLED_SCANS, "Drawing synthetic scans")
        name = f"case{place + 1}"
        paths = {"id": name, "ct": f"neck/{name}_ct.nrrd", "mask": f"neck/{name}_nodes.seg.nrrd", "patient": name}
        if place < len(_SHOWN_LABELS):
            shown[name] = case
            scans.append(paths)
        write_volume(case.ct, folder / paths["ct"])
        write_nodes([each.node for each in case.nodes], folder / paths["mask"])
        about = {"hpv": ("positive", "negative")[place % 2], "maker": case.ct.facts.maker}
        labelled += [paths | {"node": each.node.name, "pathology": each.label} | about for each in case.nodes]
    write_csv(folder / "manifest.csv", list(scans[0]), scans)
    for_study = [
        scan | {"node": each.node.name, "pathology": each.label, "patient_ene": "ene" in labels}
        for scan, case, labels in zip(scans, shown.values(), _SHOWN_LABELS, strict=True)
        for each in case.nodes
    ]
    write_csv(folder / "study_cases.csv", list(for_study[0]), for_study)
    write_csv(folder / "labelled.csv", list(labelled[0]), labelled)
    shutil.copyfile(DEMO_MODEL, folder / DEMO_MODEL.name)
    return shown


def _necks() -> Iterator[NeckCase]:
    """They are drawn on another thread, while the earlier ones are written."""

    def draw(place: int) -> NeckCase:
        if place < len(_SHOWN_LABELS):
            return neck_case(_FIRST_SEED + place, _SHOWN_LABELS[place], pixel_mm=0.5, slice_mm=2.5)
        return neck_case(_FIRST_SEED + place, MOST_NODES, pixel_mm=0.9, slice_mm=(2.0, 2.5, 3.0)[place % 3])

    with ThreadPoolExecutor(1) as painter:
        yield from painter.map(draw, range(_LABELLED_SCANS))


def write_lung_files(folder: Path, chest: ChestCase) -> None:
    """Write the chest and the lists of patients."""
    write_volume(chest.ct, folder / "chest" / "ct.nrrd")
    write_volume(chest.pet, folder / "chest" / "pet.nrrd")
    write_nodes([chest.tumour], folder / "chest" / "tumour.seg.nrrd")
    write_nodes([each.node for each in chest.nodes], folder / "chest" / "nodes.seg.nrrd")
    columns = ("id", "age", "histology", "location", "ct", "pet")
    write_csv(folder / "patients.csv", columns, synthetic_patients({"Synthetic": (12, 0.0)}))
    write_sample_cohorts(folder)

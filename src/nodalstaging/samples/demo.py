"""The whole product on synthetic cases: screening, lung staging and a reader study."""

from dataclasses import dataclass, replace
from pathlib import Path

from nodalstaging.core.imaging.volume import Volume
from nodalstaging.core.predictions.result import NodeResult
from nodalstaging.core.progress import Progress
from nodalstaging.ene.demo_model import DEMO_MODEL
from nodalstaging.ene.dualnet.card import ModelCard
from nodalstaging.ene.screener import Screener
from nodalstaging.lung.assessment import Assessment, assess
from nodalstaging.lung.case import TUMOUR, LungCase, Mark
from nodalstaging.lung.findings import MarkedImages, MarkedRegion, read_images
from nodalstaging.samples.chest import ChestCase, chest_case
from nodalstaging.samples.demo_files import write_lung_files, write_neck_files
from nodalstaging.samples.neck import NeckNode
from nodalstaging.samples.study import SampleStudy, write_sample_study


@dataclass(frozen=True)
class ScreenedSample:
    case: str
    ct: Volume
    planted: NeckNode
    result: NodeResult


@dataclass(frozen=True)
class Demo:
    card: ModelCard
    screened: list[ScreenedSample]
    chest: ChestCase
    lung: Assessment
    study: SampleStudy


def run_demo(folder: Path, progress: Progress) -> Demo:
    """Run every feature, and leave the sample files and the study in `folder`."""
    screener = Screener(DEMO_MODEL, device="cpu")
    screened = [
        ScreenedSample(name, case.ct, planted, screener.screen(case.ct, planted.node))
        for name, case in write_neck_files(folder, progress).items()
        for planted in case.nodes
    ]
    chest = chest_case()
    write_lung_files(folder, chest)
    study = write_sample_study(folder / "study", simulate_readers=True, progress=progress)
    return Demo(screener.card, screened, chest, stage_chest(chest), study)


def stage_chest(chest: ChestCase) -> Assessment:
    """Stage as a reader would who marks the tumour, the hilum and the nodes, and accepts the proposed location."""
    nodes = {each.node.name: MarkedRegion(each.node, chest.ct, chest.pet) for each in chest.nodes}
    findings = read_images(MarkedImages(nodes, MarkedRegion(chest.tumour, chest.ct), chest.hilum_lps_mm, ct=chest.ct))
    marks = {name: Mark(name, name, station=name) for name in nodes} | {TUMOUR: Mark(TUMOUR, chest.tumour.name)}
    case = LungCase(age_years=chest.age_years, histology=chest.histology, marks=marks)
    return assess(replace(case, confirmed_location=assess(case, findings).proposal.value), findings)

"""The synthetic PET/CT as a finished lung case."""

from typing import TYPE_CHECKING

from nodalstaging.core.imaging.volume import Node
from nodalstaging.core.mrml import segments
from nodalstaging.core.mrml.volumes import add_volume
from nodalstaging.lung.case import TUMOUR
from nodalstaging.lung.scene.marks import MarkSource
from nodalstaging.lung.scene.pet import add_pet
from nodalstaging.lung.scene.session import COLOURS, NODE, TUMOUR_NAME, LungSession

if TYPE_CHECKING:
    from nodalstaging.samples.chest import ChestCase


def open_sample(session: LungSession, sample: "ChestCase") -> None:
    """Put the sample into the scene as the open case."""
    scene = session.scene
    session.choose_ct(add_volume(scene, sample.ct, scene.GetUniqueNameByString("Synthetic chest CT")))
    session.choose_pet(add_pet(scene, sample.pet, "Synthetic PET", "The PET is synthetic, in SUVbw."))
    contours = session.stroke_target(NODE).segmentation_node

    def mark(kind: str, node: Node) -> str:
        return session.add_mark(kind, MarkSource(contours, segments.add_segment(contours, node, COLOURS[kind])))

    mark(TUMOUR, Node(TUMOUR_NAME, sample.tumour.mask))
    for number, planted in enumerate(sample.nodes, start=1):
        key = mark(NODE, Node(f"Node {number}", planted.node.mask))
        session.keep(session.case.with_mark_changed(key, station=planted.node.name))
    session.new_hilum(sample.hilum_lps_mm)
    session.change(age_years=float(sample.age_years), histology=sample.histology, confirmed_location="peripheral")

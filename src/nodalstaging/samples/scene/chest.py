"""The synthetic PET/CT as a lung case."""

from typing import TYPE_CHECKING

from nodalstaging.core.imaging.volume import Node
from nodalstaging.core.mrml import segments
from nodalstaging.core.mrml.volumes import add_volume
from nodalstaging.lung.case import TUMOUR
from nodalstaging.lung.pet_match import ScanIdentity
from nodalstaging.lung.scene import case_marks, case_pet
from nodalstaging.lung.scene.case_marks import COLOURS, NODE, TUMOUR_NAME
from nodalstaging.lung.scene.marks import MarkSource
from nodalstaging.lung.scene.pet import add_pet, set_identity
from nodalstaging.lung.scene.session import LungSession

if TYPE_CHECKING:
    from nodalstaging.samples.chest import ChestCase


def open_sample_scans(session: LungSession, sample: "ChestCase") -> None:
    """Put the sample's CT and PET into the scene as the open case, for the reader to stage."""
    scene = session.scene
    ct_node = add_volume(scene, sample.ct, scene.GetUniqueNameByString("Synthetic chest CT"))
    pet_node = add_pet(scene, sample.pet, "Synthetic PET", "The PET is synthetic, in SUVbw.")
    for node in (ct_node, pet_node):
        set_identity(node, ScanIdentity("synthetic", "synthetic", float(sample.age_years)))
    session.choose_ct(ct_node)
    case_pet.choose_pet(session, pet_node)


def open_sample(session: LungSession, sample: "ChestCase") -> None:
    """Put the sample into the scene as a finished case."""
    open_sample_scans(session, sample)
    session.drop_typed_inputs()
    contours = case_marks.stroke_target(session, NODE).segmentation_node

    def mark(kind: str, node: Node) -> str:
        return case_marks.add_mark(
            session, kind, MarkSource(contours, segments.add_segment(contours, node, COLOURS[kind]))
        )

    mark(TUMOUR, Node(TUMOUR_NAME, sample.tumour.mask))
    for number, planted in enumerate(sample.nodes, start=1):
        key = mark(NODE, Node(f"Node {number}", planted.node.mask))
        session.keep(session.case.with_mark_changed(key, station=planted.node.name))
    case_marks.new_hilum(session, sample.hilum_lps_mm)
    session.change(age_years=float(sample.age_years), histology=sample.histology, confirmed_location="peripheral")

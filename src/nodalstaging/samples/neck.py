"""Seeded synthetic neck CTs with labelled nodes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from nodalstaging.core.imaging.volume import Node, ScanFacts, Volume
from nodalstaging.samples import neck_anatomy as anatomy
from nodalstaging.samples.canvas import Canvas
from nodalstaging.samples.neck_nodes import NodePainter, NodePlan, plan_node

MOST_NODES = 4
# Scans for each slice thickness in mm, from table S3 of the paper's supplement.
_SLICE_COUNTS = {5.0: 2, 4.0: 3, 3.75: 3, 3.0: 58, 2.5: 81, 2.0: 16, 1.25: 8, 1.0: 2, 0.75: 2, 0.625: 3}
_LABEL_SHARES = {"benign": 0.35, "metastatic": 0.42, "ene": 0.23}  # 71 of the paper's 313 nodes had ENE
_BLUR_MM = {"Sharp (synthetic)": 0.4, "Standard (synthetic)": 0.5, "Smooth (synthetic)": 0.65}  # by scanner maker


@dataclass(frozen=True)
class NeckNode:
    node: Node  # its mask is cropped, on the CT's grid
    label: str  # "benign", "metastatic" or "ene"
    side: str  # "left" or "right"
    level: str  # "II", "III" or "IV"
    centre_lps_mm: NDArray
    necrotic: bool
    touches: str | None  # "muscle" or "vessel"
    signs: tuple[str, ...]
    sign_lps_mm: NDArray | None  # the middle of the signs, on the node's margin
    ene_extent_mm: float | None


@dataclass(frozen=True)
class NeckCase:
    ct: Volume
    nodes: tuple[NeckNode, ...]


def neck_case(
    seed: int,
    labels: Sequence[str] | int | None = None,
    *,
    slice_mm: float | None = None,
    pixel_mm: float | None = None,
    matted: bool = False,
    necrotic: bool | None = None,
    touches: str | None = None,
) -> NeckCase:
    """Draw a neck with up to four `labels`, or that many nodes. The rest is drawn as in the paper's cohort.

    `matted` presses the first node against the second, and the third against the fourth.
    """
    plan_rng, scanner_rng, rng = np.random.default_rng(seed).spawn(3)
    plans = [plan_node(plan_rng, label) for label in _labels(plan_rng, labels)]
    plans = [
        replace(plan, necrotic=plan.necrotic if necrotic is None else necrotic, touches=touches or plan.touches)
        for plan in plans
    ]
    centres = _centres(plan_rng, plans, matted)

    counts = np.array(list(_SLICE_COUNTS.values()))
    drawn_slice_mm = float(scanner_rng.choice(list(_SLICE_COUNTS), p=counts / counts.sum()))
    drawn_pixel_mm = round(float(np.clip(0.49 * scanner_rng.lognormal(0.03, 0.21), 0.35, 1.15)), 2)
    slice_mm, pixel_mm = slice_mm or drawn_slice_mm, pixel_mm or drawn_pixel_mm
    maker = str(scanner_rng.choice(list(_BLUR_MM)))
    noise_hu = scanner_rng.uniform(6, 11) * (2.5 / slice_mm) ** 0.35

    canvas = Canvas(anatomy.SIZE_MM, (pixel_mm, pixel_mm, slice_mm))
    anatomy.paint_neck(canvas, rng, {side: _bulge_mm(canvas, side, plans, centres) for side in (-1, 1)})
    painters = [NodePainter(canvas, rng, plan, centre) for plan, centre in zip(plans, centres, strict=True)]
    for painter in painters:
        painter.paint_surroundings()
    anatomy.paint_vessels(canvas, rng.uniform(190, 280))
    taken = np.zeros(canvas.voxels.shape, bool)
    nodes = tuple(
        _described(Node(f"Node {number}", canvas.mask(painter.box, painter.paint_node(taken))), plan, centre, painter)
        for number, (plan, centre, painter) in enumerate(zip(plans, centres, painters, strict=True), start=1)
    )
    facts = ScanFacts(modality="CT", units="HU", maker=maker, slice_thickness_mm=slice_mm)
    return NeckCase(canvas.as_ct(rng, noise_hu, _BLUR_MM[maker], facts), nodes)


def _labels(rng: np.random.Generator, labels: Sequence[str] | int | None) -> Sequence[str]:
    if labels is None:
        labels = int(rng.choice([1, 2, 3], p=[0.44, 0.36, 0.2]))  # 313 nodes in 178 scans
    if isinstance(labels, int):
        labels = [str(label) for label in rng.choice(list(_LABEL_SHARES), labels, p=list(_LABEL_SHARES.values()))]
    if len(labels) > MOST_NODES:
        raise ValueError(f"a synthetic neck holds at most {MOST_NODES} nodes")
    return labels


def _centres(rng: np.random.Generator, plans: Sequence[NodePlan], matted: bool) -> list[NDArray]:
    """Each side has an upper and a lower place, beside the jugular vein."""
    first_side = rng.choice([-1, 1])
    places = [(first_side, 1), (first_side, -1), (-first_side, 1), (-first_side, -1)]
    if not matted:
        places = [places[index] for index in (0, *rng.permutation([1, 2, 3]))]
    centres = []
    for plan, (side, up) in zip(plans, places, strict=False):
        radius_x, radius_y, radius_z = plan.radii_mm
        gap_mm = -0.5 if plan.touches == "vessel" else plan.fat_plane_mm
        angle = 0.0 if matted else rng.uniform(-0.35, 0.45)
        x = anatomy.JUGULAR_XY_MM[0] + (anatomy.JUGULAR_RADIUS_MM + gap_mm + radius_x) * np.cos(angle)
        y = anatomy.JUGULAR_XY_MM[1] + (anatomy.JUGULAR_RADIUS_MM + gap_mm + radius_y) * np.sin(angle)
        z = 0.85 * radius_z if matted else rng.uniform(radius_z + 4, max(radius_z + 5, 42 - radius_z))
        centres.append(np.array([side * x, y, up * z + 3]))
    return centres


def _bulge_mm(canvas: Canvas, side: int, plans: Sequence[NodePlan], centres: Sequence[NDArray]) -> NDArray:
    bulge = np.zeros((len(canvas.z), len(canvas.y), 1))
    for plan, (x, y, z) in zip(plans, centres, strict=True):
        if x * side > 0:
            radius_x, radius_y, radius_z = plan.radii_mm
            push_mm = (
                abs(x) + radius_x + plan.fat_plane_mm * (plan.touches != "muscle") - anatomy.STERNOMASTOID_INNER_X_MM
            )
            spread = ((canvas.y - y) / (radius_y + 20)) ** 2 + ((canvas.z - z) / (radius_z + 18)) ** 2
            bulge = (bulge**4 + (max(push_mm, 0) * np.exp(-spread)) ** 4) ** 0.25
    return bulge


def _described(node: Node, plan: NodePlan, centre: NDArray, painter: NodePainter) -> NeckNode:
    return NeckNode(
        node=node,
        label=plan.label,
        side="left" if centre[0] > 0 else "right",
        level="II" if centre[2] > 15 else "III" if centre[2] > -24 else "IV",
        centre_lps_mm=centre,
        necrotic=plan.necrotic,
        touches=plan.touches,
        signs=plan.signs,
        sign_lps_mm=painter.sign_lps_mm,
        ene_extent_mm=round(0.5 + 4 * plan.sign_strength**3, 1) if plan.label == "ene" else None,
    )

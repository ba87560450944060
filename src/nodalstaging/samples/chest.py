"""A seeded synthetic chest CT and PET with a lung tumour and nodes. Positions are LPS mm."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from nodalstaging.core.imaging.volume import Node, ScanFacts, Volume
from nodalstaging.samples.canvas import AIR_HU, BONE_HU, FAT_HU, MARROW_HU, MUSCLE_HU, Canvas

_SIZE_MM = (340.0, 240.0, 220.0)
_LUNG_HU, _BLOOD_HU, _NODE_HU, _TUMOUR_HU = -850.0, 210.0, 62.0, 48.0
_CARINA_MM = (0.0, 0.0, 22.0)
_HILUM_MM = (44.0, 4.0, 2.0)  # on the left; the right is its mirror image
_TUMOUR_MM = (-100.0, 22.0, 32.0)
_PET_BLUR_MM = 2.5
_UPTAKE_SUV = (0.0, 0.45, 0.35, 0.7, 1.9, 1.6, 1.2)  # air, lung, fat, muscle, liver, blood, marrow

# Station, side, centre, short axis in mm and uptake before blurring. 4R is large and hot, 11R is hot only.
_NODES = (
    ("4", "right", (-18.0, -15.0, 42.0), 14.0, 8.0),
    ("7", None, (0.0, 6.0, -3.0), 8.0, 1.6),
    ("11", "right", (-50.0, 17.0, -12.0), 8.5, 9.0),
    ("4", "left", (16.0, -4.0, 36.0), 6.0, 1.4),
)


@dataclass(frozen=True)
class ChestNode:
    node: Node  # its mask is cropped, on the CT's grid
    station: str  # IASLC number
    side: str | None  # None for the subcarinal station
    centre_lps_mm: NDArray
    short_axis_mm: float  # as planted


@dataclass(frozen=True)
class ChestCase:
    """A peripheral right-sided tumour that is N2 on CT and on PET."""

    ct: Volume
    pet: Volume  # SUVbw, on its own coarser grid
    tumour: Node
    nodes: tuple[ChestNode, ...]
    lungs: Volume  # both lungs as one mask, with their vessels and the tumour
    hilum_lps_mm: NDArray  # on the tumour's side
    tumour_side: str = "right"
    age_years: int = 67
    histology: str = "adenocarcinoma"


def chest_case(seed: int = 0) -> ChestCase:
    """Draw a chest PET/CT. The seed moves the tumour a little, and changes the lung vessels and the noise."""
    rng = np.random.default_rng(seed)
    canvas = Canvas(_SIZE_MM, (1.0, 1.0, 2.5))
    _chest_wall(canvas)
    _mediastinal_fat(canvas)
    lungs = canvas.voxels < (_LUNG_HU + FAT_HU) / 2
    lungs &= ~ndimage.binary_dilation(canvas.voxels < _LUNG_HU - 1, np.ones((1, 3, 3), bool))
    _lung_vessels(canvas, rng, lungs)
    _mediastinal_organs(canvas)

    tumour_mm = _TUMOUR_MM + rng.uniform(-3, 3, 3)
    for direction in rng.normal(size=(14, 3)):  # spicules
        canvas.rod(-150, tumour_mm, tumour_mm + 19 * direction / np.linalg.norm(direction), 0.8)
    tumour = Node("Tumour", canvas.ball(_TUMOUR_HU, tumour_mm, (13, 15, 14)))
    nodes = []
    for station, side, centre, short_axis_mm, _ in _NODES:
        radii = short_axis_mm / 2 * np.array([1, 1.25, 1.4])
        canvas.ball(FAT_HU, centre, radii + 2)
        node = Node(station + (side or "")[:1].upper(), canvas.ball(_NODE_HU, centre, radii))
        nodes.append(ChestNode(node, station, side, np.array(centre), short_axis_mm))

    pet = _pet(canvas, rng, tumour_mm)
    facts = ScanFacts(modality="CT", units="HU", slice_thickness_mm=2.5, age_years=ChestCase.age_years)
    hilum = np.array(_HILUM_MM) * (-1, 1, 1)
    return ChestCase(canvas.as_ct(rng, 10, 0.7, facts), pet, tumour, tuple(nodes), Volume(lungs, canvas.affine), hilum)


def _chest_wall(canvas: Canvas) -> None:
    z = canvas.z
    for hu, inset_mm in ((30.0, 0), (FAT_HU, 2), (MUSCLE_HU, 12)):
        canvas.column(hu, (0, 0), (163 - inset_mm, 112 - inset_mm))
    apex = np.sqrt(np.clip(1 - (np.maximum(z, 0) / 104) ** 3, 0, 1))
    for side in (-1, 1):
        centre = (side * (45 + 23 * apex), 3)
        for angle in np.radians(np.arange(-75, 111, 3.0)):  # ribs, which slope down toward the front
            height = (z - 24 * np.sin(angle)) % 26 - 13
            radius = 4.5 * np.sqrt(np.clip(1 - (height / 5.5) ** 2, 0, 1)) * (apex > 0.45)
            rib = (centre[0] + side * (66 * apex + 6) * np.cos(angle), 3 + (80 * apex + 6) * np.sin(angle))
            canvas.column(520, rib, (radius, radius))
        canvas.column(_LUNG_HU, centre, (66 * apex, 80 * apex))
        dome = np.sqrt(np.clip((-68 - 6 * side - z) / 32, 0, 1))
        canvas.column(85 if side < 0 else 60, centre, (68 * dome, 82 * dome), z_mm=(-np.inf, -55))  # liver, spleen


def _mediastinal_fat(canvas: Canvas) -> None:
    canvas.column(FAT_HU, (0, -8), (np.interp(canvas.z, (-20, 20, 60, 100), (36, 38, 35, 26)), 70))
    canvas.ball(FAT_HU, (14, -30, -48), (60, 48, 50))
    canvas.column(FAT_HU, (20, 36), (15, 16), z_mm=(-np.inf, 60))
    canvas.column(FAT_HU, (0, 56), (21, 24))


def _lung_vessels(canvas: Canvas, rng: np.random.Generator, lungs: NDArray) -> None:
    walls = canvas.voxels[~lungs]
    for side in (-1, 1):
        hilum = np.array(_HILUM_MM) * (side, 1, 1)
        branches = [(hilum, np.array([side * 0.7, y, z]), 2.8) for y in (-0.8, 0.1, 0.9) for z in (-1, 0.1, 1)]
        while branches:
            start, heading, radius_mm = branches.pop()
            heading = heading / np.linalg.norm(heading)
            end = start + heading * rng.uniform(16, 26)
            canvas.rod(120, start, end, radius_mm)
            if radius_mm > 1:
                branches += [(end, heading + rng.normal(0, 0.45, 3), radius_mm * 0.7) for _ in range(2)]
    canvas.voxels[~lungs] = walls


def _mediastinal_organs(canvas: Canvas) -> None:
    canvas.ball(95, (14, -30, -50), (55, 43, 43))  # heart and its chambers
    for centre, radii in (((36, -30, -56), (22, 20, 25)), ((-8, -44, -54), (22, 17, 26)), ((2, -4, -36), (24, 12, 15))):
        canvas.ball(_BLOOD_HU, centre, radii)
    canvas.rod(_BLOOD_HU, (-6, -42, -25), (-4, -42, 52), 14)  # aorta
    canvas.rod(_BLOOD_HU, (-2, -40, 58), (24, -8, 62), 12)
    canvas.rod(_BLOOD_HU, (24, -8, 62), (21, 34, 54), 11.5)
    canvas.column(_BLOOD_HU, (20, 36), (11.5, 11.5), z_mm=(-np.inf, 54))
    for x, y in ((-8, -26), (10, -22), (19, -4)):
        canvas.column(_BLOOD_HU, (x, y), (4.5, 4.5), z_mm=(64, np.inf))
    canvas.column(_BLOOD_HU + 40, (-28, -32), (7.5, 8.5), z_mm=(-35, np.inf))  # superior vena cava
    canvas.rod(_BLOOD_HU, (24, -44, -12), (18, -20, 10), 11)  # pulmonary trunk
    canvas.column(40, (3, 23), (7, 5))  # oesophagus
    for side in (-1, 1):
        canvas.rod(_BLOOD_HU, (16, -20, 10), (side * _HILUM_MM[0], -8, 4), 8)
    for hu, wall_mm in ((45.0, 1.5), (AIR_HU, 0.0)):
        canvas.column(hu, (0, 0), (8 + wall_mm, 8 + wall_mm), z_mm=(_CARINA_MM[2], np.inf))
        for side in (-1, 1):
            canvas.rod(hu, _CARINA_MM, (side * _HILUM_MM[0], 7, 0), 5.5 + wall_mm)
    body = canvas.z % 24 > 5
    for hu, inset_mm in ((BONE_HU, 0.0), (MARROW_HU, 1.8)):
        canvas.column(hu, (0, -88), (15 - inset_mm, 5.5 - inset_mm), z_mm=(-70, 85))  # sternum
        canvas.column(hu, (0, 76), (13 - inset_mm, 12 - inset_mm))
        canvas.column(hu, (0, 91), (3.5 - inset_mm, 9 - inset_mm))
        canvas.column(np.where(body, hu, 85), (0, 54), (16 - inset_mm, 14 - inset_mm))
    canvas.column(25, (0, 75), (8, 7))


def _pet(anatomy: Canvas, rng: np.random.Generator, tumour_mm: NDArray) -> Volume:
    fine = Canvas(_SIZE_MM, (2.0, 2.0, 2.5), fill=0.0)
    hu = anatomy.voxels[:, ::2, ::2]
    fine.voxels[:] = np.interp(hu, (AIR_HU, _LUNG_HU, FAT_HU, MUSCLE_HU, 85, _BLOOD_HU, MARROW_HU), _UPTAKE_SUV)
    fine.ball(11.0, tumour_mm, (13, 15, 14))
    for _, _, centre, short_axis_mm, uptake in _NODES:
        fine.ball(uptake, centre, short_axis_mm / 2 * np.array([1, 1.25, 1.4]))
    fine.voxels *= rng.normal(1, 0.3, fine.voxels.shape)
    suv = ndimage.gaussian_filter(fine.voxels, _PET_BLUR_MM / fine.spacing_mm[::-1])[:, ::2, ::2].clip(0)
    return Volume(suv, fine.affine @ np.diag([2.0, 2.0, 1.0, 1.0]), ScanFacts(modality="PT", units="SUVbw"))

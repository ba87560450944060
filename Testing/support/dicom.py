"""Writes volumes as DICOM, as scanners and planning systems do."""

import copy

import numpy as np
from pydicom import uid
from pydicom.dataelem import RawDataElement
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.tag import Tag

FRAME_OF_REFERENCE = "1.2.826.0.1.3680043.8.498.7"


def item(**values):
    dataset = Dataset()
    dataset.update(values)
    return dataset


def instance(sop_class, **values):
    dataset = item(
        SOPClassUID=sop_class,
        SOPInstanceUID=uid.generate_uid(),
        StudyInstanceUID="1.2.826.0.1.3680043.8.498.6",
        FrameOfReferenceUID=FRAME_OF_REFERENCE,
        PatientName="Phantom^Test",
        PatientID="ID-7731",
        **dict.fromkeys(["PatientBirthDate", "PatientSex", "AccessionNumber", "StudyID", "StudyDate", "StudyTime"], ""),
    )
    dataset.update(values)
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    return dataset


def decimals(values):
    return [round(float(value), 7) for value in np.ravel(values)]


def slices_of(volume, intercept=-1024, **values):
    """One CT dataset for each slice, unless `values` says otherwise."""
    spacing, series_uid = volume.spacing_mm, uid.generate_uid()
    datasets = []
    for k, pixels in enumerate(volume.voxels):
        dataset = instance(
            uid.CTImageStorage,
            Modality="CT",
            SeriesInstanceUID=series_uid,
            SeriesNumber=2,
            InstanceNumber=k + 1,
            ImagePositionPatient=decimals(volume.to_lps([0, 0, k])),
            ImageOrientationPatient=decimals((volume.affine[:3, :2] / spacing[:2]).T),
            PixelSpacing=decimals(spacing[1::-1]),
            SliceThickness=round(spacing[2], 4),
            RescaleSlope=1,
            RescaleIntercept=intercept,
        )
        dataset.set_pixel_data((pixels - intercept).astype(np.uint16), "MONOCHROME2", 16)
        dataset.update(values)
        datasets.append(dataset)
    return datasets


def as_from_a_scanner(slices):
    """A scanner's header has well over a hundred elements."""
    for one in slices:
        block = one.private_block(0x0019, "Scanner", create=True)
        for element in range(100):
            block.add_new(element, "DS", element)
    return slices


def enhanced(slices):
    """The slices as one multi-frame file."""
    whole = copy.deepcopy(slices[0])
    whole.set_pixel_data(np.stack([one.pixel_array for one in slices]), "MONOCHROME2", 16)

    def moved(*keywords):
        return [item(**{keyword: whole.pop(keyword).value for keyword in keywords})]

    whole.SharedFunctionalGroupsSequence = [
        item(
            PlaneOrientationSequence=moved("ImageOrientationPatient"),
            PixelMeasuresSequence=moved("PixelSpacing", "SliceThickness"),
            PixelValueTransformationSequence=moved("RescaleSlope", "RescaleIntercept"),
        )
    ]
    whole.PerFrameFunctionalGroupsSequence = [
        item(PlanePositionSequence=[item(ImagePositionPatient=one.ImagePositionPatient)]) for one in slices
    ]
    whole.SOPClassUID = uid.EnhancedCTImageStorage
    return whole


def save(datasets, folder):
    """Under shuffled names."""
    folder.mkdir(parents=True, exist_ok=True)
    first = len(list(folder.iterdir()))
    for number, dataset in zip(np.random.default_rng(0).permutation(len(datasets)), datasets, strict=True):
        dataset.save_as(folder / f"IM{first + number}", enforce_file_format=True)
    return folder


def structure_set(structures, path, kind="CLOSED_PLANAR", **values):
    """`structures` maps a name to its polygons in LPS mm. A polygon of one point is a marker."""
    frame = values.get("FrameOfReferenceUID", FRAME_OF_REFERENCE)
    dataset = instance(
        uid.RTStructureSetStorage, Modality="RTSTRUCT", StructureSetROISequence=[], ROIContourSequence=[]
    )
    dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian  # as planning systems write it
    for number, (name, polygons) in enumerate(structures.items(), 1):
        contours = [_outline(points, kind if len(points) > 1 else "POINT") for points in polygons]
        dataset.StructureSetROISequence.append(
            item(ROINumber=number, ROIName=name, ReferencedFrameOfReferenceUID=frame)
        )
        dataset.ROIContourSequence.insert(0, item(ReferencedROINumber=number, ContourSequence=contours))
    dataset.save_as(path, enforce_file_format=True)
    return path


def _outline(points, kind):
    """Its numbers are text already, since pydicom takes a minute to convert a whole plan's."""
    text = "\\".join(map(str, np.round(np.ravel(points).astype(float), 7).tolist())).encode()
    outline, tag = item(ContourGeometricType=kind), Tag("ContourData")
    outline[tag] = RawDataElement(tag, "DS", len(text) + len(text) % 2, text + b" " * (len(text) % 2), 0, True, True)
    outline.set_original_encoding(True, True, "iso8859")
    return outline


def circle(centre_lps, radius_mm, points=48):
    angles = np.linspace(0, 2 * np.pi, points, endpoint=False)
    return centre_lps + radius_mm * np.column_stack([np.cos(angles), np.sin(angles), np.zeros(points)])


def ball_outlines(scan, centre_lps, radius_mm, points=48):
    """A ball's circles on the slices of an axial scan."""
    heights = scan.to_lps([(0, 0, k) for k in range(len(scan.voxels))])[:, 2] - centre_lps[2]
    near = heights[np.abs(heights) < radius_mm - 0.3]
    return [circle(np.add(centre_lps, (0, 0, z)), np.sqrt(radius_mm**2 - z**2), points) for z in near]


_SINGLE = ("Brain", "Brainstem", "SpinalCord", "SpinalCord_PRV05", "Bone_Mandible", "Cavity_Oral", "Lips", "Larynx")
_MORE = ("Esophagus", "Trachea", "Glnd_Thyroid", "OpticChiasm", "Pituitary", "Musc_Constrict")
_PAIRED = ("Parotid", "Glnd_Submand", "Eye", "Lens", "OpticNrv", "Cochlea", "BrachialPlex", "Lung")
ORGANS = (*_SINGLE, *_MORE, *(f"{name}_{side}" for name in _PAIRED for side in "LR"))


def whole_plan(scan, nodes, points=48):
    """The body on every slice, 30 organs and the targets, around the outlines of `nodes`."""
    middle = scan.to_lps((np.array(scan.voxels.shape[::-1]) - 1) / 2)
    width = scan.spacing_mm[0] * scan.voxels.shape[2]
    heights = scan.to_lps([(0, 0, k) for k in range(len(scan.voxels))])[:, 2]
    body = [circle([*middle[:2], z], 0.42 * width, 4 * points) for z in heights]
    rng, names = np.random.default_rng(0), [*ORGANS, "GTVp", "CTVn_6000", "PTV_7000", "LN_Neck_II_L"]
    balls = {
        name: ball_outlines(scan, middle + rng.uniform(-0.2, 0.2, 3) * width, rng.uniform(0.05, 0.15) * width, points)
        for name in names
    }
    return {"BODY": body, **balls, **nodes}

"""Writes volumes as DICOM, as scanners and planning systems do."""

import numpy as np
from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset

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


def save(datasets, folder):
    """Under shuffled names."""
    folder.mkdir(parents=True, exist_ok=True)
    first = len(list(folder.iterdir()))
    for number, dataset in zip(np.random.default_rng(0).permutation(len(datasets)), datasets, strict=True):
        dataset.save_as(folder / f"IM{first + number}", enforce_file_format=True)
    return folder


def structure_set(structures, path, **values):
    """`structures` maps a name to its polygons in LPS mm. A polygon of one point is a marker."""
    frame = values.get("FrameOfReferenceUID", FRAME_OF_REFERENCE)
    dataset = instance(
        uid.RTStructureSetStorage, Modality="RTSTRUCT", StructureSetROISequence=[], ROIContourSequence=[]
    )
    for number, (name, polygons) in enumerate(structures.items(), 1):
        contours = [
            item(ContourGeometricType="CLOSED_PLANAR" if len(points) > 1 else "POINT", ContourData=decimals(points))
            for points in polygons
        ]
        dataset.StructureSetROISequence.append(
            item(ROINumber=number, ROIName=name, ReferencedFrameOfReferenceUID=frame)
        )
        dataset.ROIContourSequence.insert(0, item(ReferencedROINumber=number, ContourSequence=contours))
    dataset.save_as(path, enforce_file_format=True)
    return path

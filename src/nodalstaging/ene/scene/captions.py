"""Whose each of the scene's scans is, as far as anything tells."""

from slicer import vtkMRMLScalarVolumeNode

from nodalstaging.ene.scan_caption import ScanCaption

_IN_MEMORY = "_nodal_staging_caption"  # on the node's Python object, which VTK keeps and no file stores


def remember_caption(volume_node: vtkMRMLScalarVolumeNode, caption: ScanCaption) -> None:
    """Keep the caption of a scan that we read ourselves, for as long as its node lives."""
    setattr(volume_node, _IN_MEMORY, caption)


def caption_of(volume_node: vtkMRMLScalarVolumeNode) -> ScanCaption:
    """Give what we read with the scan, or else what Slicer's DICOM module recorded."""
    if caption := getattr(volume_node, _IN_MEMORY, None):
        return caption
    scene = volume_node.GetScene()
    hierarchy = scene.GetSubjectHierarchyNode() if scene else None
    if not (series := hierarchy and hierarchy.GetItemByDataNode(volume_node)):
        return ScanCaption()
    patient, study = (hierarchy.GetItemAncestorAtLevel(series, level) for level in ("Patient", "Study"))
    places = (patient, "PatientName"), (patient, "PatientID"), (study, "StudyDate"), (series, "SeriesNumber")
    return ScanCaption(*(str(hierarchy.GetItemAttribute(item, f"DICOM.{key}")) if item else "" for item, key in places))

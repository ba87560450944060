"""Whose each of the scene's scans is, as far as anything tells."""

from slicer import vtkMRMLScalarVolumeNode

from nodalstaging.ene.scan_identity import ScanIdentity

_IN_MEMORY = "_nodal_staging_identity"  # on the node's Python object, which VTK keeps and no file stores


def remember_identity(volume_node: vtkMRMLScalarVolumeNode, identity: ScanIdentity) -> None:
    """Keep the identity of a scan that we read ourselves, for as long as its node lives."""
    setattr(volume_node, _IN_MEMORY, identity)


def identity_of(volume_node: vtkMRMLScalarVolumeNode) -> ScanIdentity:
    """Give what we read with the scan, or else what Slicer's DICOM module recorded."""
    if identity := getattr(volume_node, _IN_MEMORY, None):
        return identity
    scene = volume_node.GetScene()
    hierarchy = scene.GetSubjectHierarchyNode() if scene else None
    if not (series := hierarchy and hierarchy.GetItemByDataNode(volume_node)):
        return ScanIdentity()
    patient, study = (hierarchy.GetItemAncestorAtLevel(series, level) for level in ("Patient", "Study"))
    places = (patient, "PatientName"), (patient, "PatientID"), (study, "StudyDate"), (series, "SeriesNumber")
    return ScanIdentity(
        *(str(hierarchy.GetItemAttribute(item, f"DICOM.{key}")) if item else "" for item, key in places)
    )

"""Where a lung case lives in the scene, and which case belongs to what is on screen."""

from slicer import vtkMRMLNode, vtkMRMLScalarVolumeNode, vtkMRMLScene

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.grids import in_lps_order
from nodalstaging.core.imaging.volume import Volume
from nodalstaging.core.mrml.viewed_scan import volume_on_screen
from nodalstaging.core.mrml.views import nodes_of_class
from nodalstaging.core.mrml.volumes import stored_volume
from nodalstaging.core.mrml.voxel_digest import VoxelDigest
from nodalstaging.lung.case import LungCase

_CASE, _SCAN, _OPEN = "NodalStaging.LungCase", "NodalStaging.LungScan", "NodalStaging.LungCaseIsOpen"
_SAMPLES_AN_AXIS = 12


class StoredCase:
    """A case and its references to other nodes. It adds a node of its own only once it has something to keep."""

    def __init__(self, scene: vtkMRMLScene, ct_node: vtkMRMLScalarVolumeNode, node: vtkMRMLNode | None = None) -> None:
        self.scene, self.ct_node, self.node = scene, ct_node, node
        self._scan = _scan_digest(ct_node)
        self.case = LungCase.from_json(node.GetAttribute(_CASE)) if node else LungCase()

    @classmethod
    def of_ct(cls, scene: vtkMRMLScene, ct_node: vtkMRMLScalarVolumeNode) -> "StoredCase":
        """The CT's own case, or an empty one. A case without a CT is never taken up again."""
        digest = _scan_digest(ct_node)
        own = (n for n in case_nodes(scene) if n.GetNodeReference("ct") is ct_node and n.GetAttribute(_SCAN) == digest)
        return cls(scene, ct_node, ct_node and next(own, None))

    @classmethod
    def left_open(cls, scene: vtkMRMLScene, nodes: list[vtkMRMLNode]) -> "StoredCase | None":
        """Of these case nodes, the one that was open beside the volume which is now on screen."""
        for node in nodes:
            ct_node = node.GetNodeReference("ct")
            same_view = node.GetAttribute(_OPEN) and node.GetNodeReference("shown") is volume_on_screen(scene)
            if same_view and (node.GetAttribute(_SCAN) or "") == _scan_digest(ct_node):
                return cls(scene, ct_node, node)
        return None

    @property
    def intact(self) -> bool:
        """Its nodes are still in the scene, and the CT's node still holds the same scan."""
        present = all(node is None or self.scene.IsNodePresent(node) for node in (self.node, self.ct_node))
        return present and not self.scan_replaced

    @property
    def scan_replaced(self) -> bool:
        return self._scan != _scan_digest(self.ct_node)

    def get(self, role: str) -> vtkMRMLNode:
        return self.node.GetNodeReference(role) if self.node else None

    def set(self, role: str, other: vtkMRMLNode) -> None:
        self.keep(self.case)
        assert self.node is not None
        self.node.SetNodeReferenceID(role, other.GetID() if other else None)

    def keep(self, case: LungCase) -> None:
        self.case = case
        if self.node is None:
            self.node = self.scene.AddNewNodeByClass("vtkMRMLScriptedModuleNode", "Lung case")
            self.node.SetAttribute(_SCAN, self._scan)
            self.node.SetNodeReferenceID("ct", self.ct_node.GetID() if self.ct_node else None)
            self.mark_open()
        self.node.SetAttribute(_CASE, case.to_json())

    def mark_open(self) -> None:
        for node in case_nodes(self.scene):
            node.RemoveAttribute(_OPEN)
        if self.node:
            shown = volume_on_screen(self.scene)
            self.node.SetAttribute(_OPEN, "yes")
            self.node.SetNodeReferenceID("shown", shown.GetID() if shown else None)


def case_nodes(scene: vtkMRMLScene) -> list[vtkMRMLNode]:
    """List the nodes that hold a lung case, newest first."""
    return [node for node in reversed(nodes_of_class(scene, "vtkMRMLScriptedModuleNode")) if node.GetAttribute(_CASE)]


def show_as_saved(scene: vtkMRMLScene, nodes: list[vtkMRMLNode]) -> None:
    """If one of these case nodes was open when it was saved, show the volume that it had on screen."""
    if not (node := next((each for each in nodes if each.GetAttribute(_OPEN)), None)):
        return
    for composite in nodes_of_class(scene, "vtkMRMLSliceCompositeNode"):
        composite.SetBackgroundVolumeID(node.GetNodeReferenceID("shown"))


def _scan_digest(ct_node: vtkMRMLScalarVolumeNode) -> str:
    """Of a few voxels and not of their place, so that moving the scan keeps its case."""
    try:
        ct = in_lps_order(stored_volume(ct_node)) if ct_node else None
    except InputError:
        return "unreadable"
    if ct is None:
        return ""
    few = ct.voxels[tuple(slice(None, None, max(1, size // _SAMPLES_AN_AXIS)) for size in ct.voxels.shape)]
    return VoxelDigest.of(Volume(few.astype(float), ct.affine)).digest

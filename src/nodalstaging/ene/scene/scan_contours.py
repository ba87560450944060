"""Which of the scene's contours belong to a CT, so that no other patient's are screened or shown."""

from collections.abc import Iterable

from slicer import vtkMRMLNode, vtkMRMLScalarVolumeNode, vtkMRMLScene, vtkMRMLSegmentationNode

from nodalstaging.core.imaging.volume import Node
from nodalstaging.core.mrml import segments
from nodalstaging.core.mrml.views import nodes_of_class
from nodalstaging.ene.scene.node_tags import IS_NODE
from nodalstaging.ene.scene.saved_results import ATTRIBUTE

_SCAN_ROLE = "screenedScan"
_HAD_A_SCAN = "NodalStaging.HadScan"  # outlives that scan, so that the next one cannot inherit the contours


def add_contours(
    volume_node: vtkMRMLScalarVolumeNode, name: str, nodes: Iterable[Node] = ()
) -> vtkMRMLSegmentationNode:
    """Add a segmentation of these nodes. It is named after its CT, as Slicer's Save names each file after its node."""
    name = f"{volume_node.GetName()} {name}"
    return segments.add_segmentation(volume_node.GetScene(), volume_node, name, nodes, {IS_NODE: "yes"})


def claim(segmentation_node: vtkMRMLSegmentationNode, volume_node: vtkMRMLScalarVolumeNode) -> None:
    """Record that the contours are this CT's."""
    segmentation_node.SetNodeReferenceID(_SCAN_ROLE, volume_node.GetID())
    segmentation_node.SetAttribute(_HAD_A_SCAN, "true")


def scan_for(segmentation_node: vtkMRMLSegmentationNode) -> vtkMRMLScalarVolumeNode | None:
    """Find the scan that the contours were screened or drawn on."""
    return segmentation_node.GetNodeReference(_SCAN_ROLE) or segments.scan_of(segmentation_node)


def lung_contours(scene: vtkMRMLScene) -> list[vtkMRMLSegmentationNode]:
    """List HALHomer's segmentations. In scenes of format 1, only the lung case refers to them."""
    cases = [
        node
        for node in nodes_of_class(scene, "vtkMRMLScriptedModuleNode")
        if node.GetAttribute("NodalStaging.LungCase")
    ]
    referred_to = [case.GetNodeReference("contours") for case in cases]
    return [
        node
        for node in nodes_of_class(scene, "vtkMRMLSegmentationNode")
        if node.GetAttribute("NodalStaging.Owner") == "HALHomer" or node in referred_to
    ]


def contours_for(volume_node: vtkMRMLScalarVolumeNode) -> vtkMRMLSegmentationNode | None:
    """Find the CT's segmentation: of several, the one with results, or else the newest that is not empty."""
    return max(
        reversed(_own_contours(volume_node)),
        key=lambda node: (bool(node.GetAttribute(ATTRIBUTE)), node.GetSegmentation().GetNumberOfSegments() > 0),
        default=None,
    )


class ContourVisibility:
    """Keeps out of the views every segmentation that is HALHomer's, or is not known to be of the chosen CT."""

    def __init__(self, scene: vtkMRMLScene) -> None:
        self._scene = scene
        self._hidden: set[vtkMRMLSegmentationNode] = set()

    @property
    def unplaced(self) -> list[vtkMRMLSegmentationNode]:
        """Those that are hidden only because nothing says whose they are."""
        return [node for node in self._hidden if node.GetScene() and _is_free(node)]

    def show_only(self, volume_node: vtkMRMLScalarVolumeNode, chosen: vtkMRMLSegmentationNode) -> None:
        """Either may be None."""
        own = [chosen, *(_own_contours(volume_node) if volume_node else ())]
        listed = _listed(self._scene, "vtkMRMLSegmentationNode")
        self._hidden &= set(listed)
        for node in listed:
            if node in own and node in self._hidden:
                self._hidden.remove(node)
                node.SetDisplayVisibility(True)
            elif node not in own and volume_node is not None and node.GetDisplayVisibility():
                self._hidden.add(node)
                node.SetDisplayVisibility(False)

    def leave(self) -> None:
        """Show again all but those that are known to be another scan's."""
        for node in {*self.unplaced, *self._hidden.intersection(lung_contours(self._scene))}:
            self._hidden.remove(node)
            node.SetDisplayVisibility(True)


def _own_contours(volume_node: vtkMRMLScalarVolumeNode) -> list[vtkMRMLSegmentationNode]:
    """Contours from a file belong to the only scan, or to the newest if they were loaded after it."""
    scene = volume_node.GetScene()
    scans, loaded = _listed(scene, "vtkMRMLScalarVolumeNode"), _listed(scene, "vtkMRMLDisplayableNode")
    lungs = lung_contours(scene)

    def belongs(node: vtkMRMLSegmentationNode) -> bool:
        if not _is_free(node):
            return scan_for(node) is volume_node
        return scans[-1:] == [volume_node] and (len(scans) == 1 or loaded.index(node) > loaded.index(volume_node))

    return [node for node in _listed(scene, "vtkMRMLSegmentationNode") if node not in lungs and belongs(node)]


def _is_free(node: vtkMRMLSegmentationNode) -> bool:
    return scan_for(node) is None and not node.GetAttribute(_HAD_A_SCAN) and not node.GetAttribute(ATTRIBUTE)


def _listed(scene: vtkMRMLScene, class_name: str) -> list[vtkMRMLNode]:
    return [node for node in nodes_of_class(scene, class_name) if not node.GetHideFromEditors()]

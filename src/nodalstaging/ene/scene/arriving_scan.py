"""A scan on its way from the worker into the scene: first the slices near its nodes, and then all."""

import numpy as np
from numpy.typing import NDArray
from slicer import vtkMRMLScalarVolumeNode, vtkMRMLScene

from nodalstaging.core.imaging.volume import Volume
from nodalstaging.core.mrml import views
from nodalstaging.core.mrml.volumes import set_slices_read, set_volume
from nodalstaging.ene.case_reading import FirstLook, FolderContents, ScanSlab
from nodalstaging.ene.scene.captions import remember_caption


class ArrivingScan:
    contents: FolderContents  # the first thing to arrive

    def __init__(self, scene: vtkMRMLScene, name: str) -> None:
        self._scene, self._name = scene, name
        self._voxels: NDArray | None = None
        self.volume_node: vtkMRMLScalarVolumeNode | None = None

    def show_first_look(self, look: FirstLook) -> vtkMRMLScalarVolumeNode:
        voxels = np.zeros(self.contents.grid.shape, look.voxels.dtype)
        voxels[look.slices] = look.voxels
        return self._show(voxels, look.slices)

    def add(self, slab: ScanSlab) -> None:
        if self._voxels is None:
            self._voxels = np.zeros(self.contents.grid.shape, slab.voxels.dtype)
        self._voxels[slab.box] = slab.voxels

    def show_whole(self) -> vtkMRMLScalarVolumeNode | None:
        """Give None if the first look has been deleted meanwhile, as by closing the scene."""
        assert self._voxels is not None
        if self.volume_node is not None and not self._scene.IsNodePresent(self.volume_node):
            return None
        return self._show(self._voxels, None)

    def _show(self, voxels: NDArray, slices: list[int] | None) -> vtkMRMLScalarVolumeNode:
        if self.volume_node is None:
            name = self._scene.GetUniqueNameByString(self._name)
            self.volume_node = self._scene.AddNewNodeByClass("vtkMRMLScalarVolumeNode", name)
            self.volume_node.CreateDefaultDisplayNodes()
            views.set_window(self.volume_node, *views.SOFT_TISSUE_WINDOW_HU)  # first, or Slicer works one out
            remember_caption(self.volume_node, self.contents.caption)
        grid = self.contents.grid
        set_volume(self.volume_node, Volume(voxels, grid.affine, grid.crop.facts), copy=False)
        set_slices_read(self.volume_node, slices)
        return self.volume_node

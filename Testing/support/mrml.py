"""Real MRML scenes and transforms, on the slicer-core wheel or in the application."""

import numpy as np
import slicer
import vtk

from nodalstaging.core.imaging.grids import voxel_centres_lps
from nodalstaging.core.imaging.volume import Volume
from nodalstaging.core.mrml.geometry import FLIP, flipped, vtk_matrix


def new_scene():
    scene = slicer.vtkMRMLScene()
    logic = slicer.vtkSlicerSegmentationsModuleLogic()  # it registers the conversions between representations
    logic.SetMRMLScene(scene)
    logic.SetMRMLScene(None)
    return scene


def ball(grid, centre_lps, radius_mm):
    """A mask on the whole of the grid."""
    points = grid.to_lps(np.stack(np.indices(grid.voxels.shape)[::-1], axis=-1))
    return Volume(np.linalg.norm(points - centre_lps, axis=-1) <= radius_mm, grid.affine)


def centroid(mask):
    return voxel_centres_lps(mask).mean(axis=0)


def shift(mrml_node, by_lps):
    matrix = np.eye(4)
    matrix[:3, 3] = by_lps
    return transform(mrml_node, matrix)


def transform(mrml_node, matrix_lps):
    transform_node = mrml_node.GetScene().AddNewNodeByClass("vtkMRMLLinearTransformNode")
    transform_node.SetMatrixTransformToParent(vtk_matrix(FLIP @ matrix_lps @ FLIP))
    mrml_node.SetAndObserveTransformNodeID(transform_node.GetID())
    return transform_node


def warp(mrml_node, sources_lps, targets_lps):
    """A thin-plate spline that takes the sources to the targets."""
    spline = vtk.vtkThinPlateSplineTransform()
    spline.SetBasisToR()
    for points_lps, assign in ((sources_lps, spline.SetSourceLandmarks), (targets_lps, spline.SetTargetLandmarks)):
        points = vtk.vtkPoints()
        for point in flipped(points_lps):
            points.InsertNextPoint(point)
        assign(points)
    transform_node = mrml_node.GetScene().AddNewNodeByClass("vtkMRMLTransformNode")
    transform_node.SetAndObserveTransformToParent(spline)
    mrml_node.SetAndObserveTransformNodeID(transform_node.GetID())
    return transform_node


def sphere_surface(scene, centre_lps, radius_mm, name="Surface"):
    """A segmentation whose one segment exists only as a surface."""
    sphere = vtk.vtkSphereSource()
    sphere.SetCenter(flipped(centre_lps))
    sphere.SetRadius(radius_mm)
    sphere.SetThetaResolution(40)
    sphere.SetPhiResolution(40)
    sphere.Update()
    segmentation_node = scene.AddNewNodeByClass("vtkMRMLSegmentationNode")
    segmentation_node.CreateDefaultDisplayNodes()
    segmentation_node.SetSourceRepresentationToClosedSurface()
    segmentation_node.AddSegmentFromClosedSurfaceRepresentation(sphere.GetOutput(), name)
    return segmentation_node

"""Screening results as an attribute of their segmentation, which is saved and reopened with the scene."""

import base64
import json
import re
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from slicer import vtkMRMLSegmentationNode

from nodalstaging.core.errors import InputError
from nodalstaging.core.files.records import load_record
from nodalstaging.core.imaging.codec import volume_from_text, volume_text
from nodalstaging.core.imaging.volume import Volume
from nodalstaging.core.mrml.voxel_digest import VoxelDigest
from nodalstaging.core.predictions.result import NodeResult
from nodalstaging.ene.dualnet.published import out_of_scope
from nodalstaging.ene.stability import Stability

FORMAT_VERSION = 2
ATTRIBUTE = "NodalStaging.ENEResults"
_HEAT_LEVELS = 255


@dataclass(frozen=True)
class SavedResult:
    result: NodeResult
    digest: VoxelDigest  # of the contour and the CT that it was computed from
    layer: str
    stability: Stability | None = None  # of a finished test

    @cached_property
    def stored(self) -> str:
        heat = self.result.heat_map
        levels = heat and Volume(np.rint(heat.voxels * _HEAT_LEVELS).astype(np.uint8), heat.affine)
        without_heat = asdict(replace(self, result=replace(self.result, heat_map=None)))
        return json.dumps(without_heat | {"heat_map": levels and volume_text(levels)})


def write_results(segmentation_node: vtkMRMLSegmentationNode, results: dict[str, SavedResult]) -> None:
    """Store the results, by segment ID."""
    # Each node's JSON is made once, so that a new result costs the same however many there are.
    nodes = ", ".join(f"{json.dumps(segment_id)}: {saved.stored}" for segment_id, saved in results.items())
    segmentation_node.SetAttribute(ATTRIBUTE, f'{{"format_version": {FORMAT_VERSION}, "nodes": {{{nodes}}}}}')


def read_results(segmentation_node: vtkMRMLSegmentationNode) -> dict[str, SavedResult]:
    """Read the results, by segment ID. A node whose result is damaged shows as not screened."""
    results = {}
    with suppress(KeyError, TypeError, ValueError):
        stored = json.loads(segmentation_node.GetAttribute(ATTRIBUTE) or "{}")
        if stored["format_version"] > FORMAT_VERSION:
            raise InputError("These contours have results from a newer NodalStaging. Update NodalStaging to use them.")
        for segment_id, node in stored["nodes"].items():
            with suppress(KeyError, TypeError, ValueError):
                results[segment_id] = _saved(_from_format_1(node) if stored["format_version"] == 1 else node)
    return results


def _saved(node: dict[str, Any]) -> SavedResult:
    saved = load_record(SavedResult, node)
    if not node.get("heat_map"):
        return saved
    levels = volume_from_text(node["heat_map"])
    heat = Volume(levels.voxels.astype(np.float32) / _HEAT_LEVELS, levels.affine)
    return replace(saved, result=replace(saved.result, heat_map=heat))


def _from_format_1(node: dict[str, Any]) -> dict[str, Any]:
    """Format 1 kept a heat map's header apart from its voxels, and the count of flips only in a sentence."""
    if heat := node["heat_map"]:
        header = json.dumps({"shape": heat["shape"], "dtype": "|u1", "affine": heat["affine"]})
        heat = base64.b64encode(f"{header}\n".encode() + base64.b64decode(heat["voxels"])).decode()
    if trials := node["stability"]:
        flips = re.search(r"flips in (\d+)", trials["summary"])
        trials |= {"trials": trials["done"], "trials_in_all": trials["in_all"], "flips": int(flips[1]) if flips else 0}
    result = node["result"] | {"out_of_scope": list(out_of_scope(node["result"]["short_axis_mm"]))}
    return node | {"result": result, "digest": node["imprint"], "heat_map": heat, "stability": trials}

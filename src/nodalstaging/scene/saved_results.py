"""Screening results as an attribute of their segmentation, which is saved and reopened with the scene."""

import base64
import json
import zlib
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from nodalstaging.ene.result import NodeResult
from nodalstaging.errors import InputError
from nodalstaging.imaging.volume import Volume
from nodalstaging.scene.imprint import Imprint
from nodalstaging.worker.screening_messages import Trials

FORMAT_VERSION = 1
ATTRIBUTE = "NodalStaging.ENEResults"
_HEAT_LEVELS = 255


@dataclass(frozen=True)
class SavedResult:
    result: NodeResult
    imprint: Imprint  # of the contour and the CT that it was computed from
    layer: str
    stability: Trials | None = None  # of a finished test

    @cached_property
    def stored(self) -> dict[str, Any]:
        heat = self.result.heat_map
        return {
            "result": self.result.to_json(),
            "heat_map": heat and _packed(heat),
            "imprint": asdict(self.imprint),
            "layer": self.layer,
            "stability": self.stability and asdict(self.stability),
        }


def write_results(segmentation_node: Any, results: dict[str, SavedResult]) -> None:
    nodes = {segment_id: saved.stored for segment_id, saved in results.items()}
    segmentation_node.SetAttribute(ATTRIBUTE, json.dumps({"format_version": FORMAT_VERSION, "nodes": nodes}))


def read_results(segmentation_node: Any) -> dict[str, SavedResult]:
    """By segment ID."""
    if not (text := segmentation_node.GetAttribute(ATTRIBUTE)):
        return {}
    try:
        stored = json.loads(text)
        if stored["format_version"] > FORMAT_VERSION:
            raise InputError("These contours have results from a newer NodalStaging. Update NodalStaging to use them.")
        return {segment_id: _saved(node) for segment_id, node in stored["nodes"].items()}
    except (KeyError, TypeError, ValueError, zlib.error):
        return {}  # the nodes then show as not screened


def _saved(node: dict[str, Any]) -> SavedResult:
    result = replace(NodeResult.from_json(node["result"]), heat_map=node["heat_map"] and _unpacked(node["heat_map"]))
    imprint = Imprint(node["imprint"]["digest"], tuple(node["imprint"]["place"]))
    return SavedResult(result, imprint, node["layer"], node["stability"] and Trials(**node["stability"]))


def _packed(heat: Volume) -> dict[str, Any]:
    levels = np.rint(heat.voxels * _HEAT_LEVELS).astype(np.uint8)
    voxels = base64.b64encode(zlib.compress(levels.tobytes(), 1)).decode()
    return {"shape": levels.shape, "affine": heat.affine.tolist(), "voxels": voxels}


def _unpacked(stored: dict[str, Any]) -> Volume:
    levels = np.frombuffer(zlib.decompress(base64.b64decode(stored["voxels"])), np.uint8).reshape(stored["shape"])
    return Volume(levels.astype(np.float32) / _HEAT_LEVELS, np.array(stored["affine"]))

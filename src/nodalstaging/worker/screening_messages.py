"""What ENEScreen and its jobs send each other. Slicer can import this without ONNX Runtime."""

from dataclasses import dataclass
from pathlib import Path

from nodalstaging.ene.card import ModelCard
from nodalstaging.imaging.volume import Node
from nodalstaging.worker.scan_part import ScanPart


@dataclass(frozen=True)
class ModelChoice:
    path: Path
    operating_point: str | None = None  # by default, the file's own


@dataclass(frozen=True)
class LoadedModel:
    card: ModelCard
    device_text: str


@dataclass(frozen=True)
class NodeRequest:
    scan: ScanPart
    node: Node
    synthetic_scan: bool
    hpv: bool | None
    layer: str


@dataclass(frozen=True)
class Trials:
    """A stability test so far."""

    done: int
    in_all: int
    lowest: float
    highest: float
    flips: bool
    summary: str

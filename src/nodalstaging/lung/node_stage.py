"""The N stage on CT or on PET that follows from the marked nodes."""

from collections.abc import Sequence
from dataclasses import dataclass

from nodalstaging.lung.stations import STATIONS, n_category

ABNORMAL_FROM = {"ct": 10.0, "pet": 2.5}  # short axis in mm; SUVmax
_DECIMALS = {"ct": 1, "pet": 2}
_MOST_NAMED = 2
_EXACT_DECIMALS = 4  # beyond these lies only the rounding of files


@dataclass(frozen=True)
class NodeReading:
    """One node on one kind of scan."""

    name: str
    station: str | None
    modality: str  # "ct" or "pet"
    measured: float | None
    own_call: bool | None  # the reader's, which overrides the measurement
    queried: bool = False  # its place rules its station out, and the reader has not answered

    @property
    def abnormal(self) -> bool | None:
        if self.own_call is not None or self.measured is None:
            return self.own_call
        return round(self.measured, _EXACT_DECIMALS) >= ABNORMAL_FROM[self.modality]

    @property
    def number(self) -> str:
        """Rounded as everywhere else, but with more digits where a node just under the limit would read as on it."""
        if self.measured is None:
            return ""
        limit = ABNORMAL_FROM[self.modality]
        under = round(self.measured, _EXACT_DECIMALS) < limit
        texts = (f"{self.measured:.{decimals}f}" for decimals in range(_DECIMALS[self.modality], _EXACT_DECIMALS + 1))
        return next(text for text in texts if (float(text) < limit) == under)

    @property
    def evidence(self) -> str:
        measured = self.number and (f"{self.number} mm" if self.modality == "ct" else f"SUVmax {self.number}")
        if self.own_call is None:
            return measured or "not measured"
        call = f"{'abnormal' if self.own_call else 'normal'} by the reader's call"
        return f"{call}, {measured}" if measured else call


@dataclass(frozen=True)
class NodeStage:
    stage: str | None  # N0, N1, N2a, N2b or N3
    reason: str  # the node that set it, or what is still needed


def stage_from_nodes(nodes: Sequence[NodeReading], tumour_side: str | None) -> NodeStage:
    """Find the highest category among the abnormal nodes. There is none while an unfinished node could change it."""
    if not nodes:
        return NodeStage(None, "")
    suspects = [
        (node, n_category(node.station, tumour_side) if node.station and not node.queried else None)
        for node in nodes
        if node.abnormal is not False
    ]
    highest = max((category for node, category in suspects if node.abnormal and category), default=0)
    for node, category in suspects:
        if highest < 3 and (category is None or (node.abnormal is None and category >= highest)):
            return NodeStage(None, _needed(node))
    if not highest:
        return NodeStage("N0", "no marked node is abnormal")
    setting = [node for node, category in suspects if node.abnormal and category == highest]
    setting.sort(key=lambda node: -(node.measured or 0))
    # Station 3a is one station, whichever side the reader gave it.
    by_station = {STATIONS[str(node.station)][0]: node for node in reversed(setting)}
    named = [node for node in setting if node in by_station.values()] if highest == 2 else setting[:1]
    stage = f"N{highest}" if highest != 2 else "N2a" if len(by_station) == 1 else "N2b"
    if len(named) > _MOST_NAMED:
        return NodeStage(stage, "stations " + ", ".join(str(node.station) for node in named))
    return NodeStage(stage, "; ".join(f"{node.name} at {node.station}, {node.evidence}" for node in named))


def _needed(node: NodeReading) -> str:
    if node.abnormal is None:
        measure = "a short axis" if node.modality == "ct" else "an SUV"
        return f"{node.name} needs {measure} or your call"
    if node.queried:
        return f"{node.name} needs its station checked"
    return "give the tumour's side" if node.station else f"{node.name} needs its station"

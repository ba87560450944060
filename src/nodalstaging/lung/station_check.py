"""Which stations suit a node's place, and which cannot be right.

The IASLC map is drawn on vessels and bronchi, which we do not find. The distances here are our own estimates from it.
They only order the offer and raise a query; the reader gives every station.
"""

import math
from dataclasses import dataclass

from numpy.typing import NDArray

from nodalstaging.lung.lungs import Lungs
from nodalstaging.lung.stations import STATIONS
from nodalstaging.lung.trachea import Trachea

CARINA_ABOVE_HILUM_MM = 18.0
_TRACHEA_OFF_MIDLINE_MM = 20.0  # the room for error where only the chest walls give the midline
_OFFERED = 3


@dataclass(frozen=True)
class _Territory:
    """In mm: outward from the trachea toward the station's own side, above the hilum, and behind the trachea."""

    typical: tuple[float, float, float]
    outward: tuple[float, float]
    above: tuple[float, float]


_ANY = math.inf
_TERRITORIES = {
    "1": _Territory((25, 115, -5), (-8, _ANY), (55, _ANY)),
    "2": _Territory((15, 70, -5), (3, 45), (30, 150)),
    "3a": _Territory((15, 55, -45), (-25, 60), (0, 150)),
    "3p": _Territory((5, 60, 22), (-20, 35), (0, 150)),
    "4": _Territory((16, 32, -8), (3, 40), (-5, 85)),
    "5": _Territory((42, 28, -12), (12, 70), (-5, 70)),
    "6": _Territory((42, 45, -38), (5, 80), (-5, 95)),
    "7": _Territory((0, 0, 5), (-32, 32), (-50, 30)),
    "8": _Territory((10, -45, 25), (-20, 45), (-_ANY, 20)),
    "9": _Territory((32, -62, 25), (0, 75), (-_ANY, -5)),
    "10": _Territory((35, 8, 0), (8, 75), (-45, 45)),
    "11": _Territory((52, -10, 8), (22, 95), (-65, 35)),
    "12": _Territory((66, -18, 10), (25, _ANY), (-85, 55)),
    "13": _Territory((80, -20, 12), (28, _ANY), (-_ANY, _ANY)),
    "14": _Territory((95, -20, 12), (28, _ANY), (-_ANY, _ANY)),
}
# These reach across the front of the trachea to its left wall.
_MOST_LEFTWARD_MM = {"2R": 14.0, "4R": 14.0}


@dataclass(frozen=True)
class NodePlace:
    leftward_mm: float  # from the trachea's centre or, where it was not found, from the middle of the chest
    above_hilum_mm: float | None
    behind_trachea_mm: float | None  # None where it was not found


def place_of(
    point_lps: tuple[float, ...], lungs: Lungs | None, trachea: Trachea | None, hilum_lps: NDArray | None
) -> NodePlace | None:
    """Place a point against the trachea and the hilum; until that is clicked, the carina gives its height."""
    x, y, z = point_lps
    hilum_z = None if hilum_lps is None else float(hilum_lps[2])
    if hilum_z is None and trachea and trachea.reaches_carina:
        hilum_z = float(trachea.centres_lps[0, 2]) - CARINA_ABOVE_HILUM_MM
    above_mm = None if hilum_z is None else z - hilum_z
    if trachea:
        centre = trachea.centre_at(z)
        return NodePlace(x - float(centre[0]), above_mm, y - float(centre[1]))
    midline = lungs.midline_x_mm if lungs else None
    return None if midline is None else NodePlace(x - midline, above_mm, None)


def station_query(station: str, place: NodePlace | None) -> str:
    """Word where the node lies, if that rules the station out; otherwise return nothing."""
    if place is None:
        return ""
    territory, reasons = _TERRITORIES[STATIONS[station][0]], []
    least, most = territory.outward
    if station in _MOST_LEFTWARD_MM:
        least = -_MOST_LEFTWARD_MM[station]
    by_trachea = place.behind_trachea_mm is not None
    room_mm = 0.0 if by_trachea else _TRACHEA_OFF_MIDLINE_MM
    if not least - room_mm <= _outward_mm(station, place) <= most + room_mm:
        side = "left" if place.leftward_mm > 0 else "right"
        middle = "the trachea's centre" if by_trachea else "the middle of the chest"
        reasons.append(f"{abs(place.leftward_mm):.0f} mm {side} of {middle}")
    above_mm = place.above_hilum_mm
    if above_mm is not None and not territory.above[0] <= above_mm <= territory.above[1]:
        reasons.append(f"{abs(above_mm):.0f} mm {'above' if above_mm > 0 else 'below'} the hilum")
    return f"lies {' and '.join(reasons)}" if reasons else ""


def likely_stations(place: NodePlace | None) -> tuple[str, ...]:
    """List the few stations whose usual place is nearest, the likeliest first. Without a height there are none."""
    if place is None or (above_mm := place.above_hilum_mm) is None:
        return ()

    def distance_mm(station: str) -> float:
        outward, above, behind = _TERRITORIES[STATIONS[station][0]].typical
        depth_mm = behind - (place.behind_trachea_mm or 0)
        return math.hypot(outward - _outward_mm(station, place), above - above_mm, depth_mm)

    return tuple(sorted((each for each in STATIONS if not station_query(each, place)), key=distance_mm)[:_OFFERED])


def _outward_mm(station: str, place: NodePlace) -> float:
    return -place.leftward_mm if STATIONS[station][1] == "right" else place.leftward_mm

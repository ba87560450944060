"""The sketch of the IASLC stations, seen from the front, for the panel and the board's page."""

from collections.abc import Sequence
from itertools import pairwise

WIDTH, HEIGHT = 300, 216
STATION_SIZE = 30, 19
_MIDLINE = WIDTH // 2

MapPoint = tuple[float, float]
# Where it starts, then the control point and the end of each quadratic piece.
MapCurve = tuple[MapPoint, list[tuple[MapPoint, MapPoint]]]

# Distance from the midline and from the top. The patient's right is on the viewer's left.
_PAIRED = {
    "1": (27, 11),
    "2": (27, 38),
    "3a": (62, 26),
    "3p": (62, 47),
    "4": (27, 84),
    "8": (19, 168),
    "9": (37, 199),
    "10": (49, 118),
    "11": (82, 133),
    "12": (80, 162),
    "13": (99, 183),
    "14": (118, 204),
}
STATION_CENTRES: dict[str, MapPoint] = {
    **{
        number + side: (_MIDLINE + sign * x, y)
        for number, (x, y) in _PAIRED.items()
        for side, sign in (("R", -1), ("L", 1))
    },
    "5": (_MIDLINE + 60, 94),
    "6": (_MIDLINE + 76, 72),
    "7": (_MIDLINE, 134),
}


def _curve(points: Sequence[MapPoint], sign: int, closed: bool = False) -> MapCurve:
    """A smooth line that is drawn toward each point and passes midway between them."""

    def midway(first: MapPoint, second: MapPoint) -> MapPoint:
        return (first[0] + second[0]) / 2, (first[1] + second[1]) / 2

    corners = [(_MIDLINE + sign * x, y) for x, y in points]
    if closed:
        corners = [midway(corners[-1], corners[0]), *corners, midway(corners[-1], corners[0])]
    pieces = [(corner, midway(corner, following)) for corner, following in pairwise(corners[1:])]
    return corners[0], [*pieces, (corners[-1], corners[-1])]


_LUNG = ((90, 13), (112, 29), (133, 76), (146, 143), (147, 214), (67, 214), (58, 181), (67, 105), (78, 48))
_BRANCHES = (
    (14, ((0, 4), (0, 103))),
    (10, ((0, 103), (56, 139))),
    (5, ((56, 139), (94, 107), (117, 80))),
    (6, ((56, 139), (69, 168))),
    (4, ((69, 168), (112, 204))),
    (3, ((94, 107), (126, 113))),
)
LUNGS = [_curve(_LUNG, sign, closed=True) for sign in (-1, 1)]
# Each with the width of its line.
AORTIC_ARCH = 13, _curve(((-8, 116), (-5, 73), (18, 59), (45, 69), (43, 105), (40, 172)), 1)
AIRWAYS = [(width, _curve(points, sign)) for sign in (-1, 1) for width, points in _BRANCHES]

"""What the viewer draws over one slice view: orientation, scale, window, slice, rulers and the marker."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import slicer
import vtk
from numpy.typing import ArrayLike, NDArray
from slicer import vtkMRMLScalarVolumeNode
from slicer.i18n import tr as _

from nodalstaging.core.errors import InputError
from nodalstaging.core.mrml.geometry import FLIP, matrix_array
from nodalstaging.core.mrml.volumes import world_grid

_TEXT_COLOUR, _RULER_COLOUR, _MARKER_COLOUR = (1.0, 0.86, 0.55), (0.35, 0.9, 1.0), (0.2, 0.9, 0.55)
_FONT_PX, _EDGE_PX = 14, 6
_SCALE_BARS_MM = (100, 50, 20, 10, 5, 2, 1)
_MARKER_SEEN_MM = 5.0  # from its own slice
_MARKER_TICK_PX = (6, 15)  # open in the middle, and the same for every node, so that it tells nothing of the margin
_LETTERS = ("RL", "AP", "IS")  # towards minus and plus, along each LPS axis


@dataclass(frozen=True)
class Ruler:
    view_name: str
    start_lps: NDArray[np.float64]
    end_lps: NDArray[np.float64]

    @property
    def length_mm(self) -> float:
        return float(np.linalg.norm(self.end_lps - self.start_lps))


@dataclass
class ViewerMarks:
    """What lies in the patient, for every view to draw."""

    rulers: list[Ruler] = field(default_factory=list)
    markers_lps: list[NDArray[np.float64]] = field(default_factory=list)


class ViewDrawing:
    """It is brought up to date at the start of each rendering, so it cannot lag behind the image."""

    def __init__(self, slice_widget: slicer.qMRMLSliceWidget, marks: ViewerMarks) -> None:
        self._view, self._logic, self._marks = slice_widget.sliceView(), slice_widget.sliceLogic(), marks
        self._slice_node = slice_widget.mrmlSliceNode()
        self._renderer = self._view.renderWindow().GetRenderers().GetFirstRenderer()
        self._dots = self._view.devicePixelRatioF()
        self._actors: list[vtk.vtkActor2D] = []
        self._labels: dict[str, vtk.vtkTextActor] = {}
        self._scale_bar, self._rulers, self._marker = map(
            self._add_lines, (_TEXT_COLOUR, _RULER_COLOUR, _MARKER_COLOUR)
        )
        self._view.cornerAnnotation().VisibilityOff()  # Slicer's own would lie under ours, and can name a patient
        self._tag = self._renderer.AddObserver("StartEvent", lambda _renderer, _event: self._update())
        self._view.scheduleRender()

    @property
    def texts(self) -> dict[str, str]:
        """What is written in the view, by its place."""
        return {place: label.GetInput() for place, label in self._labels.items() if label.GetVisibility()}

    def remove(self) -> None:
        self._renderer.RemoveObserver(self._tag)
        for actor in self._actors:
            self._renderer.RemoveViewProp(actor)
        self._view.cornerAnnotation().VisibilityOn()
        self._view.scheduleRender()

    def _update(self) -> None:
        for actor in self._actors:
            actor.VisibilityOff()
        scan = self._logic.GetBackgroundLayer().GetVolumeNode()
        if (
            scan is None
            or scan.GetDisplayNode() is None
            or not scan.GetDisplayNode().IsA("vtkMRMLScalarVolumeDisplayNode")
        ):
            return
        to_lps = FLIP @ matrix_array(self._slice_node.GetXYToRAS())
        width, height = self._slice_node.GetDimensions()[:2]
        edge = _EDGE_PX * self._dots
        self._write("left", _letter(-to_lps[:3, 0]), (edge, height / 2), (0, 1))
        self._write("right", _letter(to_lps[:3, 0]), (width - edge, height / 2), (2, 1))
        self._write("top", _letter(to_lps[:3, 1]), (width / 2, height - edge), (1, 2))
        self._write("bottom", _letter(-to_lps[:3, 1]), (width / 2, edge), (1, 0))
        display = scan.GetDisplayNode()
        window = _("W {width:.0f}  L {level:.0f}").format(width=display.GetWindow(), level=display.GetLevel())
        self._write("window", window, (width - edge, edge), (2, 0))
        self._write("slice", self._slice_text(scan, to_lps), (width - edge, height - edge), (2, 2))
        if not scan.GetHideFromEditors():
            letters_that_fit = int(width / self._dots / _FONT_PX * 0.8)
            self._write("scan", (scan.GetName() or "")[:letters_that_fit], (edge, height - edge), (0, 2))
        self._draw_scale_bar(float(np.linalg.norm(to_lps[:3, 0])), width)
        self._draw_marks(to_lps)

    def _slice_text(self, scan: vtkMRMLScalarVolumeNode, to_lps: NDArray[np.float64]) -> str:
        try:
            grid = world_grid(scan)
        except InputError:
            return ""
        axis = int(np.abs(to_lps[:3, 2] @ grid.affine[:3, :3] / grid.spacing_mm).argmax())
        width, height = self._slice_node.GetDimensions()[:2]
        number = round(grid.to_ijk((to_lps @ [width / 2, height / 2, 0, 1])[:3])[axis]) + 1
        count = grid.voxels.shape[2 - axis]
        text = _("Slice {number}/{count}").format(number=number, count=count)
        if self._slice_node.GetSlabReconstructionEnabled():
            text += "\n" + _("Slab {mm:.0f} mm").format(mm=self._slice_node.GetSlabReconstructionThickness())
        return text if 1 <= number <= count else _("Outside the scan")

    def _draw_scale_bar(self, mm_a_pixel: float, width_px: int) -> None:
        length_mm = next((mm for mm in _SCALE_BARS_MM if mm / mm_a_pixel <= 0.3 * width_px), 1)
        left, bottom = np.array([_EDGE_PX + 2, _EDGE_PX + 5]) * self._dots
        self._show_lines(self._scale_bar, self._with_ends((left, bottom), (left + length_mm / mm_a_pixel, bottom)))
        self._write("scale", _("{mm} mm").format(mm=length_mm), (left, bottom + 6 * self._dots), (0, 0))

    def _draw_marks(self, to_lps: NDArray[np.float64]) -> None:
        to_view, normal = np.linalg.inv(to_lps), to_lps[:3, 2] / np.linalg.norm(to_lps[:3, 2])

        def pixel(point_lps: NDArray[np.float64]) -> NDArray[np.float64]:
            return (to_view @ [*point_lps, 1])[:2]

        def off_slice_mm(point_lps: NDArray[np.float64]) -> float:
            return float(abs((point_lps - to_lps[:3, 3]) @ normal))

        half_slice_mm, lines = self._logic.GetLowestVolumeSliceSpacing()[2] / 2, []
        for number, ruler in enumerate(self._marks.rulers):
            if ruler.view_name == self._slice_node.GetLayoutName() and off_slice_mm(ruler.start_lps) <= half_slice_mm:
                start, end = pixel(ruler.start_lps), pixel(ruler.end_lps)
                lines += self._with_ends(start, end)
                beside = max(start, end, key=lambda point: point[0]) + np.array([8 * self._dots, 0])
                self._write(
                    f"ruler {number}", _("{mm:.1f} mm").format(mm=ruler.length_mm), beside, (0, 1), _RULER_COLOUR
                )
        self._show_lines(self._rulers, lines)
        near = [pixel(point) for point in self._marks.markers_lps if off_slice_mm(point) <= _MARKER_SEEN_MM]
        ways = np.array([[1, 0], [-1, 0], [0, 1], [0, -1]]) * self._dots
        self._show_lines(self._marker, [at + way * far for at in near for way in ways for far in _MARKER_TICK_PX])

    def _with_ends(self, start: ArrayLike, end: ArrayLike) -> list[NDArray[np.float64]]:
        start, end = np.asarray(start, float), np.asarray(end, float)
        across = (end - start)[::-1] * [1, -1]
        across *= 4 * self._dots / max(float(np.linalg.norm(across)), 1e-6)
        return [start, end, start - across, start + across, end - across, end + across]

    def _add_lines(self, colour: Sequence[float]) -> vtk.vtkActor2D:
        actor = vtk.vtkActor2D()
        actor.SetMapper(vtk.vtkPolyDataMapper2D())
        actor.GetProperty().SetColor(*colour)
        actor.GetProperty().SetLineWidth(2 * self._dots)
        return self._add(actor)

    def _show_lines(self, actor: vtk.vtkActor2D, ends: Sequence[NDArray[np.float64]]) -> None:
        points, cells, lines = vtk.vtkPoints(), vtk.vtkCellArray(), vtk.vtkPolyData()
        for x, y in ends:
            points.InsertNextPoint(x, y, 0)
        for first in range(0, len(ends), 2):
            cells.InsertNextCell(2, (first, first + 1))
        lines.SetPoints(points)
        lines.SetLines(cells)
        actor.GetMapper().SetInputData(lines)
        actor.SetVisibility(bool(ends))

    def _write(
        self, place: str, text: str, pixel: ArrayLike, anchor: tuple[int, int], colour: Sequence[float] = _TEXT_COLOUR
    ) -> None:
        """`anchor` is the part of the text that lies at the pixel: 0 to 2 from the left, and from the bottom."""
        if place not in self._labels:
            self._labels[place] = self._add(vtk.vtkTextActor())
            style = self._labels[place].GetTextProperty()
            style.SetFontSize(round(_FONT_PX * self._dots * 72 / self._view.renderWindow().GetDPI()))
            style.SetColor(*colour)
            style.SetBackgroundOpacity(0.55)  # black, so that it reads on bone and in a lung window
            style.SetJustification(anchor[0])
            style.SetVerticalJustification(anchor[1])
        label = self._labels[place]
        label.SetInput(text)
        label.SetPosition(*np.rint(pixel))
        label.SetVisibility(bool(text))

    def _add(self, actor: vtk.vtkActor2D) -> vtk.vtkActor2D:
        actor.SetLayerNumber(1)  # above the image and the contours
        actor.VisibilityOff()
        self._renderer.AddViewProp(actor)
        self._actors.append(actor)
        return actor


def _letter(direction_lps: NDArray[np.float64]) -> str:
    axis = int(np.abs(direction_lps).argmax())
    return _LETTERS[axis][int(direction_lps[axis] > 0)]

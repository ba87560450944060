"""The one viewer of every panel: three planes, with the mouse, keys and corner notes of a PACS."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import ClassVar

import numpy as np
import qt
import slicer
import vtk
from numpy.typing import ArrayLike
from slicer.i18n import tr as _

from nodalstaging.core.imaging.body import whole_neck_points
from nodalstaging.core.imaging.grids import corners_lps
from nodalstaging.core.imaging.volume import Volume
from nodalstaging.core.mrml import views
from nodalstaging.core.mrml.heat_map import heat_legend_title
from nodalstaging.core.mrml.observers import Observers
from nodalstaging.core.mrml.viewed_scan import section_at, volume_on_screen
from nodalstaging.core.mrml.volumes import world_grid
from nodalstaging.core.ui.keys import Keys
from nodalstaging.core.ui.viewer_bar import ViewerBar, show_armed
from nodalstaging.core.ui.viewer_drawing import ViewDrawing, ViewerMarks
from nodalstaging.core.ui.viewer_mouse import ViewMouse

PLANES = {"Red": "Axial", "Green": "Coronal", "Yellow": "Sagittal"}
# We borrow a layout that every Slicer has. A scene saved with a number of our own would reopen with no views.
LAYOUT_ID = slicer.vtkMRMLLayoutNode.SlicerLayoutConventionalWidescreenView
_SCROLL_KEYS = {None: ("Down", "Up"), "Green": ("PgDown", "PgUp"), "Yellow": ("Left", "Right")}
_FURNITURE = ("LogoLabel", "HelpCollapsibleButton", "DataProbeCollapsibleWidget", "PythonConsoleDockWidget")


class Viewer:
    """Call `take_over` when a panel comes on screen, and `give_back` when it leaves. Only one is in charge."""

    _in_charge: ClassVar["Viewer | None"] = None

    def __init__(self) -> None:
        self.marks = ViewerMarks()
        self.bar: ViewerBar | None = None
        self.drawings: dict[str, ViewDrawing] = {}
        self._mice: list[ViewMouse] = []
        self._keys, self._observers = Keys(), Observers()
        self._ruler_tool: qt.QToolButton = None
        self._measuring = False
        self._earlier_layout: int | None = None
        self._borrowed_xml, self._probe_was_folded = "", False
        self._hidden: list[qt.QWidget] = []

    @property
    def active(self) -> bool:
        return Viewer._in_charge is self

    def take_over(self, reading_mode: bool = False) -> None:
        """Show the three planes. Reading mode also hides Slicer's logo, help, Data Probe and toolbars."""
        if not self.active:
            if Viewer._in_charge:
                Viewer._in_charge.give_back()
            Viewer._in_charge = self
            self._earlier_layout = slicer.app.layoutManager().layout
            self._borrowed_xml = _layouts().GetLayoutDescription(LAYOUT_ID)
            _layouts().SetLayoutDescription(LAYOUT_ID, _three_planes_xml())
            self._add_bar()
            self._probe_was_folded, _data_probe().collapsed = _data_probe().collapsed, True  # the panel needs the room
            _menu_logic().allowedViewContextMenuActionNames = _menu_without_windows_and_slabs()
            slicer.app.layoutManager().layoutChanged.connect(self._attach)
            scene = slicer.mrmlScene
            self._observers.add(views.red_view(scene), (vtk.vtkCommand.ModifiedEvent,), self._show_legend)
            self._observers.add(scene, (scene.EndCloseEvent,), self.new_patient)
        _show_three_planes()
        self._attach()
        self._show_legend()
        views.drop_slabs(slicer.mrmlScene)
        self._show_furniture()
        if reading_mode:
            self._hide_furniture()

    def give_back(self) -> None:
        """Leave Slicer as it was found."""
        if not self.active:
            return
        Viewer._in_charge = None
        self._observers.clear()
        self._keys.remove()
        if (manager := slicer.app.layoutManager()) is None:  # Slicer is closing
            return
        manager.layoutChanged.disconnect(self._attach)
        _menu_logic().allowedViewContextMenuActionNames = []  # all of them
        self.measure(False)
        self._detach()
        self._show_furniture()
        _data_probe().collapsed = self._probe_was_folded
        if self.bar:
            self.bar.widget.hide()
            self.bar.widget.deleteLater()
        self.bar = self._ruler_tool = None
        if manager.layout == LAYOUT_ID:
            manager.removeAllMaximizedViewNodes()
            manager.setLayout(self._earlier_layout)
        _layouts().SetLayoutDescription(LAYOUT_ID, self._borrowed_xml)

    def new_patient(self) -> None:
        """Drop the rulers, the marker and any thick slab."""
        self.point_at(None)
        self.clear_rulers()
        views.drop_slabs(slicer.mrmlScene)

    def set_window(self, name: str) -> None:
        """Show the CT in the soft, narrow, bone or lung window."""
        if scan := volume_on_screen(slicer.mrmlScene):
            views.set_window(scan, *views.WINDOWS_HU[name])

    def show_all(self, masks: Iterable[Volume]) -> None:
        """Show the whole neck with every node inside the views, on the slices through the largest."""
        scan, drawn = volume_on_screen(slicer.mrmlScene), [mask for mask in masks if mask.voxels.any()]
        if scan is None:
            return
        ct = world_grid(scan)
        largest = max(drawn, key=lambda mask: mask.voxels.sum(), default=None)
        through = views.centre_lps(largest) if largest else ct.to_lps(np.array(ct.voxels.shape[::-1]) // 2)
        section = section_at(scan, through[2])
        points = whole_neck_points(ct, section, np.vstack([through, *map(corners_lps, drawn)]))
        if not np.ptp(points, axis=0).all():  # the section shows no body
            points = corners_lps(ct)
        views.frame(slicer.mrmlScene, points, through)

    def point_at(self, point_lps: ArrayLike | None) -> None:
        """Put the neutral marker on a point or on several, or take it away."""
        self.marks.markers_lps = [] if point_lps is None else list(np.reshape(point_lps, (-1, 3)))
        self._redraw()

    def measure(self, armed: bool) -> None:
        """Make the next drag a ruler."""
        self._measuring = armed
        for mouse in self._mice:
            mouse.measuring = armed
        if self._ruler_tool:
            show_armed(self._ruler_tool, armed)

    def clear_rulers(self) -> None:
        self.marks.rulers.clear()
        self.measure(False)
        self._redraw()

    def toggle_large_view(self) -> None:
        """Fill the window with the view under the pointer, or go back to three planes."""
        manager = slicer.app.layoutManager()
        if _layouts().GetNumberOfMaximizedViewNodes():
            manager.removeAllMaximizedViewNodes()
        else:
            manager.addMaximizedViewNode(_view_in_use().mrmlSliceNode())

    def _add_bar(self) -> None:
        self.bar = bar = ViewerBar()

        def add(key: str, text: str, tip: str, action: Callable[[], object]) -> qt.QToolButton:
            self._keys.add(key, action)
            return bar.add_tool(key, text, tip, action)

        titles = {"soft": _("Soft"), "narrow": _("Narrow"), "bone": _("Bone"), "lung": _("Lung")}
        for number, (name, (width, level)) in enumerate(views.WINDOWS_HU.items(), start=5):
            tip = _("Width {width:.0f} HU, level {level:.0f} HU. Drag in a view to adjust the window.")
            add(f"F{number}", titles[name], tip.format(width=width, level=level), partial(self.set_window, name))
        tip = _("Then drag across what you want to measure. Shift+J removes the rulers.")
        self._ruler_tool = add("J", _("Ruler"), tip, lambda: self.measure(not self._measuring))
        add("Space", _("Large"), _("One large view, or three planes again."), self.toggle_large_view)
        self._keys.add("Shift+J", self.clear_rulers)
        for view, keys in _SCROLL_KEYS.items():
            for key, slices in zip(keys, (-1, 1), strict=True):
                self._keys.add(key, partial(_scroll, view, slices), repeats=True)
        self._keys.set_enabled(True)
        around_views = slicer.util.mainWindow().centralWidget().layout()
        around_views.setDirection(qt.QBoxLayout.TopToBottom)
        around_views.setSpacing(0)
        around_views.insertWidget(0, bar.widget)

    def _show_legend(self) -> None:
        if self.bar:
            self.bar.show_legend(heat_legend_title(views.red_view(slicer.mrmlScene)))

    def _attach(self, _layout: int = 0) -> None:
        manager = slicer.app.layoutManager()
        for name in set(manager.sliceViewNames()) - set(self.drawings):
            self.drawings[name] = ViewDrawing(manager.sliceWidget(name), self.marks)
            self._mice.append(ViewMouse(manager.sliceWidget(name), self.marks, partial(self.measure, False)))

    def _detach(self) -> None:
        while self.drawings:
            self.drawings.popitem()[1].remove()
            self._mice.pop().remove()

    def _redraw(self) -> None:
        for name in self.drawings:
            slicer.app.layoutManager().sliceWidget(name).sliceView().scheduleRender()

    def _hide_furniture(self) -> None:
        """A crash hides nothing for good: Slicer stores its window only on exit, after the module has left."""
        window = slicer.util.mainWindow()
        named = [widget for name in _FURNITURE for widget in window.findChildren(qt.QWidget, name)]
        toolbars = [child for child in window.children() if child.inherits("QToolBar")]
        # A view's pin opens the choice of layers and slabs.
        pins = [slicer.app.layoutManager().sliceWidget(name).sliceController().pinButton() for name in PLANES]
        self._hidden = [each for each in (*named, *toolbars, *pins, window.statusBar()) if not each.isHidden()]
        for widget in self._hidden:
            widget.hide()

    def _show_furniture(self) -> None:
        while self._hidden:
            self._hidden.pop().show()


def _layouts() -> slicer.vtkMRMLLayoutNode:
    return slicer.app.layoutManager().layoutLogic().GetLayoutNode()


def _three_planes_xml() -> str:
    axial, coronal, sagittal = (
        f'<view class="vtkMRMLSliceNode" singletontag="{name}">'
        f'<property name="orientation" action="default">{plane}</property></view>'
        for name, plane in PLANES.items()
    )
    return (
        f'<layout type="horizontal" split="true"><item splitSize="600">{axial}</item><item splitSize="400">'
        f'<layout type="vertical"><item>{coronal}</item><item>{sagittal}</item></layout></item></layout>'
    )


def _show_three_planes() -> None:
    manager = slicer.app.layoutManager()
    manager.setLayout(LAYOUT_ID)
    for name, plane in PLANES.items():
        if (slice_node := manager.sliceWidget(name).mrmlSliceNode()).GetOrientation() != plane:
            slice_node.SetOrientation(plane)


def _data_probe() -> qt.QWidget:
    return slicer.util.mainWindow().findChild(qt.QWidget, "DataProbeCollapsibleWidget")


def _menu_logic() -> slicer.qSlicerSubjectHierarchyPluginLogic:
    return slicer.qSlicerSubjectHierarchyPluginHandler.instance().pluginLogic()


def _menu_without_windows_and_slabs() -> list[str]:
    """The right-click menu's windows act on whichever layer is under the pointer, and not always on the CT."""
    unwanted = ("Slab", "VolumeDisplayPreset", "ColorLegend", "AdjustWindowLevel", "SliceViewAnnotations")
    names = _menu_logic().registeredViewContextMenuActionNames
    return [name for name in names if not any(word in name for word in unwanted)]


def _view_in_use() -> slicer.qMRMLSliceWidget:
    """The view under the pointer; otherwise the axial one, or whichever is large."""
    manager = slicer.app.layoutManager()
    return max(map(manager.sliceWidget, PLANES), key=lambda widget: (widget.isVisible(), widget.underMouse()))


def _scroll(name: str | None, slices: int) -> None:
    logic = (slicer.app.layoutManager().sliceWidget(name) if name else _view_in_use()).sliceLogic()
    logic.SetSliceOffset(logic.GetSliceOffset() + slices * logic.GetLowestVolumeSliceSpacing()[2])

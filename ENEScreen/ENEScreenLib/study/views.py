"""Taking the slice views over for a study, and giving them back."""

import slicer
from slicer.i18n import tr as _

from nodalstaging.core.ui.dialogs import confirm
from nodalstaging.study.scene.view import StudyView, holds_work

PLANES = {"Red": "Axial", "Green": "Coronal", "Yellow": "Sagittal"}
_LAYOUT_ID = 7301


def _view_xml(name: str) -> str:
    orientation = f'<property name="orientation" action="default">{PLANES[name]}</property>'
    return f'<view class="vtkMRMLSliceNode" singletontag="{name}">{orientation}</view>'


_LAYOUT = f"""
<layout type="horizontal" split="true">
  <item splitSize="600">{_view_xml("Red")}</item>
  <item splitSize="400">
    <layout type="vertical"><item>{_view_xml("Green")}</item><item>{_view_xml("Yellow")}</item></layout>
  </item>
</layout>
"""


def scene_may_be_closed() -> bool:
    """Ask before closing the user's work. Another scan could name a patient, or be mistaken for the study's."""
    question = _("The study needs the views to itself, so the scene will be closed. Anything unsaved in it is lost.")
    return not holds_work(slicer.mrmlScene) or confirm(question, _("Close the scene"))


class StudyViews:
    """Three planes, with nothing but the study in them."""

    def __init__(self) -> None:
        self.view = StudyView(slicer.mrmlScene, _("Heat × P(ENE)"))
        self._earlier_layout: int | None = None

    def take_over(self) -> None:
        manager = slicer.app.layoutManager()
        slicer.mrmlScene.Clear(0)
        layouts = manager.layoutLogic().GetLayoutNode()
        if not layouts.IsLayoutDescription(_LAYOUT_ID):
            layouts.AddLayoutDescription(_LAYOUT_ID, _LAYOUT)
        if manager.layout != _LAYOUT_ID:
            self._earlier_layout = manager.layout
            manager.setLayout(_LAYOUT_ID)
        for name, orientation in PLANES.items():
            manager.sliceWidget(name).mrmlSliceNode().SetOrientation(orientation)

    def give_back(self) -> None:
        self.view.close()
        manager = slicer.app.layoutManager()
        if self._earlier_layout is not None and manager is not None and manager.layout == _LAYOUT_ID:
            manager.setLayout(self._earlier_layout)
        self._earlier_layout = None


def step_slice(name: str, slices: int) -> None:
    """Scroll a view by whole slices."""
    logic = slicer.app.layoutManager().sliceWidget(name).sliceLogic()
    logic.SetSliceOffset(logic.GetSliceOffset() + slices * logic.GetLowestVolumeSliceSpacing()[2])

"""Taking the slice views over for a study, and giving them back."""

import slicer
from slicer.i18n import tr as _

from nodalstaging.core.ui.dialogs import confirm
from nodalstaging.core.ui.viewer import Viewer
from nodalstaging.study.scene.view import StudyView, holds_work


def scene_may_be_closed() -> bool:
    """Ask before closing the user's work. Another scan could name a patient, or be mistaken for the study's."""
    question = _("The study needs the views to itself, so the scene will be closed. Anything unsaved in it is lost.")
    return not holds_work(slicer.mrmlScene) or confirm(question, _("Close the scene"))


class StudyViews:
    """The shared viewer, with nothing but the study in it."""

    def __init__(self) -> None:
        self.view = StudyView(slicer.mrmlScene, _("Heat map"))
        self.viewer = Viewer()

    def take_over(self, reading_mode: bool = False) -> None:
        scene = slicer.mrmlScene
        if holds_work(scene) or scene.GetFirstNodeByClass("vtkMRMLVolumeNode"):  # closing even an empty scene is slow
            scene.Clear(0)
        self.viewer.take_over(reading_mode)

    def give_back(self) -> None:
        self.view.close()
        self.viewer.give_back()

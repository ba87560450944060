"""The images of a reading: the scan, the node that is being answered, and its heat map."""

import slicer

from ENEScreenLib.study.views import StudyViews
from nodalstaging.core.mrml.views import centre_lps
from nodalstaging.study.answers import WHOLE_SCAN
from nodalstaging.study.protocol import NodeMarker
from nodalstaging.study.reading import Presentation
from nodalstaging.study.scene.view import remove_markups


class ReadingViews:
    def __init__(self, views: StudyViews, marker: NodeMarker) -> None:
        self._view, self._viewer = views.view, views.viewer
        self.outlined = marker is NodeMarker.OUTLINE
        self._case = ""
        self._blank = True
        self._framed: object = None  # the case and item on which the views were last centred

    def show_scan(self, case: str, shown: Presentation) -> bool:
        """Put a scan in the views, and say whether it was not there."""
        arrives = self._blank or case != self._case
        if case != self._case:
            self._viewer.new_patient()
            remove_markups(slicer.mrmlScene)
        if not self._view.in_scene:
            self.recentre()
        if arrives:
            self._view.show(shown.ct, shown.nodes if self.outlined else {})
        self._case, self._blank = case, False
        return arrives

    def show_item(self, shown: Presentation, item: str, marked: bool, heat: bool) -> None:
        """Show a node, or all of them. A node whose outline is hidden gets the marker in its place."""
        nodes = shown.nodes if item == WHOLE_SCAN else {item: shown.nodes[item]}
        result, pointed = shown.assistance.get(item), marked != self.outlined
        with slicer.util.RenderBlocker():
            self._view.outline(nodes if marked else ())
            self._view.show_heat(result.heat_map if result and heat else None)
            self._viewer.point_at([centre_lps(node.mask) for node in nodes.values()] if pointed else None)
            if self._framed == (self._case, item):
                return
            self._framed = self._case, item
            if item == WHOLE_SCAN:
                self._view.keep_zoom()
                self._viewer.show_all([node.mask for node in nodes.values()])
            else:
                self._view.centre_on(nodes[item].mask)

    def recentre(self) -> None:
        """Make `show_item` centre its node again."""
        self._framed = None

    def reset(self) -> None:
        """Go back to the first window and zoom."""
        self._viewer.set_window("soft")
        self._view.reset_zoom()
        self.recentre()

    def blank(self) -> None:
        self._blank = True
        self._view.blank()
        self._viewer.point_at(None)

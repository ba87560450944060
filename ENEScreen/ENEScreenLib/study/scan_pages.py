"""The pages that step through scans without changing them: the readers' copies, and the discordant nodes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial

import qt
import slicer
from slicer.i18n import tr as _

from ENEScreenLib.study.background import Background
from ENEScreenLib.study.open_study import OpenStudy
from ENEScreenLib.study.views import StudyViews
from nodalstaging.core.imaging.volume import Volume
from nodalstaging.core.ui.forms import ComboChoice, picture_of
from nodalstaging.core.ui.keys import Keys
from nodalstaging.core.ui.table import Cell, RowTable
from nodalstaging.core.ui.theme import RED, set_style
from nodalstaging.core.ui.thread_turns import thread_turns
from nodalstaging.core.ui.widgets import button, column, plain_label, row
from nodalstaging.core.worker.calls import call
from nodalstaging.study.annotation import drafts_of
from nodalstaging.study.discordance import DiscordantNode, JudgedScore, frozen_heat_map
from nodalstaging.study.jobs import reader_scan
from nodalstaging.study.protocol import Condition
from nodalstaging.study.record import Study
from nodalstaging.study.scans_ahead import ScansAhead


class ScanPage(ABC):
    """A page of the Study tab that shows a scan in the views. The panel calls these methods."""

    widget: qt.QWidget

    def __init__(self, opened: OpenStudy, views: StudyViews) -> None:
        self._opened, self._views, self._view = opened, views, views.view
        self._study = Study(opened.folder)
        self._scans = ScansAhead(opened.folder)
        self.background = Background(opened.messages, self._set_busy)
        self._turns = thread_turns(lambda: self.background.busy or self._scans.prefetching)
        self._turns.start()
        self._keys = Keys()
        self._keys.add("C", self._toggle_contours)

    @abstractmethod
    def start(self) -> None: ...

    def enter(self) -> None:
        self._keys.set_enabled(True)

    def exit(self) -> None:
        self._keys.set_enabled(False)

    def save(self, then: Callable[[], object]) -> None:
        """Record what was edited and then go on, or refuse. Most pages edit nothing."""
        then()

    def cleanup(self) -> None:
        self._keys.remove()
        self._turns.stop()
        self.background.close()
        self._scans.close()

    def _set_busy(self, busy: bool) -> None:
        """A key or a click meanwhile was not meant for a scan that has yet to show, and a stroke would be lost."""
        self.widget.setEnabled(not busy)
        slicer.app.layoutManager().viewport().setAttribute(qt.Qt.WA_TransparentForMouseEvents, busy)

    def _toggle_contours(self) -> None:
        if self._view.in_scene:
            display = self._view.segmentation_node.GetDisplayNode()
            display.SetVisibility(not display.GetVisibility())


class SteppingPage(ScanPage):
    def __init__(self, opened: OpenStudy, views: StudyViews) -> None:
        super().__init__(opened, views)
        guarded = opened.messages.guarded
        self.choice = ComboChoice()
        self.choice.widget.setFocusPolicy(qt.Qt.NoFocus)
        self.choice.widget.connect("activated(int)", guarded(self.start))
        self.back_button = button(_("Back"), guarded(partial(self._move, -1)))
        self.next_button = self._keys.add_button("Enter", button("", guarded(partial(self._move, 1))), _("Next"))
        self._top = row(self.choice.widget, self.back_button, self.next_button, stretch=self.choice.widget)

    def _move(self, places: int) -> None:
        box = self.choice.widget
        box.setCurrentIndex((box.currentIndex + places) % box.count)
        self.start()


class ReaderScansPage(SteppingPage):
    def __init__(self, opened: OpenStudy, views: StudyViews) -> None:
        super().__init__(opened, views)
        cases = [case for case in self._study.included if case.contours]
        self.choice.offer({case.code: f"{place} / {len(cases)}   {case.id}" for place, case in enumerate(cases, 1)})
        self.surface = qt.QLabel()
        self.surface.setAlignment(qt.Qt.AlignCenter)
        words = _(
            "The views show this scan exactly as readers get it, and the picture what can be rendered from it. "
            "Check that no face is left and that the neck can be read. If not, exclude the case."
        )
        self.widget = column(self._top, plain_label(words), self.surface)

    def start(self) -> None:
        self._view.blank()
        self.surface.clear()
        self._opened.cancel()
        job = call(reader_scan, self._study.folder, self.choice.value)
        self._opened.fetch(job, _("Removing the face"), lambda found: self._show(*found))

    def cleanup(self) -> None:
        self._opened.cancel()
        super().cleanup()

    def _show(self, scan: Volume, surface: bytes) -> None:
        nodes = {draft.id: draft.node for draft in drafts_of(self._study.cases[self.choice.value])}
        self._views.viewer.new_patient()
        self._view.show(scan, nodes)
        self._views.viewer.show_all(node.mask for node in nodes.values())
        self.surface.setPixmap(picture_of(surface, 380))


class DiscordantPage(SteppingPage):
    def __init__(self, opened: OpenStudy, views: StudyViews, nodes: Sequence[DiscordantNode]) -> None:
        super().__init__(opened, views)
        self._nodes = nodes
        self._heat: Volume | None = None
        self.choice.offer({place: f"{place + 1} / {len(nodes)}   {node.title}" for place, node in enumerate(nodes)})
        self.truth, self.model = plain_label(bold=True), plain_label()
        self.scores = RowTable((_("Reader"), _("Unaided"), _("Aided")), (2, 10), widest=[_("Cannot assess")] * 2)
        self.scores.widget.setFocusPolicy(qt.Qt.NoFocus)
        self.heat_box = self._keys.add_button("H", qt.QCheckBox(), _("Heat map"))
        self.heat_box.toggled.connect(lambda _on: self._show_heat())
        legend = _("A score of {score} or more is positive. Red calls disagree with pathology.")
        legend = legend.format(score=self._study.protocol.scale.positive_from)
        self.widget = column(self._top, self.truth, self.model, self.scores.widget, plain_label(legend), self.heat_box)

    def start(self) -> None:
        node = self._nodes[self.choice.value]
        case = self._study.cases[node.case_code]
        self._view.blank()
        self._heat = None
        self.truth.setText(node.truth)
        probability, threshold = node.prediction.probability_texts
        words = _("The model gave {p}, which is {call} at its threshold of {threshold}.")
        call_made = _("positive") if node.prediction.ene_call else _("negative")
        self.model.setText(words.format(p=probability, call=call_made, threshold=threshold))
        set_style(self.model, f"QLabel {{ color: {RED}; font-weight: bold; }}" if node.model_wrong else "")
        rows = {name: (name, *(_cell(scores.get(each)) for each in Condition)) for name, scores in node.scores.items()}
        self.scores.show_rows(rows)
        contour = next(draft.node for draft in drafts_of(case) if draft.id == node.node_id)

        def show(loaded: tuple[Volume, Volume | None]) -> None:
            ct, self._heat = loaded
            with slicer.util.RenderBlocker():
                self._views.viewer.new_patient()
                self._view.show(ct, {node.node_id: contour})
                self._view.centre_on(contour.mask)
                self._show_heat()
            self.heat_box.setEnabled(self._heat is not None)
            self._scans.prefetch(self._nodes[(self.choice.value + 1) % len(self._nodes)].case_code)

        self.background.run(
            lambda: (self._scans.scan(case.code), frozen_heat_map(self._study, case, node.node_id)), show
        )

    def _show_heat(self) -> None:
        self._view.show_heat(self._heat if self.heat_box.checked else None)


def _cell(judged: JudgedScore | None) -> Cell:
    if judged is None:
        return Cell("–")
    return Cell(_("Cannot assess") if judged.score is None else str(judged.score), abnormal=judged.wrong)

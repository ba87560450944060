"""The coordinator's decisions on the readers' corrections."""

from functools import partial

from slicer.i18n import tr as _

from ENEScreenLib.study.answer_widgets import SingleClickButton
from ENEScreenLib.study.open_study import OpenStudy
from ENEScreenLib.study.scan_pages import ScanPage
from ENEScreenLib.study.views import StudyViews
from nodalstaging.core.imaging.codec import volume_from_text
from nodalstaging.core.imaging.volume import Node, Volume
from nodalstaging.core.ui.forms import grid
from nodalstaging.core.ui.widgets import column, plain_label
from nodalstaging.study.review import decide, open_proposals

_PROPOSED_COLOUR = (1.0, 0.6, 0.1)


class ProposalsPage(ScanPage):
    def __init__(self, opened: OpenStudy, views: StudyViews) -> None:
        super().__init__(opened, views)
        study, messages = self._study, opened.messages
        self._proposals = open_proposals(study)
        self.title, self.summary = plain_label(bold=True), plain_label()
        self.accept_button = SingleClickButton(_("Accept"), messages.guarded(partial(self._decide, True)))
        self.reject_button = SingleClickButton(
            _("Keep the present contour"), messages.guarded(partial(self._decide, False))
        )
        legend = plain_label(_("The present contour is green, and the reader's is orange. Both are kept."))
        self._choices = column(self.summary, legend, grid([self.accept_button, self.reject_button], 2))
        self.widget = column(self.title, self._choices)

    def start(self) -> None:
        self._choices.hide()
        self._view.blank()
        self.title.setText(_("Proposals to decide: {count}").format(count=len(self._proposals)))
        if self._proposals:
            self.background.run(partial(self._scans.scan, self._proposals[0].case.code), self._show)

    def _show(self, ct: Volume) -> None:
        proposal = self._proposals[0]
        present = Node(_("Present"), volume_from_text(proposal.contour.mask))
        nodes = {"present": present, **({"proposed": proposal.node} if proposal.mask else {})}
        self._views.viewer.new_patient()
        self._view.show(ct, nodes, {"proposed": _PROPOSED_COLOUR})
        self._view.centre_on(present.mask)
        self.summary.setText(proposal.summary_as(_("a node")) if self._opened.hide_pathology else proposal.summary)
        self._choices.show()

    def _decide(self, accept: bool) -> None:
        def record() -> None:
            decide(self._study, self._proposals[0], accept, self._opened.by, reason or "")
            self._proposals = open_proposals(self._study)

        reason = self._opened.reason_for(_("Accept the correction")) if accept else ""
        if reason is not None:
            self.background.run(record, lambda _none: self.start())

"""The Screen tab's state and actions, without widgets: the scan, its nodes, the model and what is being scored."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from slicer import vtkMRMLScalarVolumeNode, vtkMRMLSegmentationNode

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.synthetic_mark import is_synthetic
from nodalstaging.core.mrml.host import Host
from nodalstaging.core.mrml.observers import CONTOUR_EVENTS, SCAN_EVENTS, Observers
from nodalstaging.core.mrml.volumes import stored_ct
from nodalstaging.ene.dualnet.architecture import DEFAULT_GRADCAM_LAYER
from nodalstaging.ene.scene.model_keeper import ModelKeeper
from nodalstaging.ene.scene.queue import ScreeningQueue
from nodalstaging.ene.scene.scan_nodes import NodeRow, NodeState, ScanNodes, ScoringMethod, hpv_status

_LIVE_SETTING = "ENEScreen/Live"
_LIVE_DELAY_MS = 120  # after the last edit
_IDLE_DELAY_MS = 300


class ScreeningSession:
    """`on_change` is called once for any burst of changes, when `rows` is up to date."""

    def __init__(self, host: Host, on_change: Callable[[], object], on_refusal: Callable[[InputError], object]) -> None:
        self._settings, self._on_change = host.settings, on_change
        self._observers = Observers()
        self._update_timer = host.single_shot(self._update, 0)
        self._live_timer = host.single_shot(self._screen_if_live, _LIVE_DELAY_MS)
        self._idle_timer = host.single_shot(self._check_a_grid, _IDLE_DELAY_MS)
        self._synthetic: bool | None = None
        self._card_seen: object = None
        self._paused = False  # by Cancel, until the next edit
        self.model = ModelKeeper(host, self.changed)
        self.queue = ScreeningQueue(host.worker, self.changed, on_refusal)
        self.volume_node: vtkMRMLScalarVolumeNode = None
        self.nodes: ScanNodes | None = None
        self.rows: list[NodeRow] = []
        self.scan_refusal: InputError | None = None
        self.layer = DEFAULT_GRADCAM_LAYER
        self.live = host.settings.value(_LIVE_SETTING) == "on"
        self.blinded = False

    @property
    def segmentation_node(self) -> vtkMRMLSegmentationNode:
        return self.nodes.segmentation_node if self.nodes else None

    @property
    def asks_hpv(self) -> bool:
        return bool(self.model.loaded and self.model.loaded.card.uses_hpv)

    @property
    def ready(self) -> bool:
        """Screening would be refused for nothing but a node's own contour."""
        if self.blinded or self.nodes is None or self.scan_refusal or not self.model.usable:
            return False
        return not self.asks_hpv or hpv_status(self.volume_node) is not None

    def row(self, segment_id: str | None) -> NodeRow | None:
        return next((row for row in self.rows if row.segment_id == segment_id), None)

    def open(self, volume_node: vtkMRMLScalarVolumeNode, segmentation_node: vtkMRMLSegmentationNode) -> None:
        """Either may be None."""
        if (volume_node, segmentation_node) == (self.volume_node, self.segmentation_node):
            return
        self.queue.cancel()
        self._observers.clear()
        self.volume_node, self.nodes, self.rows = volume_node, None, []
        self.changed()
        self._observers.add(volume_node, SCAN_EVENTS, self.edited)
        if volume_node is not None and segmentation_node is not None:
            self.nodes = ScanNodes(volume_node, segmentation_node)
            self._observers.add(segmentation_node, CONTOUR_EVENTS, self.edited)

    def screen(self, segment_ids: Iterable[str], may_split: bool = False) -> None:
        self.check_scan()
        choice = self.model.required()
        if self.asks_hpv and hpv_status(self.volume_node) is None:
            raise InputError("This model needs the patient's HPV/p16 status. Choose it first.")
        if self.nodes is None or not (wanted := list(segment_ids)):
            raise InputError("There is no node to screen. Press 'Draw across a node' and drag a line across one.")
        self.queue.screen(self.nodes, wanted, choice, self.layer, may_split)

    def screen_all(self) -> None:
        self.update_now()
        if not self.rows and self.nodes and self.nodes.passed_over:
            raise InputError("No contour's name says that it is a lymph node. Press 'Choose nodes' and tick them.")
        self.screen((row.segment_id for row in self.rows if row.state is not NodeState.EMPTY), may_split=True)

    def screen_changed_nodes(self) -> None:
        self.update_now()
        if changed := self._changed_nodes():
            self.screen(changed)

    def test_stability(self, segment_id: str | None) -> None:
        self.update_now()
        self.check_scan()
        row = self.row(segment_id)
        if self.nodes is None or row is None or row.saved is None:
            raise InputError("Screen this node first.")
        self.queue.test_stability(self.nodes, row.segment_id, row.saved, self.model.required())

    def cancel(self) -> None:
        self._paused = True
        self._live_timer.stop()
        self.queue.cancel()

    def set_live(self, live: bool) -> None:
        self.live = live
        self._settings.setValue(_LIVE_SETTING, "on" if live else "off")
        self.edited()

    def set_layer(self, layer: str) -> None:
        self.layer = layer
        self.edited()

    def set_blinded(self, blinded: bool) -> None:
        self.blinded = blinded
        if blinded:
            self.open(None, None)
            self.update_now()

    def edited(self) -> None:
        self._paused = False
        self._live_timer.stop()
        self.queue.stop_grid_check()
        self.changed()

    def changed(self) -> None:
        self._update_timer.start()

    def update_now(self) -> None:
        if self._update_timer.isActive():
            self._update()

    def cleanup(self) -> None:
        self.open(None, None)
        for timer in (self._update_timer, self._live_timer, self._idle_timer):
            timer.stop()

    def refuse_if_blinded(self) -> None:
        if self.blinded:
            raise InputError("Screening is off while a reading pack is open. Close the pack first.")

    def check_scan(self) -> None:
        self.refuse_if_blinded()
        if self.volume_node is None:
            raise InputError("Choose the CT first, or press 'Load sample'.")
        stored_ct(self.volume_node)

    def _update(self) -> None:
        self.rows, self.scan_refusal, synthetic = [], None, False
        try:
            if self.volume_node is not None:
                synthetic = is_synthetic(stored_ct(self.volume_node))
        except InputError as refusal:
            self.scan_refusal = refusal
        if synthetic != self._synthetic:
            self._synthetic = synthetic
            self.model.set_scan(synthetic)
        card = self.model.loaded.card if self.model.loaded else None
        if card is not self._card_seen and self.nodes:
            self.nodes.forget_refusals()
        self._card_seen = card
        try:
            if self.nodes and not self.scan_refusal:
                self.rows = self.nodes.rows(ScoringMethod(card, self.model.changing, self.layer))
        except InputError as refusal:
            self.scan_refusal = refusal
        if not synthetic:  # whatever a saved scene holds, a patient's scan gets no demo number
            self.rows = [
                replace(row, state=NodeState.STALE, saved=None) if row.saved and row.saved.result.demo_model else row
                for row in self.rows
            ]
        self.queue.drop_outdated(self.rows)
        if self.live and not self._paused and not self._live_timer.isActive() and self._changed_nodes():
            self._live_timer.start()
        if self._unchecked_row():
            self._idle_timer.start()
        self._update_timer.stop()
        self._on_change()

    def _unchecked_row(self) -> NodeRow | None:
        if self._paused or not (self.ready and self.model.loaded and self.queue.idle):
            return None
        return next((row for row in self.rows if row.saved and row.saved.result.grid_flips is None), None)

    def _check_a_grid(self) -> None:
        self.update_now()
        if self.nodes and (row := self._unchecked_row()) and row.saved:
            self.queue.check_grid(self.nodes, row.segment_id, row.saved, self.model.required())

    def _changed_nodes(self) -> list[str]:
        if not self.ready or self.model.loaded is None:
            return []
        changed = [row.segment_id for row in self.rows if row.state in (NodeState.STALE, NodeState.UNSCREENED)]
        pending = self.queue.pending
        return [segment_id for segment_id in changed if segment_id not in pending]

    def _screen_if_live(self) -> None:
        if self.live:
            self.screen_changed_nodes()

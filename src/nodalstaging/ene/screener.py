"""A loaded model that scores nodes."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.scans import checked_ct
from nodalstaging.core.imaging.volume import Node, Volume
from nodalstaging.core.predictions.result import DEMO_NOTICE, NodeResult
from nodalstaging.ene.dualnet.architecture import DEFAULT_GRADCAM_LAYER, ENE, GRADCAM_LAYERS, METASTASIS
from nodalstaging.ene.dualnet.card import Calibration, sigmoid
from nodalstaging.ene.dualnet.engine.network import Network, Output
from nodalstaging.ene.dualnet.heat_map import place_heat_map
from nodalstaging.ene.dualnet.inputs import NetworkInputs, Region, network_inputs
from nodalstaging.ene.dualnet.model_file import read_model
from nodalstaging.ene.preparation import PreparedNode, prepare_node
from nodalstaging.ene.stability import Stability, with_grid_check


class Screener:
    """`device` is auto, cpu or cuda. `calibration` and `operating_point` replace those that the file stores."""

    def __init__(
        self,
        model_path: Path | str,
        device: str = "auto",
        calibration: Calibration | None = None,
        operating_point: str | None = None,
        threads: int = 0,
    ) -> None:
        self.path = Path(model_path)
        model = read_model(self.path)
        card = model.card.at_operating_point(operating_point or model.card.operating_point)
        self.card = replace(card, calibration=calibration or card.calibration)
        self._architecture = model.architecture
        self._network = Network(model.architecture, model.weights, device, threads)

    @property
    def device(self) -> str:
        return self._network.device

    @property
    def device_reason(self) -> str:
        return self._network.device_reason

    @property
    def device_text(self) -> str:
        return f"Runs on the {'GPU' if self.device == 'cuda' else 'CPU'}: {self.device_reason}."

    def screen(
        self,
        ct: Volume,
        node: Node,
        layer: str | None = DEFAULT_GRADCAM_LAYER,
        hpv: bool | None = None,
        grid_check: bool = False,
    ) -> NodeResult:
        """With `layer` None there is no heat map, which is faster. `grid_check` tries the other grid positions."""
        prepared = prepare_node(checked_ct(ct), node, other_grids=grid_check)
        return self.score_with_grid_check(prepared, layer, hpv) if grid_check else self.score(prepared, layer, hpv)

    def score_with_grid_check(self, prepared: PreparedNode, layer: str | None, hpv: bool | None) -> NodeResult:
        """Score a node that was prepared on the other grid positions too, and say whether its call holds on them."""
        result = self.score(prepared, layer, hpv)
        steps = list(self.trials(result.ene_logit, prepared.on_other_grids, len(prepared.on_other_grids), hpv))
        return with_grid_check(result, steps[-1] if steps else None)

    def trials(self, own_logit: float, regions: Iterable[Region], count: int, hpv: bool | None) -> Iterator[Stability]:
        """Yield the stability of a node's ENE logit after each of `count` variations of the node."""
        card, logits = self.card, [own_logit]
        for done, region in enumerate(regions, start=1):
            logits.append(float(self.run(network_inputs(region), hpv=hpv).logits[ENE]))
            flips = sum(card.is_positive(logit) != card.is_positive(own_logit) for logit in logits)
            yield Stability(done, count, card.probability(min(logits)), card.probability(max(logits)), flips)

    def score(
        self, node: PreparedNode, layer: str | None = DEFAULT_GRADCAM_LAYER, hpv: bool | None = None
    ) -> NodeResult:
        inputs = network_inputs(node.region)
        output = self.run(inputs, layer, hpv)
        card, logit = self.card, float(output.logits[ENE])
        p_ene, heat_map = card.probability(logit), None
        if layer and output.gradcam is not None:
            heat_map = place_heat_map(output.gradcam, layer, self._architecture, node.region, inputs, p_ene)
        warnings = (*node.warnings, *node.out_of_scope)
        return NodeResult(
            name=node.region.name,
            p_metastasis=sigmoid(float(output.logits[METASTASIS])),
            p_ene_raw=sigmoid(logit),
            p_ene=p_ene,
            calibrated=card.calibration is not None,
            ene_call=card.is_positive(logit),
            threshold=card.threshold,
            short_axis_mm=node.size.short_axis_mm,
            long_axis_mm=node.size.long_axis_mm,
            volume_ml=node.size.volume_ml,
            warnings=(*warnings, DEMO_NOTICE) if card.synthetic else warnings,
            ene_logit=logit,
            hpv=hpv if card.uses_hpv else None,
            threshold_label=card.chosen_point.label,
            calibration=card.calibration_text,
            model=card.name,
            model_sha256=card.sha256,
            demo_model=card.synthetic,
            device=self.device,
            device_reason=self.device_reason,
            side=node.side,
            out_of_scope=node.out_of_scope,
            heat_map=heat_map,
        )

    def run(self, inputs: NetworkInputs, layer: str | None = None, hpv: bool | None = None) -> Output:
        """The network's own output: both logits, and the layer's GradCAM if one is named."""
        if layer is not None and layer not in GRADCAM_LAYERS:
            raise InputError(f"There is no heat map for layer '{layer}'. Choose one of: {', '.join(GRADCAM_LAYERS)}.")
        if self.card.uses_hpv and hpv is None:
            raise InputError("This model needs the patient's HPV/p16 status. Give it as positive or negative.")
        output = self._network.run(inputs.box, inputs.small, layer, bool(hpv))
        if not abs(output.logits).max() < float("inf"):
            raise InputError("The model gave no number for this node. Import or train the model again.")
        return output

"""DualNet as a study's model. No other part of a study imports the ENE feature, and reading needs none of it."""

import hashlib
from pathlib import Path

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.volume import Node, Volume
from nodalstaging.core.predictions.result import NodeResult
from nodalstaging.ene.dualnet.architecture import DEFAULT_GRADCAM_LAYER
from nodalstaging.ene.dualnet.card import ModelCard
from nodalstaging.study.model import ModelRequirements, StudyModel
from nodalstaging.study.results import FrozenModel


def model_file_for(path: Path, models: Path) -> Path:
    """Give a model file. Keras weights, as published, are imported into the folder `models`, once."""
    from nodalstaging.ene.dualnet.keras_import import import_keras

    if path.suffix.lower() not in (".h5", ".hdf5"):
        return path
    if not path.is_file():
        raise InputError(f"{path} does not exist. Choose the downloaded .h5 file.")
    with path.open("rb") as weights:
        out = models / f"{path.stem}-{hashlib.file_digest(weights, 'sha256').hexdigest()[:8]}.onnx"
    if not out.exists():
        import_keras(path, out)
    return out


def read_requirements(path: Path, operating_point: str = "") -> ModelRequirements:
    """Read what a model file asks of a study's cases, without loading its network."""
    from nodalstaging.ene.dualnet.model_file import read_model

    card = read_model(path).card
    return _requirements(card.at_operating_point(operating_point or card.operating_point))


def load_model(path: Path, device: str, operating_point: str = "") -> StudyModel:
    """Load a model file, ready to score nodes."""
    from nodalstaging.ene.preparation import prepare_node
    from nodalstaging.ene.screener import Screener

    screener = Screener(path, device, operating_point=operating_point or None)
    card = screener.card
    identity = FrozenModel(
        card.name,
        card.sha256,
        card.origin,
        card.synthetic,
        card.calibration is not None,
        card.calibration_text,
        card.threshold,
        card.chosen_point.label,
        " ".join(filter(None, (card.accuracy_text, card.tested_on))),
    )

    def score(ct: Volume, node: Node, hpv: bool | None) -> NodeResult:
        return screener.score_with_grid_check(prepare_node(ct, node, other_grids=True), DEFAULT_GRADCAM_LAYER, hpv)

    return StudyModel(identity, _requirements(card), score)


def _requirements(card: ModelCard) -> ModelRequirements:
    points = {point.key: point.label for point in card.operating_points}
    seen = frozenset(card.seen_cases)
    return ModelRequirements(card.sha256, card.synthetic, card.uses_hpv, seen, points, card.operating_point)

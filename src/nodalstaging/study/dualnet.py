"""DualNet as a study's model. No other part of a study imports the ENE feature, and reading needs none of it."""

from pathlib import Path

from nodalstaging.ene.dualnet.card import ModelCard
from nodalstaging.study.model import ModelRequirements, StudyModel
from nodalstaging.study.results import FrozenModel


def read_requirements(path: Path) -> ModelRequirements:
    """Read what a model file asks of a study's cases, without loading its network."""
    from nodalstaging.ene.dualnet.model_file import read_model

    return _requirements(read_model(path).card)


def load_model(path: Path, device: str) -> StudyModel:
    """Load a model file, ready to score nodes."""
    from nodalstaging.ene.screener import Screener

    screener = Screener(path, device)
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
    )
    return StudyModel(identity, _requirements(card), lambda ct, node, hpv: screener.screen(ct, node, hpv=hpv))


def _requirements(card: ModelCard) -> ModelRequirements:
    return ModelRequirements(card.sha256, card.synthetic, card.uses_hpv, card.seen_cases)

"""Which model a study may use."""

from collections.abc import Sequence
from pathlib import Path

from nodalstaging.ene.card import ModelCard
from nodalstaging.study.record import Case


def read_card(model: Path) -> ModelCard:
    from nodalstaging.ene.model_file import read_model

    return read_model(model).card


def model_problems(card: ModelCard, cases: Sequence[Case]) -> list[str]:
    problems, seen = [], set(card.seen_cases)
    if card.synthetic and not all(case.synthetic for case in cases):
        problems.append(
            "The demo model has never seen a patient, and this study has real scans. "
            "Import the published weights, or train a model, and choose that."
        )
    for case in cases:
        if case.fingerprint in seen:
            problems.append(f"Case {case.id}: this scan trained or calibrated the model. Leave it out of the study.")
        if card.uses_hpv and case.hpv is None:
            problems.append(f"Case {case.id}: the model needs the HPV/p16 status. Fill in the column 'hpv'.")
    return problems

"""The appendix's look-up tables of every scenario (e-Tables 9 and 10)."""

from collections.abc import Sequence

from nodalstaging.lung.model import OUTCOMES, StagingModel, term_values
from nodalstaging.lung.patient import every_scenario

AGES_YEARS = (40.0, 50.0, 60.0, 70.0, 80.0)
INPUT_HEADINGS = ("CT", "PET", "Age", "Histology", "Location")


def scenario_table(model: StagingModel, ages_years: Sequence[float] = AGES_YEARS) -> tuple[list[str], list[tuple]]:
    """Give the outcomes' headings, and rows of the inputs, then those outcomes' probabilities."""
    rows = []
    for patient in every_scenario(tuple(ages_years)):
        predicted = model.predict(term_values(patient))
        inputs = patient.ct, patient.pet, f"{patient.age_years:g}", patient.histology, patient.location
        rows.append((*inputs, *predicted.values()))
    return [f"{model.name} {OUTCOMES[outcome]}" for outcome in predicted], rows


def scenario_title(model: StagingModel) -> str:
    """Word the title of a model's table."""
    caution = ", whose numbers differ from the published tables of the 2017 HAL" if model.key == "r_hal" else ""
    return model.label + caution


def scenario_models(models: Sequence[StagingModel]) -> list[StagingModel]:
    """Pick the models to tabulate. The appendix has no table for r-HOMER."""
    return [model for model in models if model.key != "r_homer"]

"""Everything that the models say about one patient."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

from nodalstaging.lung.model import OUTCOMES, StagingModel, term_values
from nodalstaging.lung.model_file import published_models
from nodalstaging.lung.negative_ebus import AfterNegativeEbus, after_negative_ebus, percent
from nodalstaging.lung.patient import PET_GROUPS, Patient

POST_TEST_COLUMNS = ("post_test_n23", "ebus_sensitivity", "post_test_n23_lowest", "post_test_n23_highest")
SCOPE = (
    "Predicts what EBUS-TBNA will find in non-small cell lung cancer, clinical T1-3 N0-3 M0, with a PET scan. "
    "Research use only."
)


@dataclass(frozen=True)
class Staging:
    patient: Patient
    models: Sequence[StagingModel]
    probabilities: Mapping[str, Mapping[str, float]]  # by model key, then by outcome: n0, n1, n23
    negative_ebus: AfterNegativeEbus

    def as_json(self) -> dict[str, object]:
        return {
            **self.probabilities,
            **self._post_test(),
            "post_test_basis": self.negative_ebus.basis,
            "patient": asdict(self.patient),
            "models": {m.key: {"name": m.name, "exploratory": m.exploratory, "source": m.source} for m in self.models},
            "scope": SCOPE,
        }

    def as_row(self) -> dict[str, float | None]:
        by_model = self.probabilities.items()
        return {f"{key}_{outcome}": p for key, each in by_model for outcome, p in each.items()} | self._post_test()

    def as_lines(self) -> list[str]:
        def line(model: StagingModel) -> str:
            shares = (f"{OUTCOMES[outcome]} {percent(p)}" for outcome, p in self.probabilities[model.key].items())
            return f"{model.label}: {', '.join(shares)}"

        after = self.negative_ebus
        return [*map(line, self.models), f"N2|3 after a negative EBUS: {after.headline}. {after.basis}", SCOPE]

    def _post_test(self) -> dict[str, float | None]:
        after = self.negative_ebus
        values = after.probability, after.sensitivity, after.lowest, after.highest
        return dict(zip(POST_TEST_COLUMNS, values, strict=True))


def stage_patient(
    patient: Patient, sensitivity: float | None = None, models: Sequence[StagingModel] | None = None
) -> Staging:
    """Compute every model's probabilities, and the risk after a negative EBUS of this `sensitivity`."""
    models = models or published_models()
    terms = term_values(patient)
    probabilities = {model.key: model.predict(terms) for model in models}
    after = after_negative_ebus(probabilities["homer"]["n23"], PET_GROUPS[patient.pet], sensitivity)
    return Staging(patient, models, probabilities, after)

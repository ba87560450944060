"""Everything that the models say about one patient."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass

from nodalstaging.lung.model import OUTCOMES, StagingModel, term_values
from nodalstaging.lung.model_file import published_models
from nodalstaging.lung.negative_ebus import AfterNegativeEbus, after_negative_ebus, percent
from nodalstaging.lung.patient import PET_GROUPS, Patient
from nodalstaging.lung.population import TNM_EDITION, DiseaseExtent

POST_TEST_COLUMNS = ("post_test_n23", "ebus_sensitivity", "post_test_n23_lowest", "post_test_n23_highest")
SCOPE = (
    f"Predicts what EBUS-TBNA will find in non-small cell lung cancer, clinical T1-3 N0-3 M0 ({TNM_EDITION}), "
    "with a PET scan. Research use only."
)
OVER_HISTOLOGIES = "The histology is not yet known, so each range spans the four histologies."

# By model key, then by outcome: n0, n1, n23.
Probabilities = Mapping[str, Mapping[str, float]]


@dataclass(frozen=True)
class Staging:
    patient: Patient
    models: Sequence[StagingModel]
    by_histology: Mapping[str, Probabilities]  # the patient's own, or all four while it is not known
    negative_ebus: AfterNegativeEbus
    extent: DiseaseExtent

    @property
    def is_range(self) -> bool:
        return len(self.by_histology) > 1

    @property
    def probabilities(self) -> Probabilities:
        """Empty while the histology is not known: no weights are published for an average."""
        return self.by_histology.get(self.patient.histology, {})

    @property
    def lowest(self) -> Probabilities:
        return self._over_histologies(min)

    @property
    def highest(self) -> Probabilities:
        return self._over_histologies(max)

    def texts(self, model: StagingModel) -> dict[str, str]:
        """Word a model's probability, or its range, for each outcome."""
        lowest, highest = self.lowest[model.key], self.highest[model.key]
        return {each: " to ".join(dict.fromkeys([percent(lowest[each]), percent(highest[each])])) for each in lowest}

    def line(self, model: StagingModel) -> str:
        return f"{model.label}: " + ", ".join(f"{OUTCOMES[each]} {text}" for each, text in self.texts(model).items())

    def as_json(self) -> dict[str, object]:
        numbers: dict[str, object] = {model.key: self.probabilities.get(model.key) for model in self.models}
        if self.is_range:
            numbers |= {f"{key}_{end}": each for end, by_model in self._ends() for key, each in by_model.items()}
            numbers["by_histology"] = self.by_histology
        return {
            **numbers,
            **self._post_test(),
            "post_test_model": self.negative_ebus.model_name,
            "post_test_basis": self.negative_ebus.basis,
            "patient": asdict(self.patient),
            "models": {m.key: {"name": m.name, "exploratory": m.exploratory, "source": m.source} for m in self.models},
            "scope": SCOPE,
            "outside_population": self.extent.outside or None,
        }

    def as_row(self) -> dict[str, float | None]:
        parts = [(f"_{end}", each) for end, each in self._ends()] if self.is_range else [("", self.probabilities)]
        numbers = {
            f"{key}_{outcome}{suffix}": p
            for suffix, by_model in parts
            for key, by_outcome in by_model.items()
            for outcome, p in by_outcome.items()
        }
        return numbers | self._post_test()

    def as_lines(self) -> list[str]:
        after = self.negative_ebus
        lines = [
            self.extent.outside,
            *map(self.line, self.models),
            OVER_HISTOLOGIES if self.is_range else "",
            f"N2|3 after a negative EBUS: {after.headline}. {after.basis}",
            SCOPE,
        ]
        return list(filter(None, lines))

    def _ends(self) -> list[tuple[str, Probabilities]]:
        return [("lowest", self.lowest), ("highest", self.highest)]

    def _over_histologies(self, pick: Callable[[Iterable[float]], float]) -> Probabilities:
        each = list(self.by_histology.values())
        return {
            key: {outcome: pick(one[key][outcome] for one in each) for outcome in outcomes}
            for key, outcomes in each[0].items()
        }

    def _post_test(self) -> dict[str, float | None]:
        after = self.negative_ebus
        values = after.probability, after.sensitivity, after.lowest, after.highest
        return dict(zip(POST_TEST_COLUMNS, values, strict=True))


def stage_patient(
    patient: Patient,
    sensitivity: float | None = None,
    models: Sequence[StagingModel] | None = None,
    extent: DiseaseExtent | None = None,
) -> Staging:
    """Compute every model's probabilities, and the risk after a negative EBUS of this `sensitivity`."""
    models = models or published_models()
    by_histology = {}
    for possible in patient.with_each_possible_histology():
        terms = term_values(possible)
        by_histology[possible.histology] = {model.key: model.predict(terms) for model in models}
    # The appendix starts from the 2017 HAL, which we have only where the user has added it.
    start = next((model for model in models if model.is_2017_hal), models[0])
    p_n23 = [each[start.key]["n23"] for each in by_histology.values()]
    after = after_negative_ebus(p_n23, PET_GROUPS[patient.pet], sensitivity, start.name)
    return Staging(patient, models, by_histology, after, extent or DiseaseExtent())

"""Whether a patient is among those whom the models were made for: clinical T1-3, M0."""

from dataclasses import dataclass

from nodalstaging.core.errors import InputError

TNM_EDITION = "TNM 9th edition"
LARGEST_T3_CM = 7.0
_LARGEST_TUMOUR_CM = 25


def checked_size_cm(size_cm: float) -> float:
    """Refuse an impossible size of tumour."""
    if not 0 < size_cm <= _LARGEST_TUMOUR_CM:
        raise InputError(f"A tumour of {size_cm:g} cm is not possible. Check the unit.")
    return size_cm


@dataclass(frozen=True)
class DiseaseExtent:
    """What is known of the tumour and of distant spread. None of it enters the formulas."""

    tumour_size_cm: float | None = None
    t_stage: str | None = None  # T0, Tis, or T1 to T4
    m_stage: str | None = None  # M0 or M1

    @property
    def outside(self) -> str:
        """The sentence that says why the models do not hold for this patient; empty if nothing says so."""
        reasons = []
        if self.tumour_size_cm is not None and self.tumour_size_cm > LARGEST_T3_CM:
            reasons.append(f"a tumour of {self.tumour_size_cm:g} cm is T4")
        elif self.t_stage not in (None, "T1", "T2", "T3"):
            reasons.append(f"the tumour is {self.t_stage}")
        if self.m_stage == "M1":
            reasons.append("the patient is M1")
        if not reasons:
            return ""
        return (
            f"Outside the models' population (T1-3 M0, {TNM_EDITION}): {' and '.join(reasons)}. "
            "The probabilities may not hold."
        )

"""What a study fixes before any reading: its design, scale, questions and primary endpoint."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from nodalstaging.core.errors import InputError

MAX_POINTS = 9  # one digit key for each
DEFAULT_WORDING = ("ENE very unlikely", "ENE unlikely", "ENE likely", "ENE very likely")


class Design(StrEnum):
    SEQUENTIAL = "sequential"  # each scan unaided, then at once aided
    UNAIDED_FIRST = "unaided-first"  # every scan unaided, then every scan aided
    CROSSOVER = "crossover"  # two independent passes, with a washout between them
    UNAIDED = "unaided"  # readers never see the model

    @property
    def usual_comparison(self) -> "Comparison":
        return Comparison.MODEL_VS_READERS if self is Design.UNAIDED else Comparison.AIDED_VS_UNAIDED


class Condition(StrEnum):
    UNAIDED = "unaided"
    AIDED = "aided"


class Measure(StrEnum):
    AUC = "auc"
    SENSITIVITY = "sensitivity"
    SPECIFICITY = "specificity"


class Comparison(StrEnum):
    AIDED_VS_UNAIDED = "aided-vs-unaided"
    MODEL_VS_READERS = "model-vs-readers"


class Target(StrEnum):
    ANY_ENE = "any-ene"
    OVER_1_MM = "ene-over-1mm"


class Extra(StrEnum):
    """What a study may ask for besides the score."""

    SIGNS = "signs"
    GRADE = "grade"
    CANNOT_ASSESS = "cannot-assess"
    COMMENT = "comment"
    SURVEY = "survey"


@dataclass(frozen=True)
class Endpoint:
    measure: Measure = Measure.AUC
    comparison: Comparison = Comparison.AIDED_VS_UNAIDED
    target: Target = Target.ANY_ENE

    def __str__(self) -> str:
        measure = "AUC" if self.measure is Measure.AUC else self.measure.value
        target = "any ENE" if self.target is Target.ANY_ENE else "ENE over 1 mm"
        aided = self.comparison is Comparison.AIDED_VS_UNAIDED
        return f"{measure} for {target}, {'aided against unaided reading' if aided else 'model against readers'}"


@dataclass(frozen=True)
class Scale:
    """A Likert scale from 1 up; a higher score means that ENE is more likely."""

    wording: tuple[str, ...] = DEFAULT_WORDING
    positive_from: int = 3
    uncertain: tuple[int, ...] = (2, 3)

    @property
    def scores(self) -> range:
        return range(1, len(self.wording) + 1)


def scale_of(wording: Sequence[str], positive_from: int | None = None, uncertain: Sequence[int] | None = None) -> Scale:
    """Make a scale. By default the upper half is positive, and all but the two ends are uncertain."""
    points = len(wording)
    positive_from = (points + 1) // 2 + 1 if positive_from is None else positive_from
    return Scale(
        tuple(wording), positive_from, tuple(range(2, points) if uncertain is None else sorted(set(uncertain)))
    )


@dataclass(frozen=True)
class Protocol:
    title: str
    design: Design = Design.SEQUENTIAL
    endpoint: Endpoint = field(default_factory=Endpoint)
    scale: Scale = field(default_factory=Scale)
    extras: tuple[Extra, ...] = ()
    assist_uncertain_only: bool = False
    washout_days: float = 28.0  # of a crossover

    def check(self) -> None:
        scale, crossover = self.scale, self.design is Design.CROSSOVER
        aided_endpoint = self.endpoint.comparison is Comparison.AIDED_VS_UNAIDED
        faults = {
            "The study has no title. Give it one.": not self.title.strip(),
            f"A scale has 2 to {MAX_POINTS} points. Give that many wordings.": not 2 <= len(scale.scores) <= MAX_POINTS,
            "A point of the scale has no wording, or repeats another's. Word each point differently.": (
                len({words.strip() for words in scale.wording} - {""}) < len(scale.wording)
            ),
            f"The lowest positive score must be from 2 to {len(scale.scores)}. Choose one of those.": (
                scale.positive_from not in scale.scores[1:]
            ),
            "An uncertain score is not on the scale. Choose points of the scale.": (
                not set(scale.uncertain) <= set(scale.scores)
            ),
            "No score is uncertain, so none would be assisted. Name the uncertain scores.": (
                self.assist_uncertain_only and not scale.uncertain
            ),
            "Assisting only uncertain scores needs the sequential or the unaided-first design. Choose one of those.": (
                self.assist_uncertain_only and (crossover or self.design is Design.UNAIDED)
            ),
            "A crossover needs a washout. Give a number of days above 0, and at most 365.": (
                not math.isfinite(self.washout_days) or (crossover and not 0 < self.washout_days <= 365)
            ),
            "The unaided design has no aided reading. Choose the endpoint that compares the model with readers.": (
                self.design is Design.UNAIDED and aided_endpoint
            ),
        }
        if problems := [sentence for sentence, found in faults.items() if found]:
            raise InputError(*problems)

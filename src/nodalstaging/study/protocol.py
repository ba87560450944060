"""What a study fixes before any reading: its design, scale, questions and primary endpoint."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

from nodalstaging.core.errors import Problems
from nodalstaging.core.files.records import load_record
from nodalstaging.study.analysis_plan import AnalysisPlan
from nodalstaging.study.questions import Question, Scope, ready_made, reply_columns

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


class NodeMarker(StrEnum):
    """How a reader is shown which node to score."""

    OUTLINE = "outline"
    MARKER = "marker"  # neutral: an outline drawn by someone who knew the pathology hints at it


@dataclass(frozen=True)
class Endpoint:
    measure: Measure = Measure.AUC
    comparison: Comparison = Comparison.AIDED_VS_UNAIDED
    target: Target = Target.ANY_ENE


@dataclass(frozen=True)
class Scale:
    """A Likert scale from 1 up, or the whole numbers from 0 to 100. A higher score means that ENE is more likely."""

    wording: tuple[str, ...] = DEFAULT_WORDING  # of each point, or of the two ends of 0 to 100
    positive_from: int = 3
    uncertain: tuple[int, ...] = (2, 3)
    continuous: bool = False

    @property
    def scores(self) -> range:
        return range(101) if self.continuous else range(1, len(self.wording) + 1)

    @property
    def worded(self) -> dict[int, str]:
        """The scores that have a wording, with it."""
        return dict(zip((0, 100) if self.continuous else self.scores, self.wording, strict=True))

    def is_positive(self, score: int) -> bool:
        return score >= self.positive_from


def scale_of(
    wording: Sequence[str] = DEFAULT_WORDING,
    positive_from: int | None = None,
    uncertain: Sequence[int] | None = None,
    continuous: bool = False,
) -> Scale:
    """Make a scale. By default its upper half is positive, and all but its two ends are uncertain.

    From 0 to 100, the first and the last wording name the ends, and the middle half is uncertain by default.
    """
    points = len(wording)
    usual_cut, usual_doubt = (50, range(25, 76)) if continuous else ((points + 1) // 2 + 1, range(2, points))
    return Scale(
        (*wording[:1], *wording[1:][-1:]) if continuous else tuple(wording),
        usual_cut if positive_from is None else positive_from,
        tuple(usual_doubt if uncertain is None else sorted(set(uncertain))),
        continuous,
    )


@dataclass(frozen=True)
class TeachingPicture:
    caption: str
    jpeg: str  # in base64, as `teaching.teaching_picture` makes it


@dataclass(frozen=True)
class Protocol:
    title: str
    design: Design = Design.SEQUENTIAL
    endpoint: Endpoint = field(default_factory=Endpoint)
    scale: Scale = field(default_factory=Scale)
    assist_uncertain_only: bool = False
    washout_days: float = 28.0  # of a crossover
    questions: tuple[Question, ...] = ()
    cannot_assess: bool = False  # whether a reader may say so in place of a score
    instructions: str = ""  # the coordinator's, on which a pack opens
    node_marker: NodeMarker = NodeMarker.OUTLINE
    show_axes: bool = False
    teaching_pictures: tuple[TeachingPicture, ...] = ()
    analysis: AnalysisPlan = field(default_factory=AnalysisPlan)

    def questions_about(self, scope: Scope) -> tuple[Question, ...]:
        return tuple(question for question in self.questions if question.scope == scope)

    def check(self) -> None:
        scale, crossover = self.scale, self.design is Design.CROSSOVER
        aided_endpoint = self.endpoint.comparison is Comparison.AIDED_VS_UNAIDED
        keys = [question.key for question in self.questions]
        columns = [column for question in self.questions for column in reply_columns(question, None)]
        faults = {
            "The study has no title. Give it one.": not self.title.strip(),
            f"A scale has 2 to {MAX_POINTS} points. Give that many wordings.": (
                not 2 <= len(scale.wording) <= (2 if scale.continuous else MAX_POINTS)
            ),
            "A point of the scale has no wording, or repeats another's. Word each point differently.": (
                len({words.strip() for words in scale.wording} - {""}) < len(scale.wording)
            ),
            f"The lowest positive score must be from {scale.scores.start + 1} to {scale.scores.stop - 1}. "
            "Choose one of those.": scale.positive_from not in scale.scores[1:],
            "Two questions would share a column of the export. Begin them with different words.": (
                len(set(keys)) < len(keys) or len(set(columns)) < len(columns)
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
        problems = Problems()
        problems.add(sentence for sentence, found in faults.items() if found)
        problems.add(problem for question in self.questions for problem in question.problems())
        with problems.noted():
            self.analysis.check_for(self.endpoint.measure, not aided_endpoint)
        problems.refuse_any()


def load_protocol(stored: Mapping[str, Any]) -> Protocol:
    """Read a stored protocol of any format. Format 1 stored only the names of its questions, as `extras`."""
    protocol = load_record(Protocol, stored)
    if "questions" in stored:
        return protocol
    asked = stored.get("extras", ())
    return replace(protocol, questions=ready_made(*asked, model_shown=False), cannot_assess="cannot-assess" in asked)

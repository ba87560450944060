"""Everything that an analysis needs from a study. `study.outcome.load_results(folder)` reads it.

Only locked first answers are here. Practice and excluded scans, and the answers to them, are not.
Times are ISO 8601 in UTC.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from nodalstaging.core.cases.pathology import NodeTruth, Pathology
from nodalstaging.core.predictions.result import NodeResult
from nodalstaging.study.protocol import Condition, Protocol, Target
from nodalstaging.study.questions import Reply


@dataclass(frozen=True)
class FrozenModel:
    name: str
    sha256: str
    origin: str
    synthetic: bool  # the demo model, which has never seen a patient
    calibrated: bool
    calibration: str  # in words
    threshold: float  # on the scale of `p_ene`
    threshold_source: str  # in words
    accuracy: str = ""  # in sentences for a reader

    def completed(self, result: NodeResult) -> NodeResult:
        """Add what a study stores once for the model, and not with each result."""
        return replace(
            result,
            threshold=self.threshold,
            threshold_label=self.threshold_source,
            calibrated=self.calibrated,
            calibration=self.calibration,
            model=self.name,
            model_sha256=self.sha256,
            demo_model=self.synthetic,
        )


@dataclass(frozen=True)
class CaseResult:
    id: str  # the coordinator's
    patient: str
    patient_ene: bool | None  # from pathology, never from the nodes; None if unknown
    maker: str | None
    slice_thickness_mm: float | None
    pixel_mm: float | None = None
    scanner_model: str | None = None
    kvp: float | None = None
    contrast_agent: str | None = None
    code: str = ""  # such as C017, for reports
    attributes: Mapping[str, str] = field(default_factory=dict)  # the further columns that the analysis plan names


@dataclass(frozen=True)
class NodeOutcome:
    id: str  # unique in the study
    case: str
    name: str  # the coordinator's
    level: str  # empty if not recorded
    pathology: Pathology | None  # None only for an uncertain node
    extent_mm: float | None  # of ENE; None if there is none or it is unknown
    short_axis_mm: float
    long_axis_mm: float
    volume_ml: float
    prediction: NodeResult
    extent_bound: str = ""
    code: str = ""  # such as C017-2, for reports

    @property
    def truth(self) -> NodeTruth:
        return NodeTruth(self.level, self.pathology, self.extent_mm, extent_bound=self.extent_bound)

    def is_positive(self, target: Target) -> bool:
        """ENE of unknown extent counts as over 1 mm, as in the paper's table S8."""
        small = target is Target.OVER_1_MM and self.truth.comparable_extent_mm <= 1
        return self.pathology is Pathology.ENE and not small


@dataclass(frozen=True)
class NodeRead:
    """Where only uncertain scores are assisted, any other is repeated as an aided read with no assistance shown."""

    reader: str
    node: str
    condition: Condition
    score: int | None  # None for "cannot assess"
    order: int  # the scan's place, from 1, among this reader's reads in this condition
    seconds: float  # on this node, without pauses
    locked_at: str = ""
    assistance_shown: bool = False
    session: int = 1  # the pass of a crossover
    model_sha256: str = ""  # of the pack in which it was read
    replies: Mapping[str, Reply] = field(default_factory=dict)  # by question
    shown: NodeResult | None = None  # the result that this reader saw, which a later freeze does not change


@dataclass(frozen=True)
class Impression:
    """A reader's score for a whole scan, on the nodes' scale."""

    reader: str
    case: str
    condition: Condition
    score: int | None  # None for "cannot assess"
    order: int
    scan_seconds: float  # on the whole scan, its nodes included
    replies: Mapping[str, Reply] = field(default_factory=dict)


@dataclass(frozen=True)
class Amendment:
    """A correction after the lock. It is reported; the first answer is the one analysed."""

    reader: str
    case: str
    node: str | None  # None for the impression
    condition: Condition
    first_score: int | None
    score: int | None
    reason: str
    at: str
    replies: Mapping[str, Reply] = field(default_factory=dict)


@dataclass(frozen=True)
class Deviation:
    at: str
    by: str
    change: str
    reason: str


@dataclass(frozen=True)
class Look:
    """A report or an export that was made before the study was closed."""

    at: str
    by: str
    what: str


@dataclass(frozen=True)
class Exclusion:
    case: str
    reason: str
    code: str = ""


@dataclass(frozen=True)
class ReaderProgress:
    name: str
    reads_done: int  # a read is one scan in one condition
    reads_planned: int
    last_answer_at: str | None = None
    survey: Mapping[str, Reply] = field(default_factory=dict)  # by question
    code: str = ""  # such as R3, for reports
    withdrawn: bool = False
    washout_days: float | None = None  # the shortest time between a scan's two reads in a crossover
    reviewed_contours: int = 0  # so this reader saw scans before reading them

    @property
    def finished(self) -> bool:
        return self.reads_done >= self.reads_planned


@dataclass(frozen=True)
class StudyResults:
    protocol: Protocol
    model: FrozenModel
    readers: tuple[ReaderProgress, ...]
    cases: tuple[CaseResult, ...]
    nodes: tuple[NodeOutcome, ...]  # those with a certain correlation: the ones to analyse
    reads: tuple[NodeRead, ...]  # of uncertain nodes too; a node that a reader has not locked has none
    impressions: tuple[Impression, ...]
    uncertain_nodes: tuple[NodeOutcome, ...] = ()
    amendments: tuple[Amendment, ...] = ()
    deviations: tuple[Deviation, ...] = ()
    exclusions: tuple[Exclusion, ...] = ()
    practice_cases: int = 0
    created_at: str = ""  # when the protocol and its endpoint were fixed
    frozen_at: str = ""
    closed_at: str = ""  # empty while the study is open
    looks: tuple[Look, ...] = ()
    practice_codes: Mapping[str, str] = field(default_factory=dict)  # by the ID of each practice case
    other_names: Mapping[str, str] = field(default_factory=dict)  # of patients and staff: what a report says instead
    absent_readers: Mapping[str, str] = field(default_factory=dict)  # the codes of those who left before any pack
    # Given after the reader had seen the model's result. They are exported, and neither condition is analysed.
    unblinded_reads: tuple[NodeRead, ...] = ()
    unblinded_impressions: tuple[Impression, ...] = ()

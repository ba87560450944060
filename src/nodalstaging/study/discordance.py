"""The nodes on which a reader or the model disagreed with pathology, for review once the study is closed."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from nodalstaging.core.cases.pathology import Pathology
from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.volume import Volume
from nodalstaging.core.predictions.result import NodeResult
from nodalstaging.study.outcome import load_results
from nodalstaging.study.protocol import Condition
from nodalstaging.study.record import Case, Study, frozen_path
from nodalstaging.study.results import NodeOutcome
from nodalstaging.study.seal import unseal

_PATHOLOGY = {Pathology.BENIGN: "benign", Pathology.METASTATIC: "metastatic, without ENE", Pathology.ENE: "ENE"}


@dataclass(frozen=True)
class JudgedScore:
    score: int | None  # None for "cannot assess", which is neither right nor wrong
    wrong: bool


@dataclass(frozen=True)
class DiscordantNode:
    case_code: str
    node_id: str
    title: str
    truth: str
    prediction: NodeResult
    model_wrong: bool
    scores: dict[str, dict[Condition, JudgedScore]]  # by reader

    @property
    def wrong_calls(self) -> int:
        return self.model_wrong + sum(each.wrong for scores in self.scores.values() for each in scores.values())


def discordant_nodes(folder: Path) -> list[DiscordantNode]:
    """List the nodes with a wrong call for the study's target, with the most wrong calls first."""
    study = Study(folder)
    if not study.closed_at:
        raise InputError("The readers' scores stay apart from the truth while they are reading. Close the study first.")
    results = load_results(folder)
    scale, target = results.protocol.scale, results.protocol.endpoint.target
    positive = {node.id: node.is_positive(target) for node in results.nodes}
    scores: dict[str, dict[str, dict[Condition, JudgedScore]]] = defaultdict(dict)
    for read in results.reads:
        if read.node in positive:
            wrong = read.score is not None and scale.is_positive(read.score) != positive[read.node]
            scores[read.node].setdefault(read.reader, {})[read.condition] = JudgedScore(read.score, wrong)
    nodes = []
    for node in results.nodes:
        case = study.case_named(node.case)
        contour = next(contour for contour in case.contours if contour.name == node.name)
        title, model_wrong = f"{node.case}, {node.name}", node.prediction.ene_call != positive[node.id]
        truth = _truth_text(node, positive[node.id])
        nodes.append(DiscordantNode(case.code, contour.id, title, truth, node.prediction, model_wrong, scores[node.id]))
    return sorted((node for node in nodes if node.wrong_calls), key=lambda node: -node.wrong_calls)


def frozen_heat_map(study: Study, case: Case, node_id: str) -> Volume | None:
    """Read a node's heat map as it was frozen. None if its model gave none."""
    assert case.frozen is not None
    try:
        return unseal(frozen_path(study.folder, case.frozen.key).read_bytes(), case.frozen.key)[node_id].heat_map
    except (OSError, ValueError) as error:
        raise InputError(f"The heat maps of case {case.id} are missing or damaged. Repair the study.") from error


def _truth_text(node: NodeOutcome, positive: bool) -> str:
    assert node.pathology is not None
    words = _PATHOLOGY[node.pathology] + (f" of {node.truth.extent_text} mm" if node.extent_mm else "")
    if node.pathology is Pathology.ENE and not positive:
        words += ", which this study counts as negative"
    return f"Pathology: {words}.{f' Level {node.level}.' if node.level else ''}"

"""A protocol in words, for the coordinator to check before the study is made and to look up afterwards."""

from nodalstaging.study.plan_text import plan_text
from nodalstaging.study.protocol import Design, NodeMarker, Protocol
from nodalstaging.study.questions import Question, Scope

_DESIGNS = {
    Design.SEQUENTIAL: "sequential, each scan unaided and then aided",
    Design.UNAIDED_FIRST: "all unaided reads, and then all aided reads",
    Design.CROSSOVER: "crossover",
    Design.UNAIDED: "unaided reading only",
}
_SCOPES = {Scope.NODE: "for each node", Scope.SCAN: "for each scan", Scope.SURVEY: "once, at the end"}


def protocol_text(protocol: Protocol, readers: int) -> str:
    """Word the design, what readers see and are asked, and the analysis plan."""
    scale = protocol.scale
    design = [f"Design: {_DESIGNS[protocol.design]}."]
    if protocol.design is Design.CROSSOVER:
        design.append(f"The washout is {protocol.washout_days:g} day{'' if protocol.washout_days == 1 else 's'}.")
    if protocol.assist_uncertain_only:
        design.append("The model is shown only for uncertain scores.")
    shown = ["A node is shown by " + ("its outline." if protocol.node_marker is NodeMarker.OUTLINE else "a marker.")]
    if protocol.show_axes:
        shown.append("Its short and long axis are given.")
    score = [f"Score: {'; '.join(f'{point} {words}' for point, words in scale.worded.items())}."]
    score.append(f"A score of {scale.positive_from} or more is positive.")
    if scale.uncertain:
        ends = f"{scale.uncertain[0]} to {scale.uncertain[-1]}"
        score.append(f"These count as uncertain: {ends if scale.continuous else ', '.join(map(str, scale.uncertain))}.")
    if protocol.cannot_assess:
        score.append("A reader may answer “Cannot assess”.")
    paragraphs = [
        protocol.title,
        " ".join([*design, *shown]),
        " ".join(score),
        "\n".join(_question_text(question) for scope in _SCOPES for question in protocol.questions_about(scope)),
        protocol.instructions and f"Instructions: {protocol.instructions}",
        "\n".join(f"Teaching picture: {each.caption or 'no caption'}" for each in protocol.teaching_pictures),
        *plan_text(protocol, readers).splitlines(),
    ]
    return "\n\n".join(filter(None, paragraphs))


def _question_text(question: Question) -> str:
    answer = "; ".join(question.options) or "text"
    if question.is_numeric:
        answer = f"{question.lowest:g} to {question.highest:g}"
    return f"Asked {_SCOPES[question.scope]}: {question.text} [{answer}]"

"""Readers' replies to the protocol's questions, whatever those are."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from nodalstaging.study.analysis.data import StudyData
from nodalstaging.study.analysis.reading import quartiles
from nodalstaging.study.protocol import Condition
from nodalstaging.study.questions import Question, QuestionKind, Reply, Scope, reply_text


@dataclass(frozen=True)
class _Asked:
    """One read of a node or of a scan."""

    reader: str
    scan: str
    node: str
    condition: Condition
    positive: bool | None
    scored: bool
    replies: Mapping[str, Reply]


def choice_rows(data: StudyData, scope: Scope) -> list[list[object]]:
    """Count each option's replies: among all reads, then among the positive and the negative ones."""
    rows: list[list[object]] = []
    for question, condition, reads in _by_question(data, scope):
        if not question.has_options:
            continue
        # Ticking nothing is a reply to a choice of several.
        several = question.kind is QuestionKind.SEVERAL
        replied = [read for read in reads if question.key in read.replies or (several and read.scored)]
        groups = [replied, *([read for read in replied if read.positive is kind] for kind in (True, False))]
        for option in question.options:
            row: list[object] = [question.text, condition.capitalize(), option]
            for group in groups:
                replies = (read.replies.get(question.key) for read in group)
                count = sum(option in reply if isinstance(reply, tuple) else option == reply for reply in replies)
                row += [count, count / len(group) if group else None]
            rows.append(row)
    return rows


def number_rows(data: StudyData, scope: Scope) -> list[list[object]]:
    """Give the quartiles of each numeric question: among all reads, then the positive and the negative ones."""
    rows: list[list[object]] = []
    for question, condition, reads in _by_question(data, scope):
        for group, kinds in (("All", (True, False, None)), ("Positive", (True,)), ("Negative", (False,))):
            replies = (read.replies.get(question.key) for read in reads if read.positive in kinds)
            if question.is_numeric:
                values = [float(reply) for reply in replies if isinstance(reply, int | float)]
                rows.append([question.text, condition.capitalize(), group, len(values), *quartiles(values)])
    return rows


def text_rows(data: StudyData) -> list[list[str]]:
    """List every written reply about a node or a scan."""
    return sorted(
        [question.text, read.reader, read.scan, read.node, condition.capitalize(), reply_text(reply)]
        for scope in (Scope.NODE, Scope.SCAN)
        for question, condition, reads in _by_question(data, scope)
        if question.kind is QuestionKind.TEXT
        for read in reads
        if (reply := read.replies.get(question.key))
    )


def survey_rows(data: StudyData) -> list[list[object]]:
    """List the replies of each reader who answered the closing survey."""
    rows: list[list[object]] = []
    for question in data.results.protocol.questions_about(Scope.SURVEY):
        for reader in data.results.readers:
            if reader.survey:
                reply = reader.survey.get(question.key, "not answered")
                rows.append([question.text, reader.name, reply if question.is_numeric else reply_text(reply)])
    return rows


def _by_question(data: StudyData, scope: Scope) -> Iterator[tuple[Question, Condition, list[_Asked]]]:
    questions = data.results.protocol.questions_about(scope)
    reads = [read for read in _reads(data, scope) if read.reader in data.readers] if questions else []
    for question in questions:
        for condition in data.scores:
            yield question, condition, [read for read in reads if read.condition is condition]


def _reads(data: StudyData, scope: Scope) -> Iterator[_Asked]:
    results = data.results
    if scope is Scope.SCAN:
        status = {case.id: case.patient_ene for case in results.cases}
        for one in results.impressions:
            about = one.reader, one.case, "Whole scan", one.condition
            yield _Asked(*about, status[one.case], one.score is not None, one.replies)
        return
    nodes = {node.id: node for node in (*results.nodes, *results.uncertain_nodes)}
    truth = {node.id: node.is_positive(data.targets[0]) for node in results.nodes}
    for read in results.reads:
        # An unaided answer that stood without assistance is repeated as aided, and is no second reply.
        if read.condition is Condition.UNAIDED or read.assistance_shown:
            about = read.reader, nodes[read.node].case, nodes[read.node].name, read.condition
            yield _Asked(*about, truth.get(read.node), read.score is not None, read.replies)

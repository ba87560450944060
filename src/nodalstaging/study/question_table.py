"""A coordinator's own questions, from a spreadsheet with one row for each."""

from pathlib import Path

from nodalstaging.core.errors import InputError, Problems
from nodalstaging.core.files.tables import YES_OR_NO, Row, read_table
from nodalstaging.core.files.text import keyword
from nodalstaging.study.questions import READY_MADE, Question, QuestionKind, Scope, key_for, ready_made

_KINDS = {keyword(kind): kind for kind in QuestionKind}
_OPTIONAL_KINDS = (QuestionKind.SEVERAL, QuestionKind.TEXT)
_SCOPES = {keyword(scope): scope for scope in Scope}


def read_questions(path: Path) -> tuple[Question, ...]:
    """Read the questions of a table. By default each is about a node, and one choice or a number is required."""
    table = read_table(path, ("question", "kind"), ("about", "options", "lowest", "highest", "required"))
    questions: list[Question] = []
    problems = Problems()
    for row in table:
        with problems.noted():
            questions.append(_question(row, [question.key for question in (*ready_made(*READY_MADE), *questions)]))
    problems.refuse_any()
    return tuple(questions)


def _question(row: Row, taken: list[str]) -> Question:
    text, kind = row.text("question"), row.choice("kind", _KINDS)
    ranged = kind is QuestionKind.NUMBER
    question = Question(
        key_for(text, taken),
        text,
        row.choice("about", _SCOPES) if row.get("about") else Scope.NODE,
        kind,
        tuple(option.strip() for option in row.get("options").split("|") if option.strip()),
        row.number("lowest") if ranged or row.get("lowest") else Question.lowest,
        row.number("highest") if ranged or row.get("highest") else Question.highest,
        row.choice("required", YES_OR_NO) if row.get("required") else kind not in _OPTIONAL_KINDS,
    )
    if problems := question.problems():
        hint = " Put | between options." if question.has_options else ""
        raise InputError(*(f"Row {row.line}: {problem}{hint}" for problem in problems))
    return question

"""The one list of cases, which screening, training and studies all read. No image is read here."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from nodalstaging.core.cases.pathology import UNKNOWN, Pathology, PatientEne, parse_extent, parse_level, parse_pathology
from nodalstaging.core.errors import InputError, Problems
from nodalstaging.core.files.tables import CASE_HEADINGS, PATIENT_HEADINGS, YES_OR_NO, Row, read_table
from nodalstaging.core.files.text import comparable, plain
from nodalstaging.core.notices import notify

# What describes a whole case is given on one of its rows, or is the same on each.
CASE_COLUMNS = (
    *("ct", "series", "patient", "practice", "hpv", "maker", "slice_thickness_mm"),
    *("patient_ene", "annotator", "context"),
)
_ALIASES = {
    "id": CASE_HEADINGS,
    "patient": PATIENT_HEADINGS,
    "ct": "(ct|image|scan|ctscan)(path|file|folder)?",
    "mask": "(mask|seg|segmentation|contour|rtstruct)s?(path|file)?",
    "node": "(node|segment|structure|roi)(name|label)|segment|structure|roi",
    "series": "series(no|number|uid|instanceuid)",
    "pathology": "label|nodepathology|histopathology",
    "extent_mm": "(ene|ece)?extent(of(ene|ece))?((in)?mm)?|(ene|ece)mm",
    "certain": "(correlation)?certain(ty)?|certain(ty)?(of)?correlation|correlation",
    "level": "(neck|node|nodal)level",
    "hpv": "(hpv|p16|hpvp16|p16hpv)(status)?",
    "maker": "(scanner)?(manufacturer|vendor|maker)",
    "slice_thickness_mm": "slicethickness",
    "patient_ene": "patient(ene|ece)(status)?",
    "practice": "practi[cs]e(case|scan)?",
    "context": "clinicalcontext",
}
_LOOKALIKES = {
    "patient": ".*mrn.*",
    "extent_mm": ".*(ene|ece)extent.*|extent(of)?(ene|ece|cm).*",
    "certain": ".*certain.*",
}
# For a column that is absent: the column that makes it matter, and what is then assumed.
_ASSUMED = {
    "patient": ("ct", "each case is a patient of its own"),
    "node": ("mask", "each row stands for the contours in its mask"),
    "certain": ("pathology", "every node's correlation with pathology is taken as certain"),
    "extent_mm": ("pathology", "the extent of every ENE is unknown"),
}
_PATIENT_ENE = {
    **{word: PatientEne.YES if yes else PatientEne.NO for word, yes in YES_OR_NO.items()},
    **dict.fromkeys(UNKNOWN, PatientEne.UNKNOWN),
}


@dataclass(frozen=True, kw_only=True)
class CaseRow:
    """A scan, or one node of it. What the list does not give, or the command does not use, is None or empty."""

    line: int = 0
    id: str = ""
    ct: Path | None = None
    series: str | None = None  # of a DICOM folder that holds several
    series_text: str = ""  # that series in words
    files: tuple[Path, ...] = ()  # its slices, where a search of the folder has found them already
    patient: str | None = None  # as the list gives it
    patient_label: str = ""  # equal for the rows of one patient, and only for those
    practice: bool | None = None
    hpv: bool | None = None
    maker: str | None = None
    slice_thickness_mm: float | None = None
    patient_ene: PatientEne | None = None
    annotator: str | None = None
    context: str | None = None  # a line that readers see
    attributes: Mapping[str, str] = field(default_factory=dict)  # further columns, which readers never see
    mask: Path | None = None
    node: str = ""
    truth: Mapping[str, Any] = field(default_factory=dict)  # the fields of `NodeTruth` that the row gives
    remove: bool = False
    problems: tuple[str, ...] = ()


def read_case_list(
    path: Path, required: Sequence[str], optional: Sequence[str], further: Sequence[str] = ()
) -> list[CaseRow]:
    """Read these columns. A bad row keeps its problems, so that a caller can refuse it alone or list them all.

    The `further` columns are the user's own, and become each case's `attributes` as text.
    """
    # Without IDs, a list with patients still says which rows belong together.
    by_patient = "id" in required and "patient" in optional
    demanded = [column for column in required if not (by_patient and column == "id")]
    wanted = [column for column in ("id", *optional) if column not in demanded]
    known = {plain(column): column for column in (*demanded, *wanted)}
    own = {name: known.get(plain(name), name) for name in further}
    table = read_table(path, demanded, list(dict.fromkeys((*wanted, *own.values()))), _ALIASES, _LOOKALIKES)
    for name in (name for name, column in own.items() if column not in table):
        notify(f"{path.name} has no column '{name}', so it says nothing of that for these cases.")
    if by_patient and "id" not in table:
        if "patient" not in table:
            raise InputError(f"{path.name} has no column named 'id'. Give each case an ID.")
        notify(f"{path.name} has no column 'id', so each case is named after its patient.")
        table = replace(table, places={**table.places, "id": table.places["patient"]})
    for column, (related, assumption) in _ASSUMED.items():
        if column in optional and column not in table and related in table:
            notify(f"{path.name} has no column '{column}', so {assumption}.")

    # A blank mask means the case's other contours, which only a command that needs a mask on each row must look up.
    inherited = (*CASE_COLUMNS, "mask") if "mask" in required else CASE_COLUMNS
    rows = _filled_from_their_cases([_case_row(row, known.values(), own) for row in table], inherited)
    return with_patients([_with_empty_cells(row, required) for row in rows])


def with_patients(rows: Sequence[CaseRow]) -> list[CaseRow]:
    """Give each row its patient's label. A case without a patient is its own, even if its ID is another's patient."""
    named: dict[str, str] = {}
    for row in rows:
        if row.patient:
            named.setdefault(comparable(row.patient), row.patient)

    def label(row: CaseRow) -> str:
        if row.patient:
            return named[comparable(row.patient)]
        own = row.id
        while comparable(own) in named:
            own = f"case {own}"
        return own

    return [replace(row, patient_label=label(row)) for row in rows]


def rows_by_case(rows: Iterable[CaseRow], problems: Problems) -> dict[str, list[CaseRow]]:
    """Group the rows by ID, and note their problems and those that disagree about their case."""
    cases: dict[str, list[CaseRow]] = {}
    for row in rows:
        problems.add(row.problems)
        if row.id:
            cases.setdefault(row.id, []).append(row)
            problems.add(
                f"Row {row.line}, column '{column}': it differs from this case's earlier row. Make them agree."
                for column in _disagreements(row, cases[row.id][:-1])
            )
    return cases


def _disagreements(row: CaseRow, earlier: Sequence[CaseRow]) -> list[str]:
    """The columns in which a row says something else about its case than the case's earlier rows."""
    columns = [each for each in CASE_COLUMNS if 0 < len(_given(earlier, each)) < len(_given([*earlier, row], each))]
    first = earlier[0].attributes if earlier else {}
    return columns + [
        name for name, text in row.attributes.items() if comparable(text) != comparable(first.get(name, text))
    ]


def _case_row(row: Row, columns: Collection[str], further: Mapping[str, str]) -> CaseRow:
    problems = Problems()
    values: dict[str, Any] = {"attributes": {name: row.get(each) for name, each in further.items() if row.get(each)}}
    for column in row.table.places:
        if column in columns and row.get(column):
            with problems.noted():
                values[column] = _READERS.get(column, Row.text)(row, column)
    truth: dict[str, Any] = {
        column: values.pop(column) for column in ("level", "pathology", "certain") if column in values
    }
    if "extent_mm" in values:
        truth["extent_mm"], truth["extent_bound"] = values.pop("extent_mm")
        if truth["extent_mm"] == 0 and truth.get("pathology") not in (None, Pathology.ENE):
            truth["extent_mm"] = None
    if "pathology" in truth and "certain" in row.table and not row.get("certain"):
        problems.add(
            row.problem("certain", "the cell is empty. Say whether the correlation is certain: yes or no.").problems
        )
    return CaseRow(line=row.line, truth=truth, problems=tuple(dict.fromkeys(problems.sentences)), **values)


def _filled_from_their_cases(rows: Sequence[CaseRow], columns: Sequence[str]) -> list[CaseRow]:
    by_id: dict[str, list[CaseRow]] = defaultdict(list)
    for row in rows:
        by_id[row.id].append(row)
    shared: dict[str, dict[str, Any]] = defaultdict(dict)
    for case_id, its_rows in by_id.items():
        if case_id and len(_given(its_rows, "ct")) <= 1:
            for column in columns:
                if len(values := _given(its_rows, column)) == 1:
                    shared[case_id][column] = values[0]
    attributes = {
        case_id: {name: text for row in its_rows for name, text in row.attributes.items()}
        for case_id, its_rows in by_id.items()
    }
    return [replace(row, attributes={**attributes[row.id], **row.attributes}, **shared[row.id]) for row in rows]


def _given(rows: Sequence[CaseRow], column: str) -> list[Any]:
    """The column's distinct values, each as it is first spelled."""
    distinct: dict[Any, Any] = {}
    for row in rows:
        if (value := getattr(row, column)) is not None:
            distinct.setdefault(comparable(value) if isinstance(value, str) else value, value)
    return list(distinct.values())


def _with_empty_cells(row: CaseRow, required: Sequence[str]) -> CaseRow:
    given = {**vars(row), **row.truth}
    if given.get("certain") is False:
        given["pathology"] = "not needed"
    empty = [
        f"Row {row.line}, column '{column}': the cell is empty. Fill it in."
        for column in required
        if given.get(column) in (None, "")
    ]
    return row if row.problems else replace(row, problems=tuple(empty))


def _slice_thickness_mm(row: Row, column: str) -> float:
    if (thickness := row.number(column)) <= 0:
        raise row.problem(column, "a thickness is above 0. Correct it, or leave the cell empty.")
    return thickness


_READERS: dict[str, Callable[[Row, str], Any]] = {
    **dict.fromkeys(("ct", "mask"), Row.path),
    **dict.fromkeys(("practice", "hpv", "remove"), partial(Row.choice, choices=YES_OR_NO)),
    "certain": partial(Row.choice, choices={**YES_OR_NO, "certain": True, "uncertain": False}),
    "patient_ene": partial(Row.choice, choices=_PATIENT_ENE),
    "level": partial(Row.parsed, parse=parse_level),
    "pathology": partial(Row.parsed, parse=parse_pathology),
    "extent_mm": partial(Row.parsed, parse=parse_extent),
    "context": lambda row, column: " ".join(row.text(column).split()),
    "slice_thickness_mm": _slice_thickness_mm,
}

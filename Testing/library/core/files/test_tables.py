import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodalstaging.core.errors import InputError
from nodalstaging.core.files import tables
from nodalstaging.core.files.table_output import write_csv
from nodalstaging.core.files.tables import YES_OR_NO, read_table
from nodalstaging.core.notices import showing_notices

CLEAN = "id,age,site\n007,70.5,Zürich\n010,61,Besançon\n"
VALUES = [("007", 70.5, "Zürich"), ("010", 61.0, "Besançon")]


def values(path):
    return [(row.text("id"), row.number("age"), row.get("site")) for row in read_table(path, ("id", "age"), ("site",))]


def table_file(tmp_path, text, encoding="utf-8"):
    (tmp_path / "table.csv").write_bytes(text.encode(encoding))
    return tmp_path / "table.csv"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("70.5", '"70,5"'),
        CLEAN.replace("id,age,site", "ID, Age ,SITE"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("\n", "\n,,\n\n"),
        "Patients, 2026\n\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("\n010", "\nid,age,site\n010"),
    ],
)
def test_a_table_as_people_save_it_reads_like_the_clean_one(tmp_path, text, encoding):
    assert values(table_file(tmp_path, text, encoding)) == VALUES


def test_a_workbook_reads_like_the_clean_table_and_names_its_rows_as_excel_does(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Notes only"])
    sheet = workbook.create_sheet("patients")
    for row in ([], [None, "Patients"], [None, "ID", "Age", "Site"], (None, *VALUES[0]), [], (None, *VALUES[1])):
        sheet.append(row)
    sheet["B6"], sheet["B6"].number_format = 10, "000"
    workbook.save(tmp_path / "table.xlsx")
    assert values(tmp_path / "table.xlsx") == VALUES
    assert [row.line for row in read_table(tmp_path / "table.xlsx", ("id",))] == [4, 6]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no column named 'id', 'age'"),
        ("id,years\n1,2", "no column named 'age'"),
        ("id,age\n", "no rows"),
        ("id,age,AGE\n1,2,3", "More than one column could be 'age'"),
        ("id,age\n1,\n", "Row 2, column 'age': the cell is empty"),
        ("id,age\n\n1,old\n", "Row 3, column 'age': 'old' is not a number"),
        ("id,age\n1,nan\n", "not a number"),
        ("id,age\n1,1e999\n", "not a number"),
        ('id,age\n1,"1,234"\n', "thousands or decimals"),
        ("id,age\n1,70,5\n", "Row 2 has more cells than headings"),
        ('id,age,site\n1,70,"Bern\n2,60,Basel\n', "quotation mark"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        values(table_file(tmp_path, text))


@pytest.mark.parametrize("name", ["absent.csv", "absent.xlsx", "text.xlsx"])
def test_an_unreadable_file_is_refused(tmp_path, name):
    (tmp_path / "text.xlsx").write_text(CLEAN, encoding="utf-8")
    with pytest.raises(InputError, match=name):
        values(tmp_path / name)


def test_a_table_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "MAX_ROWS", 1)
    with pytest.raises(InputError, match="limit of 1 rows"):
        values(table_file(tmp_path, CLEAN))


def test_a_keyword_ignores_case_but_a_number_keeps_its_sign(tmp_path):
    *good, bad = read_table(table_file(tmp_path, "hpv\nYES\n1.0\n False \n-1"), ("hpv",))
    assert [row.choice("hpv", YES_OR_NO) for row in good] == [True, True, False]
    with pytest.raises(InputError, match="'-1' is not understood"):
        bad.choice("hpv", YES_OR_NO)


@given(st.text("=+-@'\",;\n\t aé1", min_size=1).map(str.strip).filter(bool))
def test_text_never_starts_a_formula_and_reads_back_unchanged(tmp_path_factory, text):
    path = tmp_path_factory.mktemp("text") / "out.csv"
    write_csv(path, ("name", "value"), [{"name": text, "value": -1.5}])
    (row,) = read_table(path, ("name", "value"))
    assert row.cells[0][0] not in "=+-@"
    assert (row.text("name"), row.cells[1]) == (text, "-1.5")


def test_valid_utf_8_is_read_as_utf_8(tmp_path):
    assert values(table_file(tmp_path, "id,age,site,size\nMüller-1,60,a,T≤3\nP2,70,b,T≤3\n"))[0][0] == "Müller-1"


@pytest.mark.parametrize(("encoding", "name"), [("cp1252", "Müller"), ("cp1250", "Dvořák"), ("shift_jis", "山田")])
def test_another_encoding_is_refused_where_it_matters_and_only_there(tmp_path, encoding, name):
    assert values(table_file(tmp_path, f"id,age,remark\n1,70,{name}\n", encoding)) == [("1", 70, "")]
    with pytest.raises(InputError, match=r"not in the UTF-8 encoding, so row 2, column 'id'"):
        values(table_file(tmp_path, f"id,age\n{name},70\n", encoding))


def test_the_user_is_told_which_columns_were_used_and_ignored(tmp_path):
    notices = []
    with showing_notices(notices.append):
        read_table(table_file(tmp_path, "MRN,Age,Remark\n1,2,3\n"), ("patient", "age"), (), {"patient": "mrn"})
    assert notices == ["table.csv: used the columns 'MRN' as patient, age; ignored 'Remark'."]


@pytest.mark.parametrize("text", ["yes?", "pos-", "-positive", "true (±)"])
def test_a_sign_is_never_stripped_from_a_keyword(tmp_path, text):
    (row,) = read_table(table_file(tmp_path, f"hpv\n{text}"), ("hpv",))
    with pytest.raises(InputError, match="not understood"):
        row.choice("hpv", YES_OR_NO)

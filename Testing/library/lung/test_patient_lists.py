import openpyxl
import pytest

from nodalstaging.lung.patient import Patient
from nodalstaging.lung.prediction import stage_patient
from nodalstaging.samples.lung_cohort import synthetic_patients
from support.lung import rows_of, saved

HEADINGS = "id,age,histology,location,ct,pet\n"
CLEAN = HEADINGS + "007,70.5,adenocarcinoma,central,N2,N1\n008,48,squamous,peripheral,N0,N3\n"


@pytest.fixture
def score(cli, tmp_path):
    def run(table, *options):
        if isinstance(table, str):
            (tmp_path / "in.csv").write_text(table, encoding="utf-8")
            table = tmp_path / "in.csv"
        outcome = cli("stage", "--table", table, "--out", tmp_path / "out.csv", *options)
        return outcome, rows_of(tmp_path / "out.csv")

    return run


@pytest.mark.parametrize("sensitivity", [None, 0.5])
def test_each_row_scores_as_that_patient_alone(score, tmp_path, sensitivity):
    patients = synthetic_patients({"A": (300, 0)})
    outcome, rows = score(saved(tmp_path / "list.csv", patients), *(["--sensitivity", 0.5] if sensitivity else []))
    assert outcome.code == 0
    for given, row in zip(patients, rows, strict=True):
        alone = stage_patient(Patient(*list(given.values())[1:6]), sensitivity)
        assert row["id"] == given["id"]
        found = {column: float(row[column]) if row[column] else None for column in alone.as_row()}
        assert found == pytest.approx(alone.as_row(), abs=1e-8)
        assert bool(row["note"]) == bool(alone.negative_ebus.sensitivity and found["post_test_n23"] is None)


def test_a_spreadsheets_own_spellings_read_like_the_clean_list(score):
    untidy = "\ufeffLung list 2024;;\n\nPatient ID;Age (years);HISTOLOGY;Tumor location;CT stage;PET N\n"
    untidy += "007;70,5;Adeno;Central ;cN2;1\n;;;;;\n008;48;SCC;PERIPHERAL;0;n3\n"
    assert score(untidy)[1] == score(CLEAN)[1]


def test_a_workbook_reads_like_the_clean_list(score, tmp_path):
    book = openpyxl.Workbook()
    for row in HEADINGS.strip().split(","), ["007", 70.5, "Adeno", "central", 2, 1], ["008", 48, "SCC", "p", 0, 3.0]:
        book.active.append(row)
    book.save(tmp_path / "list.xlsx")
    assert score(tmp_path / "list.xlsx")[1] == score(CLEAN)[1]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("9,700,squamous,peripheral,N0,N3", "Row 4, column 'age': An age of 700"),
        ("9,,squamous,peripheral,N0,N3", "Row 4, column 'age': the cell is empty"),
        (",48,squamous,peripheral,N0,N3", "Row 4, column 'id'"),
        ("9,48,SCLC,peripheral,N0,N3", "Row 4, column 'histology'"),
        ("9,48,squamous,peripheral,Nx,N3", "Row 4, column 'ct'"),
        ("9,48,squamous,peripheral,N0", "Row 4, column 'pet'"),
        ("9,48,squamous,peripheral,N0,N3,N1", "Row 4 has more cells"),
    ],
)
def test_a_bad_row_gets_its_error_and_the_rest_are_scored(score, line, message):
    outcome, rows = score(f"{CLEAN}{line}\n10,60,other,central,N0,N0\n")
    assert outcome.code == 1
    assert outcome.err.splitlines()[-1].startswith("3 of 4 patients scored; 1 failed")
    assert [bool(row["homer_n23"]) for row in rows] == [True, True, False, True]
    assert rows[2]["error"].startswith(message)


def test_a_list_of_bad_rows_alone_still_gets_its_errors(score):
    outcome, rows = score(HEADINGS + "1,5,x,y,z,w\n")
    assert (outcome.code, rows[0]["error"].count("Row 2")) == (1, 5)


def test_a_row_outside_the_population_is_scored_and_marked(score):
    patient = "65,adeno,central,N0,N0"
    extents = "9.5,T3,M0", "2,T4,M0", "2,T1a,M1b", "7,T3,M0", ",,", "95,late,M0"
    lines = (f"{n},{patient},{extent}\n" for n, extent in enumerate(extents))
    outcome, rows = score(HEADINGS.strip() + ",Size (cm),T,M\n" + "".join(lines))
    assert [row["outside_population"] for row in rows] == ["yes"] * 3 + [""] * 3
    assert ["Outside the models' population" in row["note"] for row in rows] == [True] * 3 + [False] * 3
    assert "95 cm is not possible" in rows[5]["note"]
    assert (outcome.code, "Outside the models' population: 3" in outcome.err) == (0, True)


def test_an_unknown_histology_gets_ranges_in_columns_of_their_own(score):
    known, unknown = score(CLEAN.replace("squamous", "Not yet known"))[1]
    assert (known["homer_n23_lowest"], unknown["homer_n23"]) == ("", "")
    assert float(unknown["homer_n23_lowest"]) == pytest.approx(0.2648, abs=1e-4)
    assert "homer_n23_lowest" not in score(CLEAN)[1][0]


def test_one_sensitivity_for_a_whole_list_gets_the_authors_caution(score):
    assert "advise against" in score(CLEAN, "--sensitivity", 0.89)[0].err
    assert "advise against" not in score(CLEAN)[0].err


def test_a_stage_column_of_only_0_and_1_is_queried(cli, score, tmp_path):
    assert "read as N0 and N1" in score(HEADINGS + "1,60,adeno,central,N2,1\n")[0].err
    rows = [row | {"ct": int(row["ct"] >= "N2")} for row in synthetic_patients({"A": (30, 0)})]
    outcome = cli("stage", "--table", saved(tmp_path / "list.csv", rows), "--out", tmp_path / "new.csv")
    assert (outcome.code, "'ct' holds only 0 and 1" in outcome.err) == (1, True)


def test_an_id_that_looks_like_a_formula_stays_text(score):
    assert score(CLEAN.replace("007", "=1+1"))[1][0]["id"] == "'=1+1"


def test_the_list_is_never_overwritten(cli, tmp_path):
    table = tmp_path / "list.csv"
    table.write_text(CLEAN)
    assert cli("stage", "--table", table, "--out", table).code == 1
    assert table.read_text() == CLEAN


def test_options_for_one_patient_are_not_silently_ignored(cli, tmp_path):
    assert "--age" in cli("stage", "--table", tmp_path / "a.csv", "--out", tmp_path / "b.csv", "--age", 70).err

import zipfile

import numpy as np
import openpyxl
import pytest

from nodalstaging.core.errors import InputError
from nodalstaging.core.files.workbooks import sheets

TABLE = [["id", "ct"], ["a", "a.nrrd"]]


def xlsx(path, far=None, value="x"):
    workbook = openpyxl.Workbook()
    for row in TABLE:
        workbook.active.append(row)
    if far:
        workbook.active[far], workbook.active[far].number_format = value, "000"
    workbook.save(path)
    return path


def ods(path, last_cell):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'.format
    blanks = '<table:table-cell table:number-columns-repeated="16000"/>'
    rows = [f"<table:table-row>{''.join(map(cell, row))}{blanks}</table:table-row>" for row in TABLE]
    rows.append(f'<table:table-row table:number-rows-repeated="1000000">{blanks}</table:table-row>')
    rows.append(f"<table:table-row>{blanks}{cell(last_cell) if last_cell else ''}</table:table-row>")
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<a><table:table table:name="S">{"".join(rows)}</table:table></a>')
    return path


@pytest.mark.parametrize("far", ["XFD1048576", "CV1000000", "XFD9000"])
def test_one_far_cell_is_refused_before_any_memory_is_taken(tmp_path, far):
    with pytest.raises(InputError, match="stray cell"):
        list(sheets(xlsx(tmp_path / "a.xlsx", far), 10**6))


def test_far_cells_that_are_only_formatted_do_no_harm(tmp_path):
    assert list(sheets(xlsx(tmp_path / "a.xlsx", "XFD1048576", None), 10**6)) == [TABLE]
    assert list(sheets(ods(tmp_path / "a.ods", None), 10**6)) == [TABLE]
    with pytest.raises(InputError, match="stray cell"):
        list(sheets(ods(tmp_path / "a.ods", "x"), 10**6))


def test_a_damaged_workbook_gives_a_sentence_or_its_table(tmp_path):
    whole, refused = xlsx(tmp_path / "a.xlsx", "A3", 7).read_bytes(), 0
    for at in np.random.default_rng(0).integers(len(whole), size=60):
        (tmp_path / "b.xlsx").write_bytes(whole[:at] + b"junk" + whole[at + 4 :])
        try:
            assert next(sheets(tmp_path / "b.xlsx", 99))[:2] == TABLE
        except InputError:
            refused += 1
    assert refused > 30

import re
from xml.etree import ElementTree

import numpy as np
import pytest

from nodalstaging.core.errors import InputError
from nodalstaging.core.pages.cells import P_VALUE, Column, number_text
from nodalstaging.core.pages.figures import roc_figure
from nodalstaging.core.pages.page import Page
from nodalstaging.core.stats.estimate import Estimate
from nodalstaging.core.stats.roc import roc_curve

MARKUP = '"><blink>&'


def test_all_text_is_escaped(tmp_path):
    page = Page(MARKUP, MARKUP, MARKUP)
    for add in (page.section,) * 6 + (page.subsection, page.paragraph, page.notice):
        add(MARKUP)
    page.bullets([MARKUP])
    page.facts({MARKUP: MARKUP})
    page.table(MARKUP, MARKUP, [MARKUP], [[MARKUP]], MARKUP)
    page.image(MARKUP, b"")
    page.figure(MARKUP, MARKUP, roc_figure({MARKUP: {f"$x^$ 節\x01{MARKUP}": roc_curve([0, 1], [0, 1])}}))
    assert "<blink" not in page.write(tmp_path).read_text(encoding="utf-8")
    texts = list(ElementTree.parse(next(tmp_path.rglob("*.svg"))).getroot().itertext())
    assert f"$x^$ 節 {MARKUP}" in texts
    assert texts.count(MARKUP) == 2  # the panel's title, and the stamp


def test_csv_has_full_precision_limits_and_the_stamp(tmp_path):
    page = Page("Title", stamp="Demo")
    page.table(
        "t", "", ["Name", Column("AUC", ".1f")], [["=A1", Estimate(0.123, 0.1, 0.2)], ["=A1", np.nan]], grouped=1
    )
    assert not re.search(r"\bnan\b", page.write(tmp_path / "r.html").read_text())
    assert (tmp_path / "r_files" / "table-01-t.csv").read_text(encoding="utf-8-sig").splitlines() == [
        'Name,AUC,"AUC, lower 95% limit","AUC, upper 95% limit",Warning',
        "'=A1,0.123,0.1,0.2,Demo",
        "'=A1,,,,Demo",
    ]


def one_table(name):
    page = Page(name)
    page.table(name, "", ["a"], [[1]])
    return page


def test_writing_again_removes_stale_tables_and_nothing_else(tmp_path):
    one_table("old").write(tmp_path)
    (tmp_path / "report_files" / "notes.csv").write_text("mine")
    one_table("new").write(tmp_path)
    assert sorted(file.name for file in (tmp_path / "report_files").iterdir()) == ["notes.csv", "table-01-new.csv"]


def test_a_failed_write_leaves_the_earlier_report(tmp_path):
    earlier = one_table("old").write(tmp_path)
    with pytest.raises(InputError, match="one of the inputs"):
        one_table("new").write(tmp_path, [tmp_path / "report_files" / "table-01-old.csv"])
    (tmp_path / "report_files" / "table-01-new.csv").mkdir()
    with pytest.raises(InputError, match="could not be written"):
        one_table("new").write(tmp_path)
    assert "<h1>old</h1>" in earlier.read_text()
    assert (tmp_path / "report_files" / "table-01-old.csv").exists()


@pytest.mark.parametrize(
    ("value", "style", "text"),
    [
        (-1e-17, "+.2f", "0.00"),
        (-0.001, "+.2f", "−0.00"),
        (0.0004, P_VALUE, "<0.001"),
        (0.0496, P_VALUE, "0.0496"),
        (None, ".2f", "n/a"),
    ],
)
def test_numbers_read_as_in_a_journal(value, style, text):
    assert number_text(value, style) == text

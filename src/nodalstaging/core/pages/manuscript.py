"""An article as a Word file, in Word's own styles so that a journal's template can restyle it."""

import io
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import count, groupby
from pathlib import Path
from typing import assert_never

import docx
from docx.document import Document
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml.ns import qn
from docx.shared import Inches, Mm, Pt, RGBColor
from docx.table import _Cell

from nodalstaging import __version__
from nodalstaging.core.files.writing import whole_file
from nodalstaging.core.pages.article import ArticleFigure, ArticleTable, Caution, Heading, Paragraph, Part, References
from nodalstaging.core.pages.cells import cell_text, interval_text, number_text
from nodalstaging.core.pages.figures import png_for_print, printable
from nodalstaging.core.stats.estimate import Estimate

_TEXT_WIDTH = Mm(170)
_CELL, _NOTE = "Table Text", "Table Note"
# Each style's size, and its space before and after, in points.
_STYLES = {
    "Normal": (10, 0, 5),
    "Title": (16, 0, 4),
    "Subtitle": (10, 0, 8),
    "Heading 1": (12, 10, 3),
    "Caption": (9, 4, 6),
    "List Number": (8.5, 0, 0),
    "Header": (8, 0, 0),
    "Footer": (8, 0, 0),
    _CELL: (8, 0.5, 0.5),
    _NOTE: (8, 3, 8),
}


def write_manuscript(path: Path, title: str, subtitle: str, parts: Sequence[Part], stamp: str = "") -> None:
    """Write the parts to a .docx file. `stamp` is a warning at the head of every page."""
    document, tables, figures = _blank(title, stamp), count(1), count(1)
    document.add_paragraph(printable(title), "Title")
    document.add_paragraph(printable(subtitle), "Subtitle")
    for part in parts:
        match part:
            case Heading():
                document.add_heading(part.text)
            case Paragraph():
                _add_text(document, part.lead, part.text)
            case Caution():
                _add_text(document, part.text, "")
            case References():
                for entry in part.entries:
                    document.add_paragraph(entry, "List Number")
            case ArticleTable():
                _add_table(document, next(tables), part)
            case ArticleFigure():
                _add_figure(document, next(figures), part)
            case _:
                assert_never(part)
    with whole_file(path) as draft:
        document.save(str(draft))


def _blank(title: str, stamp: str) -> Document:
    document = docx.Document()
    for name in (_CELL, _NOTE):
        document.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
    for name, (size, before, after) in _STYLES.items():
        style = document.styles[name]
        # The template's theme fonts and rules would win over a font's name.
        for themed in style.element.xpath("w:rPr/w:rFonts | w:pPr/w:pBdr"):
            themed.getparent().remove(themed)
        style.font.name, style.font.size, style.font.color.rgb = "Arial", Pt(size), RGBColor(0, 0, 0)
        spacing = style.paragraph_format
        spacing.space_before, spacing.space_after, spacing.line_spacing = Pt(before), Pt(after), 1.0
    document.styles["Caption"].font.bold = False
    section = document.sections[0]
    section.page_width, section.page_height = Mm(210), Mm(297)
    section.left_margin = section.right_margin = section.top_margin = section.bottom_margin = Mm(20)
    section.header_distance = section.footer_distance = Mm(9)
    section.header.paragraphs[0].text = stamp
    section.footer.paragraphs[0].text = f"NodalStaging {__version__}. Research use only."
    about = document.core_properties
    about.title, about.author, about.comments = printable(title)[:255], "", ""
    about.created = about.modified = datetime.now(UTC)
    return document


def _add_text(document: Document, bold: str, plain: str, style: str = "Normal") -> None:
    paragraph = document.add_paragraph(style=style)
    if bold:
        paragraph.add_run(f"{printable(bold)} ").bold = True
    paragraph.add_run(printable(plain))


def _add_figure(document: Document, number: int, figure: ArticleFigure) -> None:
    paragraph = document.add_paragraph()
    paragraph.alignment, paragraph.paragraph_format.keep_with_next = WD_ALIGN_PARAGRAPH.CENTER, True
    paragraph.paragraph_format.space_before = Pt(10)
    png, inches = png_for_print(figure.draw)
    paragraph.add_run().add_picture(io.BytesIO(png), width=min(Inches(inches), _TEXT_WIDTH))
    _add_text(document, f"Figure {number}.", figure.caption, "Caption")


def _add_table(document: Document, number: int, source: ArticleTable) -> None:
    _add_text(document, f"Table {number}.", source.caption, "Caption")
    document.paragraphs[-1].paragraph_format.keep_with_next = True
    columns = source.columns[1:]
    texts = [[_text(cell, column.style) for cell, column in zip(row[1:], columns, strict=True)] for row in source.rows]
    headings = [column.heading for column in columns]
    table = document.add_table(0, len(columns), "Light Shading")
    table.autofit = False
    look = table._tbl.tblPr.find(qn("w:tblLook"))
    for name, value in {"firstColumn": "0", "noHBand": "1", "val": "0620"}.items():
        look.set(qn(f"w:{name}"), value)
    # Each column's width follows its longest line; only the first may wrap.
    letters = [
        min(max(len(line) for text in (*heading.split(), *column) for line in text.split("\n")), 30) + 5
        for heading, *column in zip(headings, *texts, strict=True)
    ]
    for column, share in zip(table.columns, letters, strict=True):
        column.width = Mm(_TEXT_WIDTH.mm * share / sum(letters))

    def add_row(cells: Sequence[str]) -> None:
        for place, (cell, text) in enumerate(zip(table.add_row().cells, cells, strict=True)):
            _fill(cell, text, right=place > 0)

    add_row(headings)
    for group, rows in groupby(zip(source.rows, texts, strict=True), key=lambda pair: pair[0][0]):
        cells = table.add_row().cells
        _fill(cells[0].merge(cells[-1]), str(group), bold=True)
        for _, row in rows:
            add_row(row)
    document.add_paragraph(printable(source.note), _NOTE)


def _fill(cell: _Cell, text: str, right: bool = False, bold: bool | None = None) -> None:
    paragraph = cell.paragraphs[0]
    paragraph.style, paragraph.paragraph_format.keep_with_next = _CELL, True
    paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT if right else WD_ALIGN_PARAGRAPH.LEFT
    paragraph.add_run("\n".join(map(printable, text.split("\n")))).bold = bold


def _text(cell: object, style: str) -> str:
    if isinstance(cell, Estimate):
        return f"{number_text(cell.value, style)}\n({interval_text(cell, style)})"
    return cell_text(cell, style)

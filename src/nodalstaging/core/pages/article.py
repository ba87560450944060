"""A short article as plain parts, so that a page and a Word file show the same words, numbers and figures."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import assert_never

from matplotlib.figure import Figure

from nodalstaging.core.pages.cells import Column
from nodalstaging.core.pages.figures import svg_figure
from nodalstaging.core.pages.page import Page


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str
    lead: str = ""  # a heading that runs into the text


@dataclass(frozen=True)
class Caution:
    text: str


@dataclass(frozen=True)
class References:
    entries: Sequence[str]


@dataclass(frozen=True)
class ArticleTable:
    """The first column groups the rows."""

    name: str
    caption: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[object]]
    note: str = ""


@dataclass(frozen=True)
class ArticleFigure:
    name: str
    caption: str
    draw: Callable[[], Figure]


Part = Heading | Paragraph | Caution | References | ArticleTable | ArticleFigure


def add_article(page: Page, parts: Sequence[Part]) -> None:
    """Lay the parts out on a page."""
    for part in parts:
        match part:
            case Heading():
                page.section(part.text)
            case Paragraph():
                page.paragraph(part.text, part.lead)
            case Caution():
                page.notice(part.text)
            case References():
                page.references(part.entries)
            case ArticleTable():
                page.table(part.name, part.caption, part.columns, part.rows, part.note, grouped=1, unbroken=True)
            case ArticleFigure():
                page.figure(part.name, part.caption, svg_figure(part.draw)())
            case _:
                assert_never(part)

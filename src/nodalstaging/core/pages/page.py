"""A self-contained HTML page that prints well. Every method takes plain text and escapes it."""

import base64
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from html import escape
from importlib import resources
from numbers import Real
from pathlib import Path
from typing import NewType

from nodalstaging import __version__
from nodalstaging.core.files.names import file_stems
from nodalstaging.core.files.table_output import write_csv
from nodalstaging.core.files.writing import refuse_overwriting, whole_file
from nodalstaging.core.pages.cells import Column, cell_text, csv_table, interval_text, number_text
from nodalstaging.core.stats.estimate import Estimate

# Made by figures.svg_figure: the only markup that a page takes in.
Svg = NewType("Svg", str)

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_SIDE_FILES = ("table-[0-9][0-9]-*.csv", "figure-[0-9][0-9]-*.svg")
_ROWS_KEPT_TOGETHER = 16
_SECTIONS_WITHOUT_CONTENTS = 5


class Page:
    def __init__(self, title: str, subtitle: str = "", stamp: str = "") -> None:
        """`stamp` is a warning that opens the page and goes into every CSV and SVG file too."""
        self._title, self._subtitle, self._stamp = title, subtitle, stamp
        self._parts: list[str] = []
        self._sections: list[str] = []
        self._tables: dict[str, tuple[list[str], list[dict[str, object]]]] = {}
        self._drawings: dict[str, Svg] = {}
        self._figure_count = 0
        self._before_supplement: dict[str, int] = {}  # how many parts, sections, tables and figures precede it
        if stamp:
            self.notice(stamp)

    def section(self, heading: str) -> None:
        self._sections.append(heading)
        self._parts.append(f'<h2 id="section-{len(self._sections)}">{escape(heading)}</h2>')

    def supplement(self) -> None:
        """Start a supplement on a new printed page. It has the table of contents, and numbers from S1."""
        self._parts.append('<h1 class="supplement">Supplement</h1>')
        counts = len(self._parts), len(self._sections), len(self._tables), self._figure_count
        self._before_supplement = dict(zip(("parts", "sections", "Table", "Figure"), counts, strict=True))

    def subsection(self, heading: str) -> None:
        self._parts.append(f"<h3>{escape(heading)}</h3>")

    def paragraph(self, text: str, lead: str = "") -> None:
        """`lead` is a heading that runs into the text."""
        self._parts.append(f"<p>{f'<b>{escape(lead)}</b> ' if lead else ''}{escape(text)}</p>")

    def references(self, entries: Iterable[str]) -> None:
        self._parts.append(f'<ol class="quiet">{"".join(f"<li>{escape(entry)}</li>" for entry in entries)}</ol>')

    def notice(self, text: str) -> None:
        """A paragraph that must not be missed."""
        self._parts.append(f'<p class="notice">{escape(text)}</p>')

    def bullets(self, lines: Iterable[str]) -> None:
        self._parts.append(f"<ul>{''.join(f'<li>{escape(line)}</li>' for line in lines)}</ul>")

    def facts(self, facts: Mapping[str, object]) -> None:
        pairs = (f"<dt>{escape(name)}</dt><dd>{escape(cell_text(fact, 'g'))}</dd>" for name, fact in facts.items())
        self._parts.append(f"<dl>{''.join(pairs)}</dl>")

    def table(
        self,
        name: str,
        caption: str,
        columns: Sequence[str | Column],
        rows: Iterable[Sequence[object]],
        note: str = "",
        grouped: int = 0,
        unbroken: bool = False,
    ) -> None:
        """A cell is text, a number, an `Estimate` or None. `name` names the CSV file.

        In the first `grouped` columns the page leaves out what repeats the row above; the CSV file keeps it.
        In print, a long table runs over pages unless it is `unbroken`.
        """
        styled = [Column(column) if isinstance(column, str) else column for column in columns]
        body = list(rows)
        number = len(self._tables) + 1
        self._tables[f"table-{number:02}-{file_stems([name])[0]}.csv"] = csv_table(styled, body)
        kinds = [
            ' class="number"' if any(isinstance(row[place], Real | Estimate) for row in body) else ""
            for place in range(len(styled))
        ]
        head = "".join(f"<th{kind}>{escape(column.heading)}</th>" for column, kind in zip(styled, kinds, strict=True))
        lines = (_row(row, above, styled, kinds, grouped) for row, above in zip(body, [(), *body], strict=False))
        footnote = f'<p class="quiet">{escape(note)}</p>' if note else ""
        self._parts.append(
            f'<div class="table{" short" if unbroken or len(body) <= _ROWS_KEPT_TOGETHER else ""}"><table>'
            f"<caption>{self._numbered('Table', number)} {escape(caption)}</caption>"
            f"<thead><tr>{head}</tr></thead><tbody>{''.join(lines)}</tbody></table>{footnote}</div>"
        )

    def figure(self, name: str, caption: str, svg: Svg) -> None:
        """`name` names the SVG file."""
        self._add_figure(svg, caption)
        self._drawings[f"figure-{self._figure_count:02}-{file_stems([name])[0]}.svg"] = svg

    def image(self, caption: str, png: bytes) -> None:
        source = f"data:image/png;base64,{base64.b64encode(png).decode()}"
        self._add_figure(f'<img alt="{escape(caption)}" src="{source}">', caption)

    def html(self) -> str:
        style = resources.files(__package__).joinpath("report.css").read_text(encoding="utf-8")
        links = [f'<a href="#section-{n}">{escape(heading)}</a>' for n, heading in enumerate(self._sections, start=1)]
        parts, links = list(self._parts), links[self._before_supplement.get("sections", 0) :]
        if len(links) > _SECTIONS_WITHOUT_CONTENTS:
            parts.insert(self._before_supplement.get("parts", 0), f"<nav>{''.join(links)}</nav>")
        return "\n".join(
            [
                '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">',
                f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
                '<meta name="viewport" content="width=device-width, initial-scale=1">',
                f"<title>{escape(self._title)}</title><style>{style}</style></head><body>",
                f'<h1>{escape(self._title)}</h1><div class="quiet">{escape(self._subtitle)}</div>',
                *parts,
                f"<footer>NodalStaging {__version__}. Research use only.</footer></body></html>\n",
            ]
        )

    def write(self, out: Path, inputs: Iterable[Path] = (), side_files: bool = True) -> Path:
        """Write NAME.html, with its tables and figures in NAME_files; given a folder, write report.html in it.

        Returns the page's path. An earlier report of that name is replaced once all of the new one is drafted.
        """
        path = out if out.suffix.lower() in (".html", ".htm") else out / "report.html"
        folder, sources = path.with_name(f"{path.stem}_files"), list(inputs)
        earlier = [file for pattern in _SIDE_FILES for file in folder.glob(pattern)] if side_files else []
        for file in (out, *earlier):
            refuse_overwriting(file, sources)
        with ExitStack() as drafts:
            drafts.enter_context(whole_file(path, sources)).write_text(self.html(), encoding="utf-8")
            if side_files:
                self._draft_side_files(folder, drafts)
        for file in earlier:
            if file.name not in self._tables and file.name not in self._drawings:
                file.unlink()
        return path

    def _draft_side_files(self, folder: Path, drafts: ExitStack) -> None:
        stamp = {"Warning": self._stamp} if self._stamp else {}
        for name, (headings, records) in self._tables.items():
            draft = drafts.enter_context(whole_file(folder / name))
            write_csv(draft, [*headings, *stamp], (record | stamp for record in records))
        line = f'<text x="2" y="7" font-size="6" font-family="sans-serif" fill="#b35900">{escape(self._stamp)}</text>'
        for name, svg in self._drawings.items():
            stamped = svg.replace("</svg>", f"{line}</svg>") if stamp else svg
            drafts.enter_context(whole_file(folder / name)).write_text(stamped, encoding="utf-8")

    def _numbered(self, kind: str, number: int) -> str:
        before = self._before_supplement.get(kind)
        return f"<b>{kind} {number if before is None else f'S{number - before}'}.</b>"

    def _add_figure(self, markup: str, caption: str) -> None:
        self._figure_count += 1
        number = self._numbered("Figure", self._figure_count)
        self._parts.append(f"<figure>{markup}<figcaption>{number} {escape(caption)}</figcaption></figure>")


def _row(
    row: Sequence[object], above: Sequence[object], columns: Sequence[Column], kinds: Sequence[str], grouped: int
) -> str:
    repeats = next((place for place in range(grouped) if not above or row[place] != above[place]), grouped)
    cells = (
        f"<td{kind}>{'' if place < repeats else _cell(cell, column.style)}</td>"
        for place, (cell, column, kind) in enumerate(zip(row, columns, kinds, strict=True))
    )
    opening = '<tr class="group">' if repeats < grouped else "<tr>"
    # Each group has a body of its own, so that printing does not part rows from their label.
    new_body = "</tbody><tbody>" if above and grouped and not repeats else ""
    return f"{new_body}{opening}{''.join(cells)}</tr>"


def _cell(cell: object, style: str) -> str:
    if isinstance(cell, Estimate):
        return f"{escape(number_text(cell.value, style))} <small>({escape(interval_text(cell, style))})</small>"
    return escape(cell_text(cell, style))

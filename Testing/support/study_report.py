"""A study's report, read back from its files."""

import csv
import re

from nodalstaging.study.analysis.data import study_data
from nodalstaging.study.analysis.findings import study_findings
from nodalstaging.study.reports.study_report import findings_page


def study_page(results, by_patient=True):
    """Under the names that the results hold."""
    return findings_page(study_findings(study_data(results, by_patient)))


class WrittenReport:
    def __init__(self, folder):
        self.html = (folder / "report.html").read_text(encoding="utf-8")
        self.text = re.sub(r"<svg.*?</svg>", "", self.html, flags=re.DOTALL).replace("&#x27;", "'")
        self.files = folder / "report_files"
        for file in (folder / "report.html", *self.files.iterdir()):
            assert not re.search(r"\b(nan|inf)\b", file.read_text(encoding="utf-8"), re.IGNORECASE), file.name

    def rows(self, table, *start):
        """The rows of a table's CSV file that start with these cells."""
        with next(self.files.glob(f"table-??-{table}.csv")).open(encoding="utf-8-sig", newline="") as file:
            return [row for row in csv.DictReader(file) if tuple(row.values())[: len(start)] == start]

    def numbers(self, table, start, *columns):
        (row,) = self.rows(table, *start)
        return [float(row[column]) for column in columns]


class Report(WrittenReport):
    def __init__(self, results, folder, **options):
        study_page(results, **options).write(folder)
        super().__init__(folder)

"""Patient lists for the lung tests."""

import csv

from nodalstaging.core.files.table_output import write_csv
from nodalstaging.samples.lung_cohort import COLUMNS


def saved(path, rows):
    write_csv(path, COLUMNS, rows)
    return path


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as lines:
        return list(csv.DictReader(lines))

"""HAL/HOMER: one patient and long lists."""

import sys
import tempfile
from pathlib import Path

from benchmark.timing import Figure, command, median_seconds
from nodalstaging.lung.list_scores import score_table
from nodalstaging.lung.patient import Patient
from nodalstaging.lung.prediction import stage_patient
from nodalstaging.samples.lung_cohort import synthetic_patients
from support.lung import saved
from support.slicer_app import call_in_slicer, why_slicer_cannot_run


def run():
    patient = Patient(70, "adenocarcinoma", "central", "N0", "N1")
    words = "stage", "--age=70", "--histology=adenocarcinoma", "--location=central", "--ct=N0", "--pet=N1"
    in_process, cold = median_seconds(lambda: stage_patient(patient), command(*words))
    figures = [Figure("One patient, API", in_process), Figure("One patient, `stage`", cold, at_most=0.3)]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        patients = synthetic_patients({f"Centre {n}": (10_000, n / 10) for n in range(10)})
        table, out = saved(folder / "list.csv", patients[::50]), folder / "out.csv"
        cold, in_process = median_seconds(
            command("stage", "--table", table, "--out", out), lambda: score_table(table, out), repeats=3
        )
        figures += [
            Figure("2,000 rows, `stage --table`", cold, at_most=1),
            Figure("2,000 rows, API", in_process, at_most=1),
        ]
        for count in (1800, 18_000):
            saved(table, patients[:: len(patients) // count][:count])
            report = command("stage", "--table", table, "--out", out, "--report", folder / "report.html")
            figures.append(
                Figure(f"Validation report, {count:,} patients", *median_seconds(report, repeats=1, warm_up=False))
            )
    if reason := why_slicer_cannot_run():
        print(reason, file=sys.stderr)
        return figures
    return figures + [Figure(**figure) for figure in call_in_slicer("benchmark.lung_in_slicer:measure")]

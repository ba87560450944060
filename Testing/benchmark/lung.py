"""HAL/HOMER: one patient and long lists, beside the script that an analyst would write with pandas."""

import subprocess
import sys
import tempfile
from pathlib import Path

from benchmark.timing import Figure, command, median_seconds
from nodalstaging.samples.lung_cohort import synthetic_patients
from nodalstaging.staging.cohort_scores import score_table
from nodalstaging.staging.patient import Patient
from nodalstaging.staging.prediction import stage_patient
from support.lung import saved
from support.slicer_app import call_in_slicer, why_slicer_cannot_run

PANDAS = "pandas, on a clean file with no checks"
PANDAS_SCRIPT = """
import sys
import pandas as pd
from nodalstaging.staging.model_file import published_models
from nodalstaging.staging.negative_ebus import post_test_probability

table = pd.read_csv(sys.argv[1], usecols=range(6))
ct, n1, n23 = table.ct >= "N2", table.pet == "N1", table.pet >= "N2"
terms = [table.age, table.location == "central", *(table.histology == name for name in ("squamous", "nsclc", "other"))]
terms += [ct & ~n1 & ~n23, ~ct & n1, ct & n1, ~ct & n23, ct & n23]
for model in published_models():
    for outcome, p in model.predict(terms).items():
        table[f"{model.key}_{outcome}"] = p
for sensitivity in (0.89, 0.727, 0.942):
    table[f"post_test_{sensitivity}"] = post_test_probability(table.homer_n23, sensitivity)
table.to_csv(sys.argv[2], index=False)
"""


def run():
    patient = Patient(70, "adenocarcinoma", "central", "N0", "N1")
    words = "stage", "--age=70", "--histology=adenocarcinoma", "--location=central", "--ct=N0", "--pet=N1"
    in_process, cold = median_seconds(lambda: stage_patient(patient), command(*words))
    figures = [Figure("One patient, API", in_process), Figure("One patient, `stage`", cold, at_most=0.3)]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        patients = synthetic_patients({f"Centre {n}": (10_000, n / 10) for n in range(10)})
        unlike = [row | {"age": row["age"] + place / 100_000} for place, row in enumerate(patients)]
        lists = {"1,000 rows": patients[:1000], "100,000 rows": patients, "100,000 rows, no two ages alike": unlike}
        figures += [one_list(what, saved(folder / "list.csv", rows)) for what, rows in lists.items()]
        table, out = saved(folder / "list.csv", patients), folder / "out.csv"
        figures.append(
            Figure("100,000 rows, API", *median_seconds(lambda: score_table(table, out), repeats=3), at_most=2)
        )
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


def one_list(what, table):
    out = table.with_name("out.csv")
    ours, theirs = median_seconds(
        command("stage", "--table", table, "--out", out),
        lambda: subprocess.run([sys.executable, "-c", PANDAS_SCRIPT, table, out], check=True),
        repeats=3,
        warm_up=False,
    )
    return Figure(f"{what}, `stage --table`", ours, "s", PANDAS, theirs, at_most=2, at_least_times=2)

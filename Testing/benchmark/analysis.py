"""Study analysis at the paper's size and at ten times that, beside a jackknife that refits for each patient."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmark.study import PAPER_SCANS, READERS
from benchmark.timing import Figure, command, median_seconds
from nodalstaging.core.stats import mrmc
from nodalstaging.study.analysis_plan import AnalysisPlan
from nodalstaging.study.collecting import collect
from nodalstaging.study.packing import pack_study
from nodalstaging.study.planning import nodes_by_readers
from nodalstaging.study.protocol import Endpoint
from support.dualnet import write_narrow_model
from support.simulated_ratings import null_ratings, rating_rows, write_ratings
from support.study import grow_study, make_study, read_in_one_transaction, write_cases
from support.study_report import study_page
from support.study_results import simulated_results

PAPER_NODES = 313
REFITTING = "scikit-learn's AUC without each patient in turn"


def run():
    with tempfile.TemporaryDirectory() as scratch:
        figures = [figure for times in (1, 10) for figure in at_size(Path(scratch, str(times)), times)]
    (seconds,) = median_seconds(partial(nodes_by_readers, Endpoint(), AnalysisPlan()))
    return [*figures, Figure("Nodes needed for 2 to 15 readers, API", seconds, at_most=0.05)]


def at_size(folder, times):
    scans, page = times * PAPER_SCANS, folder / "report.html"
    results = simulated_results(scans, times * PAPER_NODES)
    (seconds,) = median_seconds(lambda: study_page(results).write(page), repeats=3)
    yield Figure(f"Study report, API, {scans} scans", seconds)

    study = finished_study(folder, scans)
    (seconds,) = median_seconds(command("study", "report", study, "--out", page), repeats=3, warm_up=False)
    yield Figure(f"`study report`, cold, {scans} scans", seconds, at_most=5 * times)
    with_manuscript = command("study", "report", study, "--out", page, "--manuscript", folder / "paper.docx")
    (seconds,) = median_seconds(with_manuscript, repeats=3, warm_up=False)
    yield Figure(f"`study report --manuscript`, cold, {scans} scans", seconds)

    ratings = null_ratings(np.random.default_rng(7), patients=scans, readers=len(READERS))
    ours, theirs = median_seconds(partial(mrmc.analyse, ratings), partial(refit, ratings), repeats=1, warm_up=False)
    yield Figure(f"Multi-reader AUC test, API, {scans} patients", ours, "s", REFITTING, theirs, at_least_times=2)
    table = write_ratings(folder / "ratings.csv", rating_rows(ratings))
    (seconds,) = median_seconds(command("analyze", table, "--json"), repeats=3)
    yield Figure(f"`analyze`, cold, {scans} patients", seconds)


def finished_study(folder, scans):
    rows = write_cases(folder / "source", 3)
    study = grow_study(make_study(folder, write_narrow_model(folder / "model.onnx"), rows, READERS), scans)
    packs = pack_study(study, folder / "packs")
    for pack in packs:
        read_in_one_transaction(pack)
    collect(study, packs)
    return study


def refit(ratings):
    rows = ratings.scores.reshape(-1, len(ratings.truth))
    kept = (ratings.patients != patient for patient in np.unique(ratings.patients))
    return np.cov([[roc_auc_score(ratings.truth[each], row[each]) for row in rows] for each in kept], rowvar=False)

"""Ratings from a Roe-Metz model, with a further level for the patient."""

import numpy as np

from nodalstaging.core.files.table_output import write_csv
from nodalstaging.core.stats.ratings import Ratings


def null_ratings(random, patients=60, readers=5, treatments=2):
    """No treatment is better. A patient has one to five nodes, which tend to share their truth and their errors."""
    patient = np.repeat(np.arange(patients), random.integers(1, 6, patients))
    nodes = len(patient)
    truth = random.normal(size=patients)[patient] + random.normal(0, 0.4, nodes) > 0.3
    shared = random.normal(0, 0.4, patients)[patient] + random.normal(0, 0.6, (treatments, 1, patients))[..., patient]
    own = random.normal(0, 0.3, nodes) + random.normal(0, 0.5, (treatments, readers, nodes))
    skill = 1.2 + random.normal(0, 0.1, (readers, 1)) + random.normal(0, 0.07, (treatments, readers, 1))
    names = tuple("ABCDEFGHIJ"[:treatments]), tuple(f"R{reader + 1}" for reader in range(readers))
    return Ratings(*names, truth, patient, skill * truth + shared + own)


def rating_rows(ratings):
    return [
        {
            "reader": ratings.readers[reader],
            "treatment": ratings.treatments[treatment],
            "case": f"{case:04}",
            "truth": int(ratings.truth[case]),
            "rating": float(rating),
            "patient": f"P{ratings.patients[case]}",
        }
        for (treatment, reader, case), rating in np.ndenumerate(ratings.scores)
    ]


def write_ratings(path, rows):
    write_csv(path, list(rows[0]), rows)
    return path

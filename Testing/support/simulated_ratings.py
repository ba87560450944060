"""Ratings from a Roe-Metz model, with a further level for the patient."""

import numpy as np
from scipy.special import ndtri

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


def _unit_errors(random, shape, nodes_per_patient, node_correlation):
    """Standard normal errors over nodes, correlated within a patient."""
    *rest, nodes = shape
    of_patient = random.normal(size=(*rest, nodes // nodes_per_patient)).repeat(nodes_per_patient, axis=-1)
    return np.sqrt(node_correlation) * of_patient + np.sqrt(1 - node_correlation) * random.normal(size=shape)


def planned_ratings(random, readers, nodes, aucs, shares, var_treatment_reader, nodes_per_patient=1, correlation=0.0):
    """A Roe-Metz study with these true AUCs and one positive patient in five.

    `shares` split the scores' variance between the node, node by treatment, node by reader and the rest.
    """
    patient = np.arange(nodes) // nodes_per_patient
    truth = patient % 5 == 0
    shapes = (1, 1, nodes), (2, 1, nodes), (1, readers, nodes), (2, readers, nodes)
    noise = sum(
        np.sqrt(share) * _unit_errors(random, shape, nodes_per_patient, correlation)
        for share, shape in zip(shares, shapes, strict=True)
    )
    own = np.array(aucs)[:, None] + random.normal(0, np.sqrt(var_treatment_reader), (2, readers))
    names = ("aided", "unaided"), tuple(f"R{reader + 1}" for reader in range(readers))
    return Ratings(*names, truth, patient, np.sqrt(2) * ndtri(own)[..., None] * truth + noise)


def equal_skill_ratings(random, readers=5, nodes=300, cuts=(-0.2, 0.8, 1.8), model_gain=0.0):
    """A continuous model, then readers of the same skill on a short scale. A patient has two nodes."""
    patient = np.arange(nodes) // 2
    truth = _unit_errors(random, (nodes,), 2, 0.5) > 0.7
    noise = np.sqrt(0.5) * (_unit_errors(random, (nodes,), 2, 0.5) + _unit_errors(random, (readers + 1, nodes), 2, 0.2))
    model, *seen = 1.5 * truth + noise
    skill, habit = random.normal(0, 0.1, (readers, 1)), random.normal(0, 0.3, (readers, 1))
    scores = np.digitize(seen + skill * truth + habit, cuts) + 1.0
    names = ("model", "readers"), tuple(f"R{reader + 1}" for reader in range(readers))
    return Ratings(
        *names, truth, patient, np.array([np.broadcast_to(model + model_gain * truth, scores.shape), scores])
    )

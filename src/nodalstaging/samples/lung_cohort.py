"""Made-up patient lists, with EBUS results drawn from HOMER itself."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from nodalstaging.core.files.table_output import write_csv
from nodalstaging.lung.model import term_values
from nodalstaging.lung.model_file import published_models
from nodalstaging.lung.patient import HISTOLOGIES, STAGES, Patient

COLUMNS = ("id", "age", "histology", "location", "ct", "pet", "ebus", "centre", "tumour_size_cm")


def synthetic_patients(centres: Mapping[str, tuple[int, float]], seed: int = 0) -> list[dict[str, object]]:
    """Draw patients. `centres` gives each one's number of patients, and what it adds to HOMER's log odds."""
    rng, homer = np.random.default_rng(seed), published_models()[0]
    places = [(name, shift) for name, (count, shift) in centres.items() for _ in range(count)]
    count = len(places)
    pet = rng.choice(4, count, p=(0.5, 0.15, 0.25, 0.1))
    ct = np.where(rng.random(count) < 0.65, pet, rng.integers(4, size=count))
    drawn = zip(
        rng.normal(68, 9, count).clip(30, 95).round().astype(int).tolist(),
        rng.choice(list(HISTOLOGIES), count, p=(0.55, 0.3, 0.1, 0.05)).tolist(),
        np.where(rng.random(count) < 0.3, "central", "peripheral").tolist(),
        np.array(STAGES)[ct].tolist(),
        np.array(STAGES)[pet].tolist(),
        strict=True,
    )
    sizes_cm = rng.lognormal(1.0, 0.5, count).clip(0.6, 7).round(1).tolist()
    rows = []
    for place, (inputs, luck) in enumerate(zip(drawn, rng.logistic(size=count), strict=True)):
        centre, shift = places[place]
        terms = term_values(Patient(*inputs))
        found = sum(formula.logit(terms) + shift > luck for formula in homer.formulas.values())
        cells = (f"synthetic-{seed}-{place + 1}", *inputs, STAGES[found], centre, sizes_cm[place])
        rows.append(dict(zip(COLUMNS, cells, strict=True)))
    return rows


def write_sample_cohorts(folder: Path) -> None:
    """Write cohort.csv, of five centres, and one site's patients in site_earlier.csv and site_later.csv."""
    centres = {"A": (400, 0.0), "B": (250, 0.5), "C": (150, -0.5), "D": (70, 0.2), "E": (30, 0.0)}
    cohorts = {"cohort": centres, "site_earlier": {"B": (600, 0.5)}, "site_later": {"B": (300, 0.5)}}
    for seed, (name, sizes) in enumerate(cohorts.items()):
        named = {f"Synthetic {centre}": size for centre, size in sizes.items()}
        write_csv(folder / f"{name}.csv", COLUMNS, synthetic_patients(named, seed))

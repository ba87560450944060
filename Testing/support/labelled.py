"""Tiny labelled scans on disk. They lack the synthetic mark, so the product takes them for patients' scans."""

import numpy as np

from nodalstaging.core.cases.pathology import Pathology
from nodalstaging.core.files.table_output import write_csv
from nodalstaging.core.imaging.nodes import write_nodes
from nodalstaging.core.imaging.scans import write_volume
from nodalstaging.core.imaging.volume import Node, Volume

LABELS = tuple(label.value for label in Pathology)


def write_labelled_scans(folder, patients, first=0):
    """A benign and a diseased node for each patient; ENE is larger and brighter, most of the time."""
    rows, affine = [], np.diag([1.0, 1.0, 3.0, 1.0])
    z, y, x = np.ogrid[-18:18:3, -24:24, -40:40]
    for patient in range(first, first + patients):
        rng = np.random.default_rng(patient)
        hu = rng.normal(-90, 8, (12, 48, 80))
        hu[:, :4], hu[:, -4:] = -1000, 700
        nodes = []
        for name, centre, label in (("A", -20, "benign"), ("B", 18, LABELS[1 + patient % 2])):
            looks = 2 if patient % 7 == 6 and name == "B" else LABELS.index(label)
            inside = (x - centre) ** 2 + y**2 + z**2 <= (4 + 2.5 * looks + rng.uniform(0, 2)) ** 2
            hu[inside] += 130 + 40 * looks
            nodes.append(Node(name, Volume(inside, affine)))
            files = {"ct": f"ct{patient}.nrrd", "mask": f"mask{patient}.seg.nrrd", "node": name}
            rows.append(files | {"patient": f"P{patient}", "label": label, "hpv": patient % 3 == 0})
        write_volume(Volume(hu.astype(np.int16), affine), folder / files["ct"])
        write_nodes(nodes, folder / files["mask"])
    return rows


def write_manifest(path, rows):
    write_csv(path, list(rows[0]), rows)
    return path

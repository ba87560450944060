"""How often the demo model's heat map finds the planted sign. From Testing/: python -m support.demo_quality SCANS"""

import sys

import numpy as np

from nodalstaging.core.imaging.grids import voxel_centres_lps
from nodalstaging.core.imaging.volume import Volume
from nodalstaging.ene.demo_model import DEMO_MODEL
from nodalstaging.ene.dualnet.inputs import node_region
from nodalstaging.ene.screener import Screener
from nodalstaging.samples.cohort import FIRST_TEST_SEED
from nodalstaging.samples.neck import MOST_NODES, neck_case

HIT_MM = 5.0


def heat_map_hits(screener, cases):
    """For each ENE node with a sign: the peak's distance from it, and the chance that a random voxel would hit it.

    The voxel is drawn from the dilated node, outside which the map is always cold. A map without heat is a miss.
    """
    for case in cases:
        for planted in case.nodes:
            if planted.label == "ene" and planted.signs:
                heat = screener.screen(case.ct, planted.node).heat_map
                peak = heat.to_lps(np.unravel_index(heat.voxels.argmax(), heat.voxels.shape)[::-1])
                region = node_region(case.ct, planted.node)
                anywhere = voxel_centres_lps(Volume(region.dilated, region.affine))
                chance = (np.linalg.norm(anywhere - planted.sign_lps_mm, axis=1) <= HIT_MM).mean()
                yield np.linalg.norm(peak - planted.sign_lps_mm) if heat.voxels.any() else np.inf, chance


if __name__ == "__main__":
    unseen = (neck_case(FIRST_TEST_SEED + number, MOST_NODES) for number in range(int(sys.argv[1])))
    distances, chances = np.transpose(list(heat_map_hits(Screener(DEMO_MODEL, "cpu"), unseen)))
    print(
        f"Peak within {HIT_MM:g} mm of the sign in {(distances <= HIT_MM).sum()} of {len(distances)} ENE nodes "
        f"({(distances <= HIT_MM).mean():.1%}); chance {chances.mean():.1%}. "
        f"Median distance {np.median(distances):.1f} mm."
    )

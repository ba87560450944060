"""The variations of a node's contour and noise that the paper tests."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np
from scipy import ndimage

from nodalstaging.ene.dualnet.architecture import ENE, GRID_MM
from nodalstaging.ene.dualnet.inputs import Region, network_inputs
from nodalstaging.ene.preparation import PERTURBATION_MM, PreparedNode
from nodalstaging.ene.screener import Screener
from nodalstaging.ene.stability import Stability

REPEATS = 10
NOISE_HU = 5.0
_LEAST_SHIFT_MM = 1.0
_WAVE_MM = 6.0  # how far along the outline a shift stays alike


def vary_contour(region: Region, rng: np.random.Generator) -> Region:
    """Move the dilated outline in and out along a smooth random wave whose largest shift is 1 to 10 mm.

    The contoured node itself always stays inside, so a small one is never erased.
    """
    # Slices count as far apart, so that the outline moves within its slice, as a drawn one does.
    sampling = (1e6, GRID_MM[1], GRID_MM[0])
    outside_mm = ndimage.distance_transform_edt(~region.dilated, sampling) - 0.5
    inside_mm = ndimage.distance_transform_edt(np.pad(region.dilated, 1), sampling)[1:-1, 1:-1, 1:-1] - 0.5
    signed_mm = np.where(region.dilated, -inside_mm, outside_mm)
    wave = ndimage.gaussian_filter(rng.standard_normal(signed_mm.shape), _WAVE_MM / np.array(GRID_MM[::-1]))
    wave *= rng.uniform(_LEAST_SHIFT_MM, PERTURBATION_MM) / np.abs(wave[np.abs(signed_mm) < 1]).max()
    return replace(region, dilated=(signed_mm < np.minimum(wave, PERTURBATION_MM)) | region.contour)


def add_noise(region: Region, rng: np.random.Generator) -> Region:
    """Gaussian noise cut at 5 HU. The paper gives only that limit; we put it at two standard deviations."""
    noise = np.clip(rng.normal(0, NOISE_HU / 2, region.hu.shape), -NOISE_HU, NOISE_HU)
    return replace(region, hu=(region.hu + noise).astype(np.float32))


PERTURBATIONS = {"contour": vary_contour, "noise": add_noise}


def stability_trials(
    screener: Screener, node: PreparedNode, hpv: bool | None = None, seed: int = 0
) -> Iterator[Stability]:
    """Yield the stability after each of ten contours, ten draws of noise and the other grid positions.

    The node needs a margin of PERTURBATION_MM.
    """
    rng, grids = np.random.default_rng(seed), node.on_other_grids
    own_logit = float(screener.run(network_inputs(node.region), hpv=hpv).logits[ENE])
    varied = (perturb(node.region, rng) for perturb in PERTURBATIONS.values() for _ in range(REPEATS))
    for step in screener.trials(own_logit, chain(varied, grids), REPEATS * len(PERTURBATIONS) + len(grids), hpv):
        yield replace(step, grid_trials=len(grids))

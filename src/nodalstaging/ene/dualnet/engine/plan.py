"""Decides which cells of each map need computing, and where every cell's channels will be found.

A map is a table with a row of channels for each distinct cell, and a lookup that gives each cell's row.
Row 0 is all zeros, for padding. The background's few distinct cells come next, then the computed ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from math import prod

import numpy as np
from numpy.typing import NDArray

from nodalstaging.ene.dualnet.architecture import INPUT_AVERAGE, Shape
from nodalstaging.ene.dualnet.engine.stages import Branch, Stage

Lookup = NDArray[np.int64]
Cells = NDArray[np.bool_]

# Zero padding is felt at most this many cells into any map, so background cells further in are all alike.
_BORDER_CELLS = 3


@dataclass
class Plan:
    feeds: dict[str, np.ndarray] = field(default_factory=dict)
    lookups: dict[str, Lookup] = field(default_factory=dict)  # by table: "<layer>.map" and "<layer>.pooled"


def first_map(image: NDArray[np.float32]) -> NDArray[np.float32]:
    """Average an input's slices, as each branch does before its first convolution."""
    return image.reshape(-1, INPUT_AVERAGE[0], *image.shape[1:]).sum(axis=1) / INPUT_AVERAGE[0]


def plan_branch(branch: Branch, changed: Cells, for_background: bool = False) -> Plan:
    """Plan which cells of a branch to compute, from those of its first map that are not background.

    `for_background` plans the run that fills the background rows; until then each table has only its zero row.
    """
    plan = Plan()

    def place(table: str, changed: Cells, rows: Lookup) -> Lookup:
        known, distinct = background_lookup(changed.shape)
        lookup = known.copy()
        lookup[changed] = 1 + rows + (0 if for_background else int(distinct.sum()))
        plan.lookups[table] = lookup[distinct][known - 1] if for_background else lookup
        return plan.lookups[table]

    def wanted(changed: Cells) -> Cells:
        if for_background:
            return background_lookup(changed.shape)[1]
        changed.flat[0] |= not changed.any()  # the graph needs at least one tile
        return changed

    for stage in branch.stages:
        changed = _grown(changed)
        if stage.reads_image:
            changed = wanted(_any_in_pool(changed, stage))
            padded = [size + 2 for size in stage.shape]
            corners = np.ravel_multi_index(np.nonzero(changed) * np.array(stage.pool)[:, None], padded)
            plan.feeds[f"{stage.name}.patches"] = (corners[:, None] + _patch_offsets(stage.tile, padded)).ravel()
            lookup = place(f"{stage.name}.pooled", changed, np.arange(np.count_nonzero(changed)))
            continue
        changed = wanted(changed)
        plan.feeds[f"{stage.name}.tiles"], rows = tiles(lookup, changed, stage.tile)
        lookup = place(f"{stage.name}.map", changed, rows)
        if stage.layer.pool:
            changed = wanted(_any_in_pool(changed, stage))
            pools = plan.feeds[f"{stage.name}.pools"] = np.ascontiguousarray(pool_members(lookup, stage)[:, changed])
            lookup = place(f"{stage.name}.pooled", changed, np.arange(pools.shape[1]))
    plan.feeds[f"{branch.name}.flatten"] = lookup.ravel()
    return plan


@cache
def background_lookup(shape: Shape) -> tuple[Lookup, Cells]:
    """Each cell's row when there is no node, and one cell for each of those rows, in their order."""
    kinds, firsts = [], []
    for size in shape:
        places = np.arange(size)
        alike = (places > _BORDER_CELLS) & (places < size - _BORDER_CELLS)
        firsts.append(np.flatnonzero(~alike))
        kinds.append(np.cumsum(~alike) - 1)
    distinct = np.zeros(shape, bool)
    distinct[np.ix_(*firsts)] = True
    return 1 + np.ravel_multi_index(np.ix_(*kinds), [len(first) for first in firsts]), distinct


def tiles(lookup: Lookup, cells: Cells, tile: Shape, mirrored: bool = False) -> tuple[Lookup, Lookup]:
    """The rows that each tile over `cells` reads, as (patch, tiles); and each cell's row in the tiles' output.

    Mirrored tiles convolve with the mirrored kernel, which is how a gradient passes back through a convolution.
    """
    places = np.array(np.nonzero(cells))
    first = places.min(axis=1, keepdims=True)
    side = np.array(tile)[:, None]
    tile_places, within = np.divmod(places - first, side)
    padded = np.zeros([size + length + 1 for size, length in zip(lookup.shape, tile, strict=True)], np.int64)
    padded[tuple(slice(1, size + 1) for size in lookup.shape)] = lookup
    corners, tile_of_cell = np.unique(
        np.ravel_multi_index(first + tile_places * side, padded.shape), return_inverse=True
    )
    offsets = _patch_offsets(tile, padded.shape)
    place_in_tile = np.ravel_multi_index(within, tile)
    if mirrored:
        offsets, place_in_tile = offsets[::-1], prod(tile) - 1 - place_in_tile
    return padded.ravel()[offsets[:, None] + corners], place_in_tile * len(corners) + tile_of_cell


def pool_members(values: np.ndarray, stage: Stage) -> np.ndarray:
    """The values in each pooling window, as (members, z, y, x)."""
    if any(stage.layer.pool_padding):
        values = np.pad(values, [(side, side) for side in stage.layer.pool_padding])
    (nz, ny, nx), (pz, py, px) = stage.pooled_shape, stage.pool
    windows = values[: nz * pz, : ny * py, : nx * px].reshape(nz, pz, ny, py, nx, px)
    return windows.transpose(1, 3, 5, 0, 2, 4).reshape(-1, nz, ny, nx)


def _patch_offsets(tile: Shape, shape: Sequence[int]) -> Lookup:
    """How far each cell that a tile reads lies from the first, in a flattened map of that shape."""
    return np.ravel(np.ravel_multi_index(np.indices([length + 2 for length in tile]), shape))


def _any_in_pool(changed: Cells, stage: Stage) -> Cells:
    return np.logical_or.reduce(pool_members(changed, stage))


def _grown(changed: Cells) -> Cells:
    for axis in range(3):
        before, changed = np.moveaxis(changed, axis, 0), changed.copy()
        after = np.moveaxis(changed, axis, 0)
        after[1:] |= before[:-1]
        after[:-1] |= before[1:]
    return changed

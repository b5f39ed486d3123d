"""The discrete Morse skeleton: the ridges that run from peak to peak over the saddles of a landscape.

The landscape is the vessel probability, raised along the centrelines. Its pixels are collapsed from the
lowest up, each only if that changes no connection and no loop, which leaves the critical pixels and the
ridges between them. Simplifying by persistence is done on the landscape, before the collapse: two peaks
are joined unless their saddle lies under the floor, and a pit counts only if it is wide and deep enough.
"""

import itertools
from functools import cache

import cv2
import numpy as np

from wellscreen.vessels.regions import HALF, holes, planes_of

_LEVELS_PER_PX = 4
_BYTES_PER_LEVEL = 16
_CREST_SLOPE = 0.6


def levels_above(probability: np.ndarray, *, floor: int, pinhole_px: float) -> tuple[np.ndarray, np.ndarray]:
    """The vessel mask and the land above the floor, both without the pits that are narrow or shallow."""
    mask, land = probability >= HALF, probability >= min(floor, HALF)
    for high, low in zip(planes_of(mask), planes_of(land), strict=True):
        pixels, hole = holes(high)
        deep_px = np.bincount(hole, ~low.ravel()[pixels])
        high.flat[pixels[deep_px[hole] <= pinhole_px]] = True
        pixels, hole = holes(low)
        low.flat[pixels[np.bincount(hole)[hole] <= pinhole_px]] = True
    land |= mask
    if land.ndim == 3:
        # A cavity would collapse to a closed surface, not to lines.
        land.flat[holes(land)[0]] = True
    return mask, land


def ridges(probability: np.ndarray, mask: np.ndarray, land: np.ndarray, wall_px: np.ndarray) -> np.ndarray:
    """The (n, axes) indices of the land's skeleton, in raster order. It ends only inside the mask."""
    height = np.pad(_heights(probability, mask, wall_px), 1)
    alive = np.pad(land, 1)
    _collapse(alive, height)
    return np.argwhere(alive) - 1


def neighbour_steps(shape: tuple[int, ...]) -> np.ndarray:
    """From a flat index to those of the 3×3(×3) block around it, in raster order."""
    block = np.array(list(itertools.product((-1, 0, 1), repeat=len(shape))))
    return block @ np.cumprod((1, *shape[:0:-1]))[::-1]


def _heights(probability: np.ndarray, mask: np.ndarray, wall_px: np.ndarray) -> np.ndarray:
    """Whole levels: the probability, raised within the mask by the distance from its wall."""
    heights = (probability // _BYTES_PER_LEVEL).astype(np.uint16)
    is_crest = _midway_in_z(planes_of(mask)).reshape(mask.shape)
    wall = planes_of(wall_px)
    for z, (level, inside, crest) in enumerate(zip(*map(planes_of, (heights, mask, is_crest)), strict=True)):
        below, here, above = (
            wall[np.clip(at, 0, len(wall) - 1)].astype(np.float32) for at in (z - 1, z, z + 1)
        )
        # The planes on either side lift the middle of a vessel that looks alike in several.
        depth = cv2.GaussianBlur((below + 2 * here + above) / 4, (5, 5), 1.0)
        level[inside] += (depth[inside] * _LEVELS_PER_PX).astype(np.uint16)
        sharp = cv2.GaussianBlur(here, (3, 3), 0.6)
        rise = cv2.dilate(sharp, np.ones((3, 3), np.uint8)) - sharp
        crest &= rise < _CREST_SLOPE
    # Crests go last, or a tapering sprout would be worn away from its tip.
    heights[is_crest] += heights.max()
    return heights


def _midway_in_z(mask: np.ndarray) -> np.ndarray:
    """The middle voxel of each unbroken run of the mask through the planes."""
    from_below, from_above = mask.astype(np.int16), mask.astype(np.int16)
    for z in range(1, len(mask)):
        from_below[z] *= from_below[z - 1] + 1
        from_above[-1 - z] *= from_above[-z] + 1
    from_above -= from_below
    return mask & (from_above >= 0) & (from_above <= 1)


def _collapse(alive: np.ndarray, height: np.ndarray) -> None:
    """Remove pixels in order of height, in place. `alive` has an empty border."""
    steps = neighbour_steps(alive.shape)
    flat, heights = alive.ravel(), height.ravel()
    pixels = np.flatnonzero(flat)
    pixels = pixels[np.argsort(heights[pixels], kind="stable")]
    levels, starts = np.unique(heights[pixels], return_index=True)
    for level, waiting in zip(levels, np.split(pixels, starts)[1:], strict=True):
        while len(waiting):
            # Pixels of one parity along every axis never touch, so they can go at the same time.
            parity = sum((at & 1) << axis for axis, at in enumerate(np.unravel_index(waiting, alive.shape)))
            removed = []
            for group in (waiting[parity == kind] for kind in np.flatnonzero(np.bincount(parity))):
                around = flat[group[:, None] + steps]
                goes = _is_simple(around, alive.ndim)
                if level >= HALF // _BYTES_PER_LEVEL:
                    goes &= around.sum(axis=1) > 2
                flat[group[goes]] = False
                removed.append(group[goes])
            beside = (np.concatenate(removed)[:, None] + steps).ravel()
            waiting = np.unique(beside[flat[beside] & (heights[beside] <= level)])


def _is_simple(around: np.ndarray, axes: int) -> np.ndarray:
    """Whether the middle of each (n, 3**axes) block can go without a change of topology."""
    blocks = around @ (1 << np.arange(3**axes, dtype=np.int32))
    return _simple_in_plane()[blocks] if axes == 2 else _has_one_side_each(blocks, axes)


@cache
def _simple_in_plane() -> np.ndarray:
    return _has_one_side_each(np.arange(2**9), 2)


def _has_one_side_each(blocks: np.ndarray, axes: int) -> np.ndarray:
    """Whether just one object and one background touch the middle of each block, which is held as bits."""
    by_distance, moves = _block_bits(axes)
    body = blocks & sum(by_distance[1:])
    background = ~blocks & (by_distance[1] | by_distance[2])
    faces = background & by_distance[1]
    one_body = _flood(body & -body, body, moves, diagonal=True) == body
    one_background = _flood(faces & -faces, background, moves, diagonal=False) & faces == faces
    return (body != 0) & (faces != 0) & one_body & one_background


@cache
def _block_bits(axes: int) -> tuple[list[int], list[tuple[int, int, int]]]:
    """A block's bits by their steps from the middle; and each axis's shift and the bits free to move."""
    block = np.array(list(itertools.product((-1, 0, 1), repeat=axes)))
    bits = 1 << np.arange(len(block))
    by_distance = [int(bits[np.abs(block).sum(axis=1) == steps].sum()) for steps in range(axes + 1)]
    moves = [
        (3 ** (axes - 1 - axis), int(bits[along < 1].sum()), int(bits[along > -1].sum()))
        for axis, along in enumerate(block.T)
    ]
    return by_distance, moves


def _flood(
    reached: np.ndarray, allowed: np.ndarray, moves: list[tuple[int, int, int]], *, diagonal: bool
) -> np.ndarray:
    while True:
        grown = reached
        for shift, forward, backward in moves:
            source = grown if diagonal else reached
            grown = grown | (source & forward) << shift | (source & backward) >> shift
        grown &= allowed
        if np.array_equal(grown, reached):
            return reached
        reached = grown

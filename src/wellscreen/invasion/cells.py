"""Tells cells from the patterns that defocused light makes, and places each between two planes."""

from typing import NamedTuple

import numpy as np

from wellscreen.invasion.spots import DETECTION_LIMIT, Spots

# Shares of a typical cell's strength. Crossing rings of defocused light reach about a third.
_SURELY_A_CELL = 0.35
_FAINTEST_CELL = 0.04
_HOT_PIXEL_BREADTH = 0.15
# Where even the typical spot is this narrow, the well holds only specks.
_SPECK_BREADTH = 0.47
# How fast the chance of being told apart falls with the unrest around a spot. Fitted to simulated wells.
_HIDING = 4.2
_MOST_UNREST = 0.5


class Cells(NamedTuple):
    """Positions in µm, from the image's top left corner and from the lowest plane."""

    x_um: np.ndarray
    y_um: np.ndarray
    z_um: np.ndarray
    # Sharpest in the lowest or in the highest plane, so perhaps outside the stack.
    at_bottom: np.ndarray
    at_top: np.ndarray
    # How far noise may have moved `z_um`.
    z_error_um: np.ndarray
    # How many cells it stands for: itself, and those nearby that can't be told apart.
    weight: np.ndarray


def locate_cells(spots: Spots, *, pixel_size_um: float, z_step_um: float) -> Cells:
    spots = spots.where(_comes_into_focus(spots) & (spots.breadth > _HOT_PIXEL_BREADTH))
    if len(spots.strength):
        spots = spots.where(_is_like_the_others(spots))
    return Cells(
        x_um=(spots.column + 0.5) * pixel_size_um,
        y_um=(spots.row + 0.5) * pixel_size_um,
        z_um=(spots.plane + _planes_to_focus(spots)) * z_step_um,
        at_bottom=np.isnan(spots.below),
        at_top=np.isnan(spots.above),
        z_error_um=z_step_um * spots.noise / np.fmax(2 - spots.below - spots.above, spots.noise + 1e-9),
        weight=_weights(spots),
    )


def _comes_into_focus(spots: Spots) -> np.ndarray:
    """Dust on the camera is the same in all planes. Only a clear second peak is a cell under another."""
    neighbours = np.nanmean([spots.below, spots.above], axis=0)
    second_cell = (spots.column_peak < 1 / _SURELY_A_CELL) & (
        1 - neighbours > np.maximum(0.2, 3 * spots.noise)
    )
    change = 1 - np.maximum(spots.column_floor, 0)
    return (change > np.maximum(0.3, DETECTION_LIMIT * spots.noise)) & (
        (spots.column_peak <= 1) | second_cell
    )


def _is_like_the_others(spots: Spots) -> np.ndarray:
    """A faint spot must be of a cell's size, unlike a speck, and alone, unlike part of a defocused ring."""
    share = spots.strength / _typical(spots.strength)
    bright = share > _SURELY_A_CELL
    typical_breadth = np.median(spots.breadth[bright])
    if typical_breadth < _SPECK_BREADTH:
        return np.zeros_like(bright)
    breadth = spots.breadth / typical_breadth
    alone = spots.clutter < np.where(bright, 3 * share**2, 0.35)
    return (share > _FAINTEST_CELL) & (breadth > np.where(bright, 0.4, 0.7)) & alone


def _typical(strength: np.ndarray) -> float:
    """The median weighted by strength, which neither many faint spots nor two bright specks can move."""
    ordered = np.sort(strength)
    ordered = np.minimum(ordered, ordered[max(len(ordered) - 3, 0)])
    total = ordered.cumsum(dtype=float)
    return float(ordered[np.searchsorted(total, total[-1] / 2)])


def _weights(spots: Spots) -> np.ndarray:
    """One over the chance that a cell there is told apart from its neighbours.

    Without this a crowded surface is undercounted, and the few cells that left it count for too much.
    """
    if not len(spots.strength):
        return np.empty(0)
    # A faint spot is judged as a typical one would be, so that debris never counts for more than a cell.
    unrest = spots.unrest * np.minimum(spots.strength / _typical(spots.strength), 1)
    # A flat top is saturated, and its strength is no measure for the unrest.
    return np.exp(_HIDING * np.minimum(unrest, _MOST_UNREST) * (spots.breadth < 1), dtype=float)


def _planes_to_focus(spots: Spots) -> np.ndarray:
    """From -0.5 to 0.5, and 0 in an end plane.

    The response falls with the fourth power of the blur, and the blur's square is a parabola in height.
    So the response's inverse square root is a parabola too, whose vertex is the focus.
    """
    below, own, above = ((np.maximum(share, 0) + 0.05) ** -0.5 for share in (spots.below, 1, spots.above))
    curvature = np.maximum(below + above - 2 * own, 1e-6)
    return np.nan_to_num(np.clip((below - above) / (2 * curvature), -0.5, 0.5)).astype(float)

"""The part of a field that counts: inside the well's inner wall and outside its bubbles."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from wellscreen.coverage.bubbles import find_bubbles
from wellscreen.coverage.edges import Edges, find_edges
from wellscreen.coverage.inner_wall import inner_wall
from wellscreen.coverage.superellipse import Superellipse
from wellscreen.coverage.wall import FAIR_SUPPORT, Wall, find_wall, is_dark_outside
from wellscreen.errors import ImageError

# Walls whose radii and centres agree to these shares of the radius are the same wall.
SAME_RADIUS = 0.03
SAME_CENTRE = 0.1
SURE_SUPPORT = 0.6
# A wall out of focus, as in a maximum projection, is sought on pixels this many times as coarse.
BLURRED_WALL = 3
SMALLEST_SIDE_PX = 48
# The least share of the frame that is dark, where a wall is known by the darkness beyond it.
LEAST_OUTSIDE = 0.02


@dataclass(frozen=True)
class Outline:
    """Plain values, so that it survives JSON. Lengths are in the pixels of a `height` × `width` image."""

    height: int
    width: int
    # The fields of a Superellipse, or None when no wall is in view.
    wall: list[float] | None = None
    # The share of the wall in view along which an edge was seen.
    support: float = 0.0
    # Column, row and radius of each.
    bubbles: list[list[float]] = field(default_factory=list)

    @property
    def is_doubtful(self) -> bool:
        return self.wall is not None and self.support < SURE_SUPPORT

    def mask(self, shape: Sequence[int]) -> np.ndarray:
        """The pixels that count, on an image of any size that shows the same view."""
        mask = np.full(tuple(shape), self.wall is None, np.uint8)
        curves = [(Superellipse(*self.wall), 1)] if self.wall else []
        curves += [(Superellipse(x, y, radius, radius), 0) for x, y, radius in self.bubbles]
        zoom = np.array([shape[1] / self.width, shape[0] / self.height])
        for curve, value in curves:
            # OpenCV fills the pixels that the border runs through too.
            points = curve.grown(-0.4 / zoom.mean()).points(720)
            corners = (np.hstack([points.real, points.imag]) + 0.5) * zoom - 0.5
            cv2.fillPoly(mask, [np.rint(corners * 16).astype(np.int32)], value, shift=4)
        return mask.view(bool)


def find_outline(projections: Sequence[np.ndarray], *, pixel_size_um: float) -> Outline:
    """One outline for all the channels and reads of a field, so that its cells can't change its area.

    The wall is the innermost that any of the images shows, and a bubble in one image is left out of all.
    """
    shapes = {projection.shape for projection in projections}
    if len(shapes) != 1 or projections[0].ndim != 2:
        raise ImageError(
            f"An outline needs 2D images of one size, and these have the shapes {sorted(shapes)}."
        )
    height, width = projections[0].shape
    if min(height, width) < max(SMALLEST_SIDE_PX, max(height, width) / 10):
        return Outline(height, width)
    walls, bubbles = [], []
    for projection in projections:
        edges = find_edges(projection)
        if wall := _any_wall(edges, pixel_size_um):
            wall = inner_wall(wall, edges)
            walls.append(Wall(wall.curve.zoomed(edges.binning), wall.support))
        for bubble in find_bubbles(edges, wall.curve if wall else None, pixel_size_um=pixel_size_um):
            bubbles.append([round(float(value), 1) for value in bubble.zoomed(edges.binning)[:3]])
    if not walls:
        return Outline(height, width, bubbles=_distinct(bubbles))
    # Sorted, so that ties don't fall by the order, and hence the names, of the channels.
    curve, support = _common_wall(sorted(walls, key=lambda wall: (wall.curve.radius, wall.curve)))
    return Outline(
        height, width, [round(float(value), 4) for value in curve], round(support, 3), _distinct(bubbles)
    )


def same_wall(one: Superellipse, other: Superellipse) -> bool:
    apart = abs(one.centre - other.centre)
    return abs(one.radius - other.radius) < SAME_RADIUS * one.radius and apart < SAME_CENTRE * one.radius


def _any_wall(edges: Edges, pixel_size_um: float) -> Wall | None:
    return (
        find_wall(edges, pixel_size_um=pixel_size_um)
        or _wall_behind_cells(edges, pixel_size_um)
        or _blurred_wall(edges, pixel_size_um)
    )


def _wall_behind_cells(edges: Edges, pixel_size_um: float) -> Wall | None:
    """Cells that crowd against a wall break up its edge. Cut down to the gel's brightness, they vanish."""
    middle = edges.image[tuple(slice(side // 4, -side // 4) for side in edges.image.shape)]
    gel = np.percentile(middle, 3)
    if np.mean(edges.image < 0.6 * gel) < LEAST_OUTSIDE:
        return None
    bare = find_edges(np.minimum(edges.image, gel), least_step=edges.least_slope)
    wall = find_wall(bare, pixel_size_um=pixel_size_um * edges.binning)
    return wall if wall and is_dark_outside(wall.curve, bare) else None


def _blurred_wall(edges: Edges, pixel_size_um: float) -> Wall | None:
    if min(edges.image.shape) < BLURRED_WALL * SMALLEST_SIDE_PX:
        return None
    coarse = find_edges(edges.image, coarser=BLURRED_WALL, least_step=edges.least_slope)
    wall = find_wall(coarse, pixel_size_um=pixel_size_um * edges.binning)
    if wall is None or wall.support < FAIR_SUPPORT or not is_dark_outside(wall.curve, coarse):
        return None
    # Blur may hide an inner wall, so such an outline is never sure.
    return Wall(wall.curve.zoomed(BLURRED_WALL), SURE_SUPPORT * wall.support)


def _common_wall(walls: list[Wall]) -> Wall:
    """The innermost of the walls that lie about the best seen one, clear of the rim in every read."""
    best = max(walls, key=lambda wall: wall.support).curve
    around = [wall for wall in walls if abs(wall.curve.centre - best.centre) < SAME_CENTRE * best.radius]
    innermost = min((wall.curve for wall in around), key=lambda curve: curve.radius)
    curves = [wall.curve for wall in around if same_wall(innermost, wall.curve)]
    # The stage returns to a slightly different place at each read.
    centre = complex(np.mean([curve.centre for curve in curves]))
    radius = min(curve.radius - abs(curve.centre - centre) for curve in curves)
    common = innermost.grown(radius - innermost.radius)._replace(x=centre.real, y=centre.imag)
    return Wall(common, max(wall.support for wall in around))


def _distinct(bubbles: list[list[float]]) -> list[list[float]]:
    kept: list[list[float]] = []
    for x, y, radius in sorted(bubbles, key=lambda bubble: (-bubble[2], bubble)):
        if all(np.hypot(x - a, y - b) + radius > 1.15 * other for a, b, other in kept):
            kept.append([x, y, radius])
    return kept

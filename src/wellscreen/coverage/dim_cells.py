"""A second look at what was taken for background: is it dim cells, with bare ground between them?

Haze fades into the ground through every brightness. Cells step up from it, and few pixels lie between.
"""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from wellscreen.coverage.background import TILES, Ground
from wellscreen.coverage.steps import Steps, View
from wellscreen.projection.grids import disc, thinned

# The lowest and the highest cut that is tried, as shares of a typical bright cell's height.
CUTS = (0.015, 0.3)
# Even pixels at a cut are rarer than this share of those on the ground, and of those on the cells.
VALLEY = 0.6
# Where blur leaves no even ground in the gaps, the cells must stand out this clearly.
DEEP_VALLEY = 0.1
# A normal distribution's darkest hundredth lies 2.5 of these spreads below its 35th percentile.
APART = 3.0
# The least share of the image that is bare: where the cells found so far are sparse, and crowded.
LEAST_BARE = (0.015, 0.008)
CROWDED = 0.15
LEAST_TILES_WITH_HOLES = 5
# Of the bare ground. The rest lies along the wall or the frame, where shadows do.
LEAST_IN_HOLES = 0.35
LEAST_SHARP_BORDER = 0.7


class BareGround(NamedTuple):
    image: np.ndarray
    # The height above it that parts it from the dimmest cells.
    cut: float


def bare_ground(view: View, steps: Steps, found: np.ndarray) -> BareGround | None:
    """None unless it shows many cells besides those `found` already."""
    ground, share_found = Ground(view, steps), np.count_nonzero(found) / np.count_nonzero(view.inner)
    valleys = list(_valleys(ground, LEAST_BARE[int(share_found > CROWDED)]))
    if not valleys:
        return None
    # The deepest place in the lowest valley. A higher one parts dim cells from bright ones.
    _, cut, lamp = min(valley for valley in valleys if valley[1] <= 2 * valleys[0][1])
    bare = BareGround(ground.at_pixels(lamp), cut)
    above = (view.image - bare.image > cut).view(np.uint8)
    missed = above & view.inner & ~cv2.dilate(found.view(np.uint8), disc(1)).view(bool)
    # Opening leaves whole cells, and drops the flanks of those already found.
    share_missed = cv2.morphologyEx(missed, cv2.MORPH_OPEN, disc(2))[view.inner].mean()
    if share_missed < min(0.02, 0.08 * share_found):
        return None
    below = view.inner & (above == 0)
    rises = cv2.morphologyEx(view.image, cv2.MORPH_GRADIENT, disc(2))[
        below & (cv2.dilate(above, disc(1)) > 0)
    ]
    is_sharp = len(rises) and np.mean(rises > max(1.2 * cut, 6 * view.noise)) > LEAST_SHARP_BORDER
    return bare if is_sharp and _lies_among_cells(below, view.inner) else None


def _valleys(ground: Ground, least_bare: float) -> Iterator[tuple[float, float, np.ndarray]]:
    """For each cut that few even pixels lie at: how few, the cut, and the ground's blocks below it."""
    view, typical = ground.view, ground.steps.typical
    rows, columns = np.divmod(thinned(np.flatnonzero(view.inner), 30_000), view.image.shape[1])
    values = view.image[rows, columns]
    slopes = cv2.morphologyEx(view.image, cv2.MORPH_GRADIENT, disc(1))[rows, columns]
    blocks = rows // ground.block_px, columns // ground.block_px
    darkest = float(np.percentile(thinned(ground.minima[ground.whole]), 0.7))
    cut = max(0.7 * view.least, CUTS[0] * typical)
    while cut < CUTS[1] * typical:
        lamp = ground.envelope(cut, 0.2, level=darkest)
        heights = (values - lamp[blocks]) / cut
        is_even = slopes < 0.6 * cut * np.maximum(heights, 1) + 3 * view.noise
        # Bins half a cut wide, of which the fourth is at the cut.
        shares = np.histogram(heights[is_even], 10, (-0.75, 4.25))[0] / len(heights)
        on_ground, between, on_cells = shares[:3].max(), shares[3] + 1e-4, shares[4:].max()
        is_valley = between < VALLEY * min(on_ground, on_cells) or between < DEEP_VALLEY * on_cells
        bare = np.mean(heights < 1)
        if (
            is_valley
            and on_cells > 0.004
            and bare > least_bare
            and (bare > 0.1 or _is_apart(heights[is_even]))
        ):
            yield between / on_cells, cut, lamp
        cut *= 1.35


def _is_apart(heights: np.ndarray) -> bool:
    """Whether a little bare ground is more than the dark tail of a mottled background."""
    ground, cells = heights[heights < 1], heights[(heights > 1) & (heights < 8)]
    if min(len(ground), len(cells)) < 5:
        return False
    low, middle = np.percentile(cells, [10, 35])
    return bool(middle - np.median(ground) > APART * (middle - low))


def _lies_among_cells(bare: np.ndarray, inner: np.ndarray) -> bool:
    """Whether it is open ground or many holes, unlike a shadow or the darkness outside a well."""
    if bare[tuple(slice(side // 4, -side // 4) for side in bare.shape)].mean() > 0.15:
        return True
    count, patches, stats, centres = cv2.connectedComponentsWithStats(bare.view(np.uint8))
    at_border = patches[cv2.erode(inner.view(np.uint8), disc(1), borderValue=0) == 0]
    holes = np.setdiff1d(np.arange(1, count), at_border)
    if stats[holes, cv2.CC_STAT_AREA].sum() < LEAST_IN_HOLES * np.count_nonzero(bare):
        return False
    tiles = (centres[holes] * TILES / bare.shape[::-1]).astype(int)
    return len(np.unique(tiles, axis=0)) >= LEAST_TILES_WITH_HOLES

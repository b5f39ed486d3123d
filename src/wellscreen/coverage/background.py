"""The light that a place would have without a cell on it: the lamp's unevenness and the haze of cells."""

from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from wellscreen.coverage.edges import at
from wellscreen.coverage.steps import Steps, View
from wellscreen.projection.grids import binned, disc, enlarged, interpolated, thinned, trend

# The background is known on blocks of about a cell's size.
BLOCK_UM = 14.0
# Dark places are gaps between cells only if they make up this much of the image; less is dust or a shadow.
LEAST_GAPS = 0.015
LEAST_GAPS_IN_ONE_PLACE = 0.035
TILES = 5
# Gaps lie beside the edges in most tiles. Otherwise they are a shadow, unless they make up this much.
LEAST_TILES_WITH_GAPS = 0.6
LARGEST_SHADOW = 0.1
# As shares of the faintest cell's height: how far the ground may rise from a block to the next, and how
# much it may vary between neighbouring pixels.
RISE = 0.8
FLAT = 0.45
# Haze is followed in full from the second of these shares of open ground, and not at all below the first.
OPEN_GROUND = (0.25, 0.5)
# A crowded well has edges on at least this share of its pixels.
LEAST_STEPS_IF_CROWDED = 0.003


class Background(NamedTuple):
    image: np.ndarray
    # From 0, where cells leave only small gaps, to 1, where the ground is in plain view.
    openness: float


class Ground:
    """The darkest pixel of each block, from which surfaces under the cells are fitted."""

    def __init__(self, view: View, steps: Steps) -> None:
        self.view, self.steps = view, steps
        self.block_px = block = max(3, round(BLOCK_UM / view.pixel_size_um))
        self.block_px = block = min(block, max(1, min(view.image.shape) // 8))
        self.whole = binned(view.inner, block) > 0.99
        lowest = cv2.erode(view.image, np.ones((block, block), np.uint8), anchor=(0, 0))
        # The least of a block's pixels lies about two noises below their mean.
        self.minima = lowest[::block, ::block] + np.float32(2 * view.noise)
        rows, columns = (np.arange(side) * TILES // side for side in self.minima.shape)
        self.tiles = rows[:, None] * TILES + columns
        self.busy_tiles = np.unique(self.at_steps(self.tiles)[steps.heights > 0.5 * steps.typical])
        self.level, self.has_gaps = self._starting_level()
        self.has_shadow = False
        # Under uneven light, the dim side of a sheet may be as dark as a gap on the bright side.
        has_few_gaps = self.has_gaps and len(self.busy_tiles) <= 2 * TILES
        self.sheets = self._sheets() if has_few_gaps else np.zeros_like(self.whole)

    def envelope(self, tolerance: float, quantile: float, *, level: float | None = None) -> np.ndarray:
        """A quadratic through that quantile of the blocks within `tolerance` above it, for each block.

        It starts level and takes in blocks as it bends towards them, so it never climbs onto a sheet.
        """
        level = self.level if level is None else level
        terms = _quadratic_terms(self.minima.shape)
        blocks = thinned(np.flatnonzero(self.whole & ~self.sheets), 3000)
        known, minima = np.asfortranarray(terms.reshape(-1, 6)[blocks]), self.minima.ravel()[blocks] - level
        deepest = max(3 * tolerance, self.steps.typical if self.has_gaps else 0)
        stiffness, fit = np.diag([1e-9, 0.02, 0.02, 0.1, 0.1, 0.1]), np.zeros(6)
        for _ in range(15):
            above = minima - known @ fit
            weights = np.where(above < 0, 1 - quantile, quantile) / np.maximum(np.abs(above) / tolerance, 0.1)
            weighted = known.T * (weights * ((above < tolerance) & (above > -deepest)))
            before, fit = fit, np.linalg.solve(weighted @ known + stiffness, weighted @ minima)
            if np.abs(fit - before).sum() < 0.01 * tolerance:
                break
        return (level + terms.reshape(-1, 6) @ fit).astype(np.float32).reshape(self.minima.shape)

    def background(self, faintest: float, *, is_clean: bool) -> Background:
        """The background under cells of at least this height. With `is_clean`, gaps show the ground."""
        rise = max(min(RISE * faintest, 0.35 * self.steps.typical), 2 * self.view.noise)
        lamp = self.envelope(rise, 0.1)
        haze, share = self._haze(self.view.image - self.at_pixels(lamp), rise, FLAT * faintest)
        openness = 1.0 if is_clean else float(np.interp(share, OPEN_GROUND, (0, 1)))
        if self.has_gaps and (self.sheets.any() or self._has_climbed(lamp + haze)):
            openness = 0.0
        elif self.has_shadow or self.steps.density < LEAST_STEPS_IF_CROWDED:
            openness = 1.0
        surface = lamp + haze
        # Blur fills small gaps, so in a crowded well only the very darkest come near the ground.
        if openness < 1:
            surface = openness * surface + (1 - openness) * self.envelope(rise, 0.015)
        if self.has_gaps and self._is_in_shadow(surface):
            self.level = float(np.percentile(self.minima[self.whole], 30))
            self.has_gaps, self.has_shadow, self.sheets = False, True, np.zeros_like(self.sheets)
            return self.background(faintest, is_clean=is_clean)
        return Background(self.at_pixels(surface), openness)

    def may_be_a_sheet(self) -> bool:
        """Whether the edges are mostly those of a few dark spots, which dust and last gaps both are."""
        if self.has_shadow:
            return True
        if self.has_gaps or self.steps.typical < 2 * self.view.least:
            return False
        return self._has_climbed(binned(self.view.trend, self.block_px))

    def at_pixels(self, blocks: np.ndarray) -> np.ndarray:
        return enlarged(blocks, self.block_px, self.view.image.shape)

    def at_steps(self, blocks: np.ndarray) -> np.ndarray:
        return at(blocks, (self.steps.points + (0.5 + 0.5j)) / self.block_px - (0.5 + 0.5j))

    def _starting_level(self) -> tuple[float, bool]:
        """A brightness that is surely the ground's somewhere, and whether that is only in gaps."""
        busy = self.busy_tiles
        lowest, low = np.percentile(self.minima[self.whole], [1, 30]).tolist()
        image, inner = self.view.image, self.view.inner
        is_scattered = len(busy) > 2 * TILES
        if is_scattered:
            image = image - trend(image, inner, max(1, min(image.shape) // 8))
        values = thinned(image[inner])
        gaps = np.mean(values < np.median(values) - 0.4 * self.steps.typical)
        if gaps < (LEAST_GAPS if is_scattered else LEAST_GAPS_IN_ONE_PLACE):
            return low, False
        # Most tiles with an edge in them show the ground, and a shadow in a few of them doesn't matter.
        in_tiles = [self.minima[self.whole & (self.tiles == tile)].min(initial=low) for tile in busy]
        return max(lowest, float(np.percentile(in_tiles, 25))), True

    def _haze(self, above: np.ndarray, rise: float, flat: float) -> tuple[np.ndarray, float]:
        """Follow flat pixels up from the lamp's surface, a small rise at a time; a cell's edge stops that.

        Gives each block's height, and the share of the pixels that were reached.
        """
        means, block = binned(above, self.block_px), self.block_px
        # Light may fade steeply, but it doesn't bend as it does at the edge of a sheet.
        bend = np.abs(_curvature(_curvature(means)))
        slope = cv2.morphologyEx(means, cv2.MORPH_GRADIENT, disc(1))
        gentle = self.whole & (
            (slope < rise) | (cv2.dilate(bend, disc(2)) < rise / 4 + 0.75 * self.view.noise)
        )
        _, regions = cv2.connectedComponents(gentle.view(np.uint8), connectivity=4)
        is_open = np.isin(regions, regions[gentle & (means < rise)])
        haze = np.where(is_open, means, 0)

        stride = max(1, block // 2) if above.size > 100_000 else 1
        ranges = cv2.morphologyEx(above, cv2.MORPH_GRADIENT, disc(1))[::stride, ::stride]
        is_flat = (ranges < max(flat, 4 * self.view.noise)) | (self.at_pixels(is_open * np.float32(1)) > 0.9)[
            ::stride, ::stride
        ]
        is_flat &= self.view.inner[::stride, ::stride]
        rows, columns = np.nonzero(is_flat)
        heights = above[::stride, ::stride][is_flat]
        blocks = rows * stride // block * haze.shape[1] + columns * stride // block

        def pooled(values: np.ndarray) -> np.ndarray:
            sums = np.bincount(blocks, values, means.size).astype(np.float32).reshape(means.shape)
            return cv2.GaussianBlur(sums * (stride / block) ** 2, (0, 0), 1)

        for _ in range(10):
            reached = heights < haze.take(blocks) + rise
            shares = pooled(reached)
            haze = interpolated(pooled(heights * reached), shares)
        return haze, float(shares[self.whole].mean())

    def _is_in_shadow(self, surface: np.ndarray) -> bool:
        """Whether a surface rests on one small dark place, far below the feet of the edges elsewhere."""
        steps = self.steps
        is_grounded = steps.low - self.at_steps(surface) < 0.4 * steps.heights
        tiles = self.at_steps(self.tiles)
        with_gaps = np.mean([is_grounded[tiles == tile].mean() > 0.05 for tile in self.busy_tiles])
        dark = binned(self.view.image, self.block_px) - surface < 0.3 * steps.typical
        return bool(with_gaps < LEAST_TILES_WITH_GAPS and dark[self.whole].mean() < LARGEST_SHADOW)

    def _sheets(self) -> np.ndarray:
        """The blocks of wide, even regions that fall away at nearly all of their edges."""
        means, typical = binned(self.view.image, self.block_px), self.steps.typical
        is_even = self.whole & (cv2.morphologyEx(means, cv2.MORPH_GRADIENT, disc(1)) < 0.3 * typical)
        count, regions = cv2.connectedComponents(is_even.view(np.uint8), connectivity=4)
        drop, climb = means - cv2.erode(means, disc(3)), cv2.dilate(means, disc(3)) - means
        clear = cv2.erode(self.whole.view(np.uint8), disc(3)).view(bool) & is_even
        falls, rises = (
            np.bincount(regions[clear & (gap > 0.6 * typical)], minlength=count) for gap in (drop, climb)
        )
        is_wide = np.bincount(regions[is_even], minlength=count) > 0.3 * self.whole.sum()
        return (is_wide & (falls > 10 * rises))[regions]

    def _has_climbed(self, surface: np.ndarray) -> bool:
        """Whether a surface runs along the tops of the edges, and not along their feet."""
        steps = self.steps
        on_top = steps.high - self.at_steps(surface) < 0.4 * steps.heights
        return bool(np.average(on_top, weights=np.square(steps.heights / steps.typical)) > 0.35)


@lru_cache(maxsize=1)
def _quadratic_terms(shape: tuple[int, int]) -> np.ndarray:
    y, x = np.meshgrid(*(np.linspace(-1, 1, side) for side in shape), indexing="ij")
    return np.stack([np.ones_like(x), x, y, x * x, x * y, y * y], axis=-1)


def _curvature(blocks: np.ndarray) -> np.ndarray:
    """Each block less the mean around it. A slope has none, even at the frame."""
    return blocks - cv2.blur(np.pad(blocks, 2, "reflect", reflect_type="odd"), (5, 5))[2:-2, 2:-2]

"""The default way to find cells: each is cut at half of its own height above the local background."""

from typing import NamedTuple

import cv2
import numpy as np

from wellscreen.coverage.background import Background, Ground
from wellscreen.coverage.dim_cells import bare_ground
from wellscreen.coverage.edges import at
from wellscreen.coverage.steps import (
    EDGE_WIDTHS_PX,
    LEAST_CONTRAST,
    Steps,
    View,
    find_steps,
    smoothed,
    softened,
)
from wellscreen.projection.grids import binned, disc, enlarged, grey_step, thinned

# Finer pixels are binned towards this size, as long as the image stays this many pixels wide.
WORKING_PIXEL_UM = 3.6
WORKING_SIDE_PX = 500
# The faintest cell's height as a share of a typical one's, in a crowded well and an open one. Anything
# lower must show that it isn't haze: as one of a clean population, or by standing alone.
FAINTEST = (0.3, 0.4)
FAINTEST_POPULATION = 0.02
# A cell stands this many times as high as the mean unevenness of the ground within this distance.
CLUTTERS = 7.0
CLUTTER_UM = 100.0
# A pixel is on a cell's top, and not on its flank, from this share of the brightest pixel nearby.
TOP = 0.7
# Wide edges with no plateau behind them belong to rounded cells, which thin out towards their border and
# are cut lower: at these shares of their height, for these shares of edges with a plateau.
CUTS, PLATEAU_SHARES = (0.36, 0.5), (0.6, 1.0)
FLAT_TOPPED = 0.75
# Cells have a step for each pixel of their border, or nearly.
LEAST_STEPS_PER_BORDER = 0.2
# A background is busy if edges of this share of a typical cell's height take up this share of it.
BUSY_HEIGHT, BUSY_SHARE = 0.15, 0.15


class Found(NamedTuple):
    cells: np.ndarray
    # Doubts about what was taken for background; see `Coverage`.
    may_be_confluent: bool = False
    has_busy_background: bool = False


def adaptive_cells(image: np.ndarray, counted: np.ndarray, *, pixel_size_um: float) -> Found:
    """The pixels of `counted` that cells cover."""
    binning = max(1, min(int(WORKING_PIXEL_UM / pixel_size_um), max(image.shape) // WORKING_SIDE_PX))
    inner = cv2.erode(binned(counted.view(np.uint8) * 255, binning), disc(2)) == 255
    nothing = Found(np.zeros(image.shape, bool))
    if not inner.any():
        return nothing
    working = binned(image, binning).astype(np.float32)
    view = smoothed(working, inner, pixel_size_um=pixel_size_um * binning, grey_step=grey_step(image))
    steps = find_steps(view)
    if steps is None or not (ground := Ground(view, steps)).whole.any():
        return nothing
    margin, may_be_a_sheet = _best_margin(view, steps, ground)
    cells = counted & (enlarged(margin, binning, image.shape) > 0)
    return Found(cells, may_be_a_sheet, _has_busy_background(margin, view, steps))


def _best_margin(view: View, steps: Steps, ground: Ground) -> tuple[np.ndarray, bool]:
    """How far each pixel is above the threshold, and whether those below it could be a sheet of cells."""
    faintest = max(FAINTEST[1] * steps.typical, view.least)
    clean = _clean_population(view, steps, ground, faintest)
    background = ground.background(clean or faintest, is_clean=clean is not None)
    margin = _without_edgeless_patches(_margin(view, steps, ground, background, clean), view, steps)
    # Smoothing that suits the bright cells leaves dim ones in the noise.
    softer = softened(view) if view.least > 0.04 * steps.typical else view
    if bare := bare_ground(softer, steps, margin > 0):
        view = softer if bare.cut < 2 * view.least else view
        margin = _margin(view, steps, None, Background(bare.image, 1), bare.cut)
    if not view.inner.all():
        # The strip along the wall, where its blur misleads, follows the pixels just inside.
        votes = cv2.blur(np.sign(margin) * view.inner, (7, 7))
        margin = np.where(view.inner, margin, votes * np.float32(view.least))
    return margin, bare is None and ground.may_be_a_sheet()


def _margin(
    view: View, steps: Steps, ground: Ground | None, background: Background, clean: float | None
) -> np.ndarray:
    """`clean` is the height that parts ground from cells, if one does. `ground` is None where it is bare."""
    share = float(np.interp(background.openness, (0, 1), FAINTEST))
    faintest = clean or max(share * steps.typical, view.least)
    height = (view.image - background.image) * view.inner
    peak = cv2.dilate(height, disc(steps.reach_px))
    floor = _floor(view, ground, height, peak, faintest) if ground else np.float32(faintest)
    floor = np.maximum(floor, LEAST_CONTRAST * background.image)
    level = _cell_level(steps, height, peak, floor)
    if clean and steps.plateau_share > FLAT_TOPPED and steps.width_px < EDGE_WIDTHS_PX[0]:
        # Flat cells on plain ground are cut at half their own height, wherever they touch no neighbour.
        is_free = cv2.erode(height, disc(steps.reach_px)) < 0.25 * level
        level = np.where(is_free, np.clip(peak, level, 3 * level), level)
    margin = height - np.maximum(_cut(steps) * level, TOP * floor)
    # In a sheet, the shallow seams between cells that touch are covered too.
    in_sheet = (cv2.blur((margin > 0).view(np.uint8) * 255, (15, 15)) > 0.7 * 255) & (height > 0.3 * level)
    return np.where(in_sheet, cv2.morphologyEx(margin, cv2.MORPH_CLOSE, disc(1)), margin)


def _cell_level(steps: Steps, height: np.ndarray, peak: np.ndarray, floor: np.ndarray) -> np.ndarray:
    """The height of the dimmest cell near each pixel, so that a bright neighbour doesn't cut into it."""
    tops = (height > TOP * peak) & (height > floor)
    # Cells piled up, and bright spots inside them, must not raise the threshold for the rest.
    bright = thinned(height[tops & (height > FAINTEST[0] * steps.typical)])
    usual = max(float(np.median(bright)) if len(bright) else 0, TOP * steps.typical)
    out_of_reach = np.float32(100 * (np.abs(height).max() + usual))
    return cv2.erode(np.where(tops, np.minimum(peak, usual), out_of_reach), disc(2 * steps.reach_px))


def _cut(steps: Steps) -> float:
    """The share of its height at which a cell's border lies."""
    if_wide = np.interp(steps.plateau_share, PLATEAU_SHARES, CUTS)
    return float(np.interp(steps.width_px, EDGE_WIDTHS_PX, (CUTS[1], if_wide)))


def _clean_population(view: View, steps: Steps, ground: Ground, highest: float) -> float | None:
    """The lowest height that parts the ground from a population of cells, or None where none does.

    Cells step up from the ground to a plateau, and few steps are lower. Haze and halos come in all heights.
    """
    lamp = ground.at_steps(ground.envelope(max(0.03 * steps.typical, 0.7 * view.least), 0.05))
    from_ground = np.abs(steps.low - lamp) < 0.4 * steps.heights
    heights, has_plateau = (steps.high - lamp)[from_ground], steps.has_plateau[from_ground]
    cut = max(view.least, FAINTEST_POPULATION * steps.typical)
    while cut < highest:
        above = (heights > 1.5 * cut) & (heights < 3 * cut)
        between = np.count_nonzero((heights > 0.7 * cut) & (heights < 1.4 * cut))
        # In a mottled background, most of the low steps start from other mottles.
        as_low = np.count_nonzero((steps.heights > 0.7 * cut) & (steps.heights < 3 * cut))
        is_mottled = not ground.has_gaps and above.sum() < 0.4 * (as_low - 300)
        is_distinct = between < 0.3 * above.sum() and not is_mottled
        if is_distinct and has_plateau[above].sum() > 0.6 * (above.sum() + 20):
            return cut
        cut *= 1.25
    return None


def _floor(view: View, ground: Ground, height: np.ndarray, peak: np.ndarray, faintest: float) -> np.ndarray:
    """The least height of a cell at each pixel: lower on smooth ground, and higher on mottled ground."""
    block = ground.block_px

    def mean_nearby(where: np.ndarray, within_um: float, doubt: float, prior: float) -> np.ndarray:
        window = (round(within_um / view.pixel_size_um / block) | 1,) * 2
        total = cv2.blur(binned(np.abs(height) * where, block), window)
        return (total + doubt * prior) / (cv2.blur(binned(where, block), window) + doubt)

    clutter = mean_nearby(view.inner & (cv2.dilate(peak, disc(1)) < faintest), CLUTTER_UM, 0.01, faintest)
    # No cell is darker than the ground, so dips show its unevenness even among cells.
    dips = mean_nearby(height < 0, CLUTTER_UM / 2, 0.15, 0)
    highest = max(TOP * ground.steps.typical, 2 * view.least)
    floor = np.clip(CLUTTERS * clutter, view.least, faintest)
    return ground.at_pixels(np.maximum(floor, np.minimum(CLUTTERS * dips, highest)))


def _has_busy_background(margin: np.ndarray, view: View, steps: Steps) -> bool:
    background = view.inner & (cv2.dilate((margin > 0).view(np.uint8), disc(1)) == 0)
    share = np.count_nonzero(background) / np.count_nonzero(view.inner)
    on_it = at(background, steps.points) & (steps.heights > BUSY_HEIGHT * steps.typical)
    return bool(share > 0.05 and on_it.mean() * steps.density * steps.width_px > BUSY_SHARE * share)


def _without_edgeless_patches(margin: np.ndarray, view: View, steps: Steps) -> np.ndarray:
    """Take out patches of light too uneven for the background to follow: no step bounds them."""
    covered = (margin > 0).view(np.uint8)
    border = (covered > cv2.erode(covered, disc(1))) & cv2.erode(view.inner.view(np.uint8), disc(1)).view(
        bool
    )
    step_count = steps.density * np.count_nonzero(view.inner)
    if step_count >= LEAST_STEPS_PER_BORDER * np.count_nonzero(border):
        return margin
    count, patches = cv2.connectedComponents(cv2.dilate(covered, disc(2)))
    on_each = np.bincount(at(patches, steps.points), minlength=count) * (step_count / len(steps.points))
    is_edgeless = on_each < LEAST_STEPS_PER_BORDER * np.bincount(patches[border], minlength=count)
    return np.where(is_edgeless[patches], -np.abs(margin), margin)

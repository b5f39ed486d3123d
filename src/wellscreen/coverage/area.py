"""How much of a well its cells cover."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from wellscreen.coverage.adaptive import Found, adaptive_cells
from wellscreen.coverage.mixture import mixture_cells
from wellscreen.coverage.outline import Outline, find_outline
from wellscreen.coverage.settings import CoverageSettings
from wellscreen.errors import ImageError, UserError
from wellscreen.projection.grids import filled

DEFAULTS = CoverageSettings()


@dataclass(frozen=True)
class Coverage:
    # None when no pixel counts.
    coverage_pct: float | None
    covered_area_mm2: float
    analysed_area_mm2: float
    # Boolean, at the image's size. Every pixel of `cells` is in `counted`.
    cells: np.ndarray
    counted: np.ndarray
    outline: Outline
    # What was taken for background has only a few dark spots in it, as a confluent sheet would.
    may_be_confluent: bool
    # It is full of edges, as a sheet of dim cells is, or the mottled halos of some projections.
    has_busy_background: bool


def measure_coverage(
    image: np.ndarray,
    *,
    pixel_size_um: float,
    well: Outline | Literal["auto", "none"] = "auto",
    settings: CoverageSettings = DEFAULTS,
) -> Coverage:
    """Measure the share of a well that bright cells cover, in a projection of (row, column).

    With `well="auto"` the outline is found in this image; with "none" the whole image counts. To give the
    channels and reads of a field the same area, pass the Outline that `find_outline` finds in them all.
    NaN and infinite pixels don't count.
    """
    image = np.asarray(image)
    if image.ndim != 2 or image.size == 0:
        raise ImageError(f"Coverage needs one 2D image, not the shape {image.shape}. Project a stack first.")
    if not pixel_size_um > 0:
        raise UserError(f"pixel_size_um must be above 0, not {pixel_size_um}.")
    outline = _outline(well, image, pixel_size_um)
    counted = outline.mask(image.shape)
    if image.dtype.kind == "f":
        counted &= np.isfinite(image)
    if settings.method == "gmm":
        cells, *doubts = Found(mixture_cells(image, counted, lambda_=settings.lambda_))
    else:
        cells, *doubts = adaptive_cells(filled(image), counted, pixel_size_um=pixel_size_um)
    covered, analysed = (int(np.count_nonzero(mask)) for mask in (cells, counted))
    pixel_mm2 = (pixel_size_um / 1000) ** 2
    share = 100 * covered / analysed if analysed else None
    return Coverage(share, covered * pixel_mm2, analysed * pixel_mm2, cells, counted, outline, *doubts)


def _outline(well: Outline | str, image: np.ndarray, pixel_size_um: float) -> Outline:
    if isinstance(well, Outline):
        return well
    if well not in ("auto", "none"):
        raise UserError(f"well must be 'auto', 'none' or an Outline, not {well!r}.")
    return find_outline([image], pixel_size_um=pixel_size_um) if well == "auto" else Outline(*image.shape)

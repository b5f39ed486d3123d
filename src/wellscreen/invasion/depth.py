"""Invasion in one stack: each cell's depth below the gel's surface, and the paper's deepest plane."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from wellscreen.invasion.classifier import CUT_OFF
from wellscreen.invasion.metrics import DEPTH_PERCENTILE, depth_percentile
from wellscreen.invasion.reads import Baseline, Shift, follow_surface
from wellscreen.invasion.settings import InvasionSettings
from wellscreen.invasion.surface import Surface, fit_surface
from wellscreen.invasion.survey import FEWEST_PLANES, Survey, survey_stack
from wellscreen.schema import Device

# Fewer could be debris, and span no surface.
FEWEST_CELLS = 5
_SMALLEST_THRESHOLD_UM = 50.0
# In units of the scatter.
_AFLOAT = 6.0


@dataclass(frozen=True)
class Invasion:
    survey: Survey
    threshold_um: float
    # The standard deviation of the heights found for cells that lie on one sheet.
    scatter_um: float
    # For each of the survey's cells; negative above the surface. Empty, and the rest None, with too few.
    depths_um: np.ndarray
    surface: Surface | None = None
    # To hand to later reads of the same field.
    baseline: Baseline | None = None
    # At a later read.
    shift: Shift | None = None

    @property
    def afloat(self) -> np.ndarray:
        """The spots far above the surface: debris or dead cells, which no metric counts."""
        return self.depths_um < -_AFLOAT * self.scatter_um

    @property
    def counted(self) -> tuple[list[float], list[float]]:
        """The depth in µm and the weight of each cell that the metrics count."""
        if self.surface is None:
            return [], []
        kept = ~self.afloat
        return np.maximum(self.depths_um[kept], 0).tolist(), self.survey.cells.weight[kept].tolist()

    @property
    def metrics(self) -> dict[str, float | None]:
        depths, weights = self.counted
        invaded = np.greater(depths, self.threshold_um)
        count = len(self.survey.cells.z_um) - int(self.afloat.sum())
        in_focus = np.flatnonzero(self.survey.probabilities[::-1] >= CUT_OFF)
        return {
            "invasion_depth_um": depth_percentile(depths, weights, DEPTH_PERCENTILE) if depths else None,
            "invaded_fraction": float(np.average(invaded, weights=weights)) if depths else None,
            "median_depth_um": depth_percentile(depths, weights, 50) if depths else None,
            "cell_count": count if len(self.survey.probabilities) >= FEWEST_PLANES else None,
            "deepest_plane_um": float(in_focus[-1] * self.survey.z_step_um) if len(in_focus) else None,
        }


def measure_invasion(
    planes: Iterable[np.ndarray],
    *,
    pixel_size_um: float,
    z_step_um: float,
    settings: InvasionSettings = InvasionSettings(),  # noqa: B008 (it is frozen)
    in_well: bool = True,
    baseline: Baseline | None = None,
    bottom_um: float | None = None,
    device: Device = "cpu",
) -> Invasion:
    """Measure a stack of bright cells on a dark ground, given as 2D planes with the lowest first.

    With `in_well`, the wall and bubbles are found and left out. For a later read, give the first read's
    `baseline`, and in both calls `bottom_um`, the stage height of the lowest plane, if it is known.
    """
    survey = survey_stack(
        planes,
        pixel_size_um=pixel_size_um,
        z_step_um=z_step_um,
        settings=settings,
        in_well=in_well,
        device=device,
    )
    cells, threshold_um = survey.cells, settings.threshold_um
    if threshold_um is None:
        threshold_um = max(_SMALLEST_THRESHOLD_UM, z_step_um)
    # The cells' own roughness, the error of placing them between planes, and noise.
    scatter_um = math.hypot(
        settings.cell_diameter_um / 2, z_step_um / 10, np.median(np.append(cells.z_error_um, 0))
    )
    if len(cells.z_um) < FEWEST_CELLS:
        return Invasion(survey, threshold_um, scatter_um, np.empty(0))

    surface = fit_surface(cells, width_um=survey.width_um, height_um=survey.height_um, scatter_um=scatter_um)
    under_sheet = surface.z_um(cells.x_um, cells.y_um) - cells.z_um > 4 * scatter_um
    own, shift = Baseline(surface, float(under_sheet.mean()), bottom_um), None
    if baseline is not None and settings.surface == "first_read":
        surface, shift = follow_surface(cells, own, baseline, scatter_um=scatter_um)
    depths_um = surface.z_um(cells.x_um, cells.y_um) - cells.z_um
    return Invasion(survey, threshold_um, scatter_um, depths_um, surface, own, shift)

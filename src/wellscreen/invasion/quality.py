"""What may be wrong with an invasion measurement, and which of its numbers are only lower bounds."""

import numpy as np

from wellscreen.invasion.classifier import CUT_OFF, is_invaded
from wellscreen.invasion.depth import FEWEST_CELLS, Invasion
from wellscreen.invasion.survey import FEWEST_PLANES, Survey
from wellscreen.readings import Finding

# With fewer, the surface could pass through almost any cells.
_FEW_ON_SURFACE = 10
# With fewer, the deepest cell alone moves the 95th percentile.
_FEW_CELLS = 21
# Shares of the cells: those in the lowest plane, and blurs from under it, that show a cut.
_CUT_AT_BOTTOM = 0.02
_BLURS_BELOW = 0.04
# The share of the surface's cells in the top plane that shows a cut.
_CUT_AT_TOP = 0.3
_TOO_MANY_ABOVE = 0.07
# From this weight of the surface's cells, the correction for crowding no longer keeps up.
_CROWDED_WEIGHT = 2.8
_MOST_DISAGREEMENT_UM = 200.0


def check(invasion: Invasion) -> list[Finding]:
    problems = _no_depth(invasion) if invasion.surface is None else _doubts(invasion) | _moves(invasion)
    return [Finding(name, "warning", message) for name, message in problems.items()]


def lower_bounds(invasion: Invasion) -> list[str]:
    bounds = []
    if invasion.surface is not None and (_is_cut_at_bottom(invasion) or _is_cut_at_top(invasion)):
        bounds += ["invasion_depth_um", "invaded_fraction", "median_depth_um"]
    if invasion.survey.probabilities[0] >= CUT_OFF:
        bounds.append("deepest_plane_um")
    return bounds


def _no_depth(invasion: Invasion) -> dict[str, str]:
    planes, count = len(invasion.survey.probabilities), len(invasion.survey.cells.z_um)
    if planes < FEWEST_PLANES:
        return {
            "too_few_planes": f"Depth needs {FEWEST_PLANES} planes, and this has {planes}. Acquire a stack."
        }
    return {
        "no_cells": f"{count or 'No'} cells come into focus, and a depth needs {FEWEST_CELLS}. If the well "
        "holds cells, check the stack's range, the pixel size and invasion.cell_diameter_um."
    }


def _doubts(invasion: Invasion) -> dict[str, str]:
    doubts, cells = {}, invasion.survey.cells
    assert invasion.baseline is not None
    above = (cells.z_um - invasion.baseline.surface.z_um(cells.x_um, cells.y_um)) / invasion.scatter_um
    if (on_surface := np.sum(abs(above) < 2.5)) < _FEW_ON_SURFACE or len(above) < _FEW_CELLS:
        doubts["few_cells"] = (
            f"Only {on_surface} cells mark the surface, of {len(above)} in all, so the depth is uncertain. "
            "Look at the side view."
        )
    if (afloat := invasion.afloat.sum()) > max(2, _TOO_MANY_ABOVE * len(above)):
        doubts["doubtful_surface"] = (
            f"{afloat / len(above):.0%} of the cells lie above the surface, and are left out. "
            "Look at the side view, and check first_plane."
        )
    if _is_crowded(invasion):
        doubts["crowded_surface"] = (
            "The surface's cells form a sheet and can't be counted, so invaded_fraction and the depth may "
            "read high. Seed fewer cells, or stain their nuclei."
        )
    if _is_cut_at_bottom(invasion):
        doubts["stack_too_shallow"] = (
            "Cells lie in or under the lowest plane, so the depth is a lower bound. "
            "Extend the stack downwards."
        )
    if _is_cut_at_top(invasion):
        doubts["surface_above_stack"] = (
            "The surface lies in or over the top plane, so the depth is a lower bound. "
            "Extend the stack upwards, or check first_plane."
        )
    if blank := invasion.survey.blank_planes:
        doubts["blank_plane"] = (
            f"Plane {blank[0]}, counted from 0 at the bottom, is blank. Cells at its height are misplaced. "
            "Check its file."
        )
    if _classifier_disagrees(invasion.survey):
        doubts["doubtful_planes"] = (
            "The plane classifier and the cells disagree on the deepest plane, so distrust deepest_plane_um. "
            "Check invasion.cell_diameter_um, or train the classifier on your own planes."
        )
    return doubts


def _moves(invasion: Invasion) -> dict[str, str]:
    if invasion.shift is None or invasion.shift.cause == "drift":
        return {}
    drop_um, cause = invasion.shift
    if cause == "sinking":
        return {
            "all_cells_lower": f"Even the highest cells lie {drop_um:.0f} µm below the first read's surface, "
            "which counts as invasion. If the plate or the gel moved, set invasion.surface: each_read."
        }
    return {
        "z_offset": f"The surface lies {abs(drop_um):.0f} µm {'lower' if drop_um > 0 else 'higher'} than at "
        "the first read. This counts as a move of the plate or the gel, not as invasion."
    }


def _classifier_disagrees(survey: Survey) -> bool:
    heights_um = survey.z_step_um * np.arange(len(survey.probabilities))
    by_cells = [height_um for height_um in heights_um if is_invaded(height_um, survey.cells.z_um)]
    by_network = heights_um[survey.probabilities >= CUT_OFF]
    if not by_cells:
        return False
    return not len(by_network) or abs(by_network[0] - by_cells[0]) > max(
        _MOST_DISAGREEMENT_UM, survey.z_step_um
    )


def _is_crowded(invasion: Invasion) -> bool:
    """Where next to nothing has invaded, the number of cells on the surface doesn't matter."""
    stayed = invasion.depths_um < invasion.threshold_um
    return 0 < stayed.mean() < 0.98 and np.median(invasion.survey.cells.weight[stayed]) > _CROWDED_WEIGHT


def _is_cut_at_bottom(invasion: Invasion) -> bool:
    cut, blurs = invasion.survey.cells.at_bottom, invasion.survey.blurs_below
    return cut.sum() >= max(2, _CUT_AT_BOTTOM * len(cut)) or blurs >= max(5, _BLURS_BELOW * len(cut))


def _is_cut_at_top(invasion: Invasion) -> bool:
    cut = invasion.survey.cells.at_top[abs(invasion.depths_um) < invasion.survey.z_step_um]
    return cut.sum() >= max(2, _CUT_AT_TOP * len(cut))

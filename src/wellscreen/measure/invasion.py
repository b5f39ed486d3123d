"""Invasion in one stack, as a Reading."""

import dataclasses
from typing import Any

from wellscreen import pictures
from wellscreen.csv_cells import columns_csv
from wellscreen.errors import UserError
from wellscreen.invasion.classifier import CUT_OFF
from wellscreen.invasion.depth import Invasion, measure_invasion
from wellscreen.invasion.metrics import DEPTH_COUNTS, depth_counts
from wellscreen.invasion.quality import check, lower_bounds
from wellscreen.invasion.reads import Baseline
from wellscreen.invasion.settings import InvasionSettings
from wellscreen.invasion.side_view import draw_side_view
from wellscreen.measure.sample import Sample
from wellscreen.readings import Reading


def measure(sample: Sample, settings: InvasionSettings) -> Reading:
    stack = sample.stack
    if stack.z_step_um is None and len(stack.planes) > 1:
        raise UserError(
            f"Invasion needs the spacing of the planes, and '{stack.planes[0].path}' doesn't give it. "
            "Set z_step_um in the config, or --z-step-um on the command line."
        )
    first = (sample.baseline or {}).get("baseline")
    invasion = measure_invasion(
        sample.planes(),
        pixel_size_um=sample.pixel_size_um,
        z_step_um=stack.z_step_um or 0.0,
        settings=settings,
        in_well=sample.in_well,
        baseline=Baseline.from_dict(first) if first else None,
        bottom_um=stack.bottom_um,
        device=sample.device,
    )
    probabilities = invasion.survey.probabilities.tolist()
    planes: dict[str, list[Any]] = {
        "plane": list(range(len(probabilities))),
        "z_um": [index * invasion.survey.z_step_um for index in range(len(probabilities))],
        "probability": [round(probability, 4) for probability in probabilities],
        "invaded": [probability >= CUT_OFF for probability in probabilities],
    }
    reading = Reading(invasion.metrics, check(invasion), lower_bounds(invasion), {"invasion_planes": planes})
    if invasion.baseline is not None:
        reading.carry = {
            "baseline": dataclasses.asdict(invasion.baseline),
            DEPTH_COUNTS: depth_counts(*invasion.counted),
        }
        if sample.wants_files:
            reading.files = {
                "cells.csv": _cells_csv(invasion).encode(),
                "overlay.jpg": pictures.jpeg(draw_side_view(invasion)),
            }
    return reading


def _cells_csv(invasion: Invasion) -> str:
    cells = invasion.survey.cells
    lengths = {"x_um": cells.x_um, "y_um": cells.y_um, "z_um": cells.z_um, "depth_um": invasion.depths_um}
    columns = {name: values.round(1) + 0 for name, values in lengths.items()} | {
        "weight": cells.weight.round(2),
        "invaded": invasion.depths_um > invasion.threshold_um,
        "afloat": invasion.afloat,
        "in_end_plane": cells.at_bottom | cells.at_top,
    }
    return columns_csv({name: values.tolist() for name, values in columns.items()})

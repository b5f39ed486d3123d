"""A simulated screen: two cell lines under a paclitaxel series, with known IC50s."""

import math
from dataclasses import dataclass, replace
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import pandas as pd

from wellscreen.dose_response.curve import fit_curve
from wellscreen.plates.wells import well_name, well_position
from wellscreen.simulate.cancer import Cancer, simulate_cancer
from wellscreen.simulate.curves import DOSES_UM
from wellscreen.simulate.cytation import write_stack
from wellscreen.simulate.endothelium import Endothelium, simulate_endothelium
from wellscreen.simulate.well import Well

# The cancer cells of the two lines differ sixfold; their endothelial cells are the same.
CANCER_IC50_UM = {"sensitive": 0.15, "resistant": 0.9}
ENDOTHELIAL_IC50_UM = 0.3
# Invasion stops at a lower dose than growth does.
_INVASION_POTENCY = 0.7
_HILL = 1.2
# What is left at any dose, as a share of the untreated response.
_FLOOR = 0.1
_WELL_TO_WELL_CV = 0.04
_UNTREATED_HEALTH = 0.9
# The field of the 4× objective. Images too small to resolve cells over all of it show a smaller well.
_FIELD_UM = 3474.0
_COARSEST_PIXEL_UM = 5.0

Row = dict[str, str | float | None]


@dataclass(frozen=True)
class Treatment:
    well: str
    cell_line: str
    compound: str
    dose_um: float


def plate_map(wells: int) -> list[Treatment]:
    """Doses go along the rows and the lines alternate down them. A short row spreads over the doses."""
    series = len(DOSES_UM)
    rows = 8 if wells <= 8 * series else 16
    per_row = series if wells <= rows * series else 3 * series if wells <= rows * 3 * series else 24
    treatments = []
    for row, line in enumerate(islice(cycle(CANCER_IC50_UM), math.ceil(wells / per_row))):
        count = min(per_row, wells - row * per_row)
        steps = np.linspace(0, series - 1, count).round() if count < series else np.arange(count) % series
        for column, step in enumerate(steps.astype(int)):
            treatments.append(Treatment(well_name(row, column), line, "paclitaxel", DOSES_UM[step]))
    return treatments


def standard_well(*, side_px: int, planes: int) -> Well:
    """A well whose gel fits into a stack of this size."""
    well = Well(side_px=side_px, planes=planes, pixel_size_um=min(_COARSEST_PIXEL_UM, _FIELD_UM / side_px))
    room = min(1, (planes - 1) / (Well.planes - 1))
    return replace(
        well,
        meniscus_um=room * well.meniscus_um,
        tilt_um=room * well.tilt_um,
        headroom_um=room * well.headroom_um,
    )


def write_well(folder: Path, treatment: Treatment, standard: Well, *, seed: int) -> Row:
    """Write both channels' images, and return what they truly hold by the columns of `wells.csv`."""
    rng = np.random.default_rng([seed, *treatment.well.encode()])
    well = replace(
        standard,
        seed=int(rng.integers(2**32)),
        bubbles=int(rng.random() < 0.4),
        meniscus_um=standard.meniscus_um * rng.uniform(0.7, 1.3),
        tilt_um=standard.tilt_um * rng.uniform(0, 1.5),
        microscope=replace(standard.microscope, exposure=rng.uniform(0.85, 1.3)),
    )

    def share_left(ic50_um: float, chance: np.random.Generator = rng) -> float:
        return _response(treatment.dose_um, ic50_um) * chance.normal(1, _WELL_TO_WELL_CV)

    ic50_um = CANCER_IC50_UM[treatment.cell_line]
    gel_um = (well.planes - 1) * well.z_step_um - well.headroom_um - well.meniscus_um - well.tilt_um
    reach_um = 0.75 * min(gel_um, 650) * share_left(_INVASION_POTENCY * ic50_um)
    cancer = Cancer(coverage_pct=10 * share_left(ic50_um), reach_um=reach_um)
    # A well and its twin of the other line share one network. With independent ones, one plate in seven
    # would differ by chance in some endothelial metric, where the example means to show no difference.
    row, column = well_position(treatment.well)
    twins = np.random.default_rng([seed, row // 2, column])
    health = _UNTREATED_HEALTH * share_left(ENDOTHELIAL_IC50_UM, twins)
    endothelium = Endothelium(health, seed=int(twins.integers(2**32)))
    channels = {
        ("endothelial", "GFP"): simulate_endothelium(well, endothelium),
        ("cancer", "Texas Red"): simulate_cancer(well, cancer),
    }
    truth: Row = {}
    for number, ((label, name), channel) in enumerate(channels.items(), start=1):
        write_stack(
            folder,
            channel.stack,
            well=treatment.well,
            channel=name,
            channel_number=number,
            pixel_size_um=well.pixel_size_um,
            z_step_um=well.z_step_um,
        )
        truth |= {f"{label}_{metric}": value for metric, value in channel.truth.items()}
    return truth


def true_ic50s(truth: pd.DataFrame) -> pd.DataFrame:
    """Those that the recipe sets, and two that only follow from it and are fitted to the true values."""
    endothelial = {"total_length_um": math.log10(ENDOTHELIAL_IC50_UM)}
    for metric in ("coverage_pct", "mean_branch_length_um"):
        fit = fit_curve(truth["dose_um"], truth[f"endothelial_{metric}"])
        if fit.status == "ok":
            endothelial[metric] = fit.log_ic50
    rows = [
        {"cell_line": line, "channel": channel, "metric": metric, "log_ic50": log_ic50}
        for line, ic50_um in CANCER_IC50_UM.items()
        for channel, metric, log_ic50 in (
            ("cancer", "coverage_pct", math.log10(ic50_um)),
            ("cancer", "invasion_depth_um", math.log10(_INVASION_POTENCY * ic50_um)),
            *(("endothelial", metric, log_ic50) for metric, log_ic50 in endothelial.items()),
        )
    ]
    return pd.DataFrame(rows)


def _response(dose_um: float, ic50_um: float) -> float:
    """1 without the drug and one half at the IC50."""
    return _FLOOR + (1 - _FLOOR) / (1 + (dose_um / ic50_um) ** _HILL / (1 - 2 * _FLOOR))

"""Gathers each curve's wells, and puts plates on one scale."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wellscreen.dose_response.controls import Controls, Design
from wellscreen.dose_response.models import Array, Index
from wellscreen.dose_response.results import READOUT
from wellscreen.dose_response.rows import (
    BLOCK,
    BOUND,
    NO_VALUE,
    NONE,
    Rows,
    counted,
    in_reading_order,
    listed,
)
from wellscreen.dose_response.uncertainty import Observations
from wellscreen.plates.roles import role_of_name

NO_VEHICLE = "no usable vehicle well on its plate"
# Dividing by a vehicle mean below this share of the curve's largest value would only scale up noise.
_LEAST_VEHICLE_SHARE = 0.05


@dataclass
class Series:
    """The wells of one curve, controls included, in order of dose."""

    key: tuple[Any, ...]  # the groups, then the readout
    dose_unit: str
    rows: Index
    left_out: NDArray[Any]
    notes: list[str] = field(default_factory=list)
    # What each value is multiplied by, where the plates are normalised.
    gains: Array | None = None

    @property
    def used(self) -> NDArray[np.bool_]:
        return self.left_out == ""

    def responses(self, rows: Rows) -> Array:
        return rows["value"][self.rows] * (1 if self.gains is None else self.gains)

    def observations(self, rows: Rows, chosen: NDArray[np.bool_]) -> Observations:
        plates = None if self.gains is None else rows[BLOCK][self.rows[chosen]]
        return Observations(rows["dose"][self.rows[chosen]], self.responses(rows)[chosen], plates)

    def title(self) -> str:
        return " / ".join(str(label) for label in (*self.key[:-3], self.key[-1]) if label != "")


def gather(rows: Rows, design: Design) -> list[Series]:
    """Every curve, in a fixed order."""
    role, dose, columns = rows["role"], rows["dose"], [*design.groups, *READOUT]
    vehicles = Controls(rows, (role == "vehicle") | ((role == "excluded") & (dose == 0)), design)
    untreated = Controls(rows, role == "untreated", design)
    curves = []
    for key, part in rows.split((role == "treated") | ((role == "excluded") & (dose > 0)), columns).items():
        if (role[part] == "treated").any():
            units = sorted(set(rows["dose_unit"][part[dose[part] > 0]])) or [""]
            for unit in units:
                treated = part if len(units) == 1 else part[rows["dose_unit"][part] == unit]
                curves.append(_with_controls(rows, key, unit, treated, vehicles, untreated))
                if len(units) > 1:
                    curves[-1].notes.append(f"doses in {' and '.join(units)} get a curve each")
    curves += _spare_vehicles(rows, design, curves)
    for curve in curves:
        curve.notes += _mixtures(rows, design, curve)
    return sorted(curves, key=lambda curve: (in_reading_order(curve.key), str(curve.key), curve.dose_unit))


def _with_controls(
    rows: Rows, key: tuple[Any, ...], unit: str, treated: Index, vehicles: Controls, untreated: Controls
) -> Series:
    parts, notes, blocks = [treated], [], rows[BLOCK][treated]
    for block in np.unique(blocks):
        controls, narrowing = vehicles.matching(treated[blocks == block])
        if not (rows["role"][controls] == "vehicle").any():
            stand_ins, narrowing = untreated.matching(treated[blocks == block])
            parts.append(stand_ins)
            notes += ["untreated wells stand in for vehicle wells"] if len(stand_ins) else []
        parts.append(controls)
        notes += [f"vehicle wells matched on {listed(narrowing)}"] if narrowing else []
    members = np.sort(np.concatenate(parts))
    return Series(key, unit, members, rows["left_out"][members], list(dict.fromkeys(notes)))


def _spare_vehicles(rows: Rows, design: Design, curves: list[Series]) -> list[Series]:
    """Vehicle wells in no curve are a finding, or a curve with no doses if they are labelled as one."""
    is_spare = rows["role"] == "vehicle"
    is_spare[np.concatenate([NONE, *(curve.rows for curve in curves)])] = False
    keys, added = {curve.key for curve in curves}, []
    for key, part in rows.split(is_spare, [*design.groups, *READOUT]).items():
        is_named = all(label and role_of_name(label) is None for label in key[:-3])
        if is_named and design.strata == design.groups and key not in keys:
            added.append(Series(key, "", part, rows["left_out"][part]))
        elif curves:
            message = (
                f"No treated wells match these vehicle wells, so they are in no curve: {rows.names(part)}."
            )
            rows.warn("spare_vehicle", message, part, of_readout=False)
    return added


def _mixtures(rows: Rows, design: Design, curve: Series) -> list[str]:
    members = curve.rows[curve.used]
    is_dosed = rows["dose"][members] > 0
    others = (name for name in rows.labels if name not in design.groups)
    varying = [name for name in others if len(set(rows[name][members[is_dosed]])) > 1]
    notes = [f"varies within the curve: {', '.join(varying)}"] if varying else []
    if design.compound in rows.labels:
        names = sorted(set(rows[design.compound][members[~is_dosed]]))
        solvents = [name for name in names if role_of_name(name) == "vehicle"]
        if len(solvents) > 1:
            notes.append(f"its vehicle wells mix {listed(solvents)} (a `solvent` column would match them)")
    return notes


def normalise(rows: Rows, curve: Series, *, always: bool, centre: Any = np.mean) -> None:
    """Make the values percent of their own plate's vehicle wells, where that is needed and possible."""
    curve.gains = None
    curve.left_out[curve.left_out == NO_VEHICLE] = ""
    blocks, values, used = rows[BLOCK][curve.rows], rows["value"][curve.rows], curve.used
    plates = np.unique(blocks[used])
    if len(plates) < (1 if always else 2):
        return
    gains, is_vehicle, usable = np.full(len(blocks), np.nan), rows["dose"][curve.rows] == 0, []
    for plate in plates:
        on_plate = blocks == plate
        if (vehicle_values := values[on_plate & used & is_vehicle]).size:
            level = centre(vehicle_values)
            usable.append(level > _LEAST_VEHICLE_SHARE * np.abs(values[on_plate & used]).max())
            gains[on_plate] = 100 / level if usable[-1] else np.nan
    if usable and np.mean(usable) >= 0.5:
        curve.gains = gains
        curve.left_out[used & np.isnan(gains)] = NO_VEHICLE


def losses(rows: Rows, curve: Series) -> tuple[list[str], bool]:
    """Notes on the wells left out, and whether any dose lost half its wells through no choice."""
    if curve.used.all():
        return [], False
    doses, notes = rows["dose"][curve.rows], []
    wells_at = Counter(doses)
    for reason in sorted(set(curve.left_out) - {""}):
        chosen = curve.left_out == reason
        if reason in (NO_VALUE, BOUND, NO_VEHICLE):
            counts = Counter(doses[chosen]).items()
            which = ", ".join(f"{count} of {wells_at[dose]} at dose {dose:g}" for dose, count in counts)
        else:
            which = rows.names(curve.rows[chosen])
        notes.append(f"{counted(chosen.sum(), 'well')} left out ({reason}): {which}")
    is_lost = np.isin(curve.left_out, [NO_VALUE, BOUND, NO_VEHICLE])
    kept_at = Counter(doses[curve.used])
    return notes, any(count >= kept_at[dose] for dose, count in Counter(doses[is_lost]).items())

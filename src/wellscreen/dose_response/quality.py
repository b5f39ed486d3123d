"""Plate quality from the raw values: vehicle CV, Z′, SSMD and edge effects."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from wellscreen.dose_response.controls import Controls, Design, describes_content
from wellscreen.dose_response.models import Array, Index
from wellscreen.dose_response.rows import BLOCK, NONE, Record, Rows, in_reading_order
from wellscreen.plates.wells import is_well, plate_shape, well_position

MAX_CV_PCT = 20
MIN_Z_PRIME = 0.5
MAX_EDGE_EFFECT_PCT = 15
_MAX_BLANK_SHARE = 0.1


def separation(positive: Array, vehicle: Array) -> dict[str, float]:
    """Z′, its robust form and SSMD. They are undefined without two wells of each control."""
    if min(len(positive), len(vehicle)) < 2:
        return {}
    sds = [float(np.std(values, ddof=1)) for values in (positive, vehicle)]
    mads = [1.4826 * float(np.median(np.abs(values - np.median(values)))) for values in (positive, vehicle)]
    gap, median_gap = positive.mean() - vehicle.mean(), np.median(positive) - np.median(vehicle)
    return {
        "z_prime": 1 - 3 * _ratio(sum(sds), abs(gap)),
        "robust_z_prime": 1 - 3 * _ratio(sum(mads), abs(median_gap)),
        "ssmd": _ratio(gap, math.hypot(*sds)),
    }


def _ratio(numerator: float, denominator: float) -> float:
    return float(numerator / denominator) if denominator > 0 else math.nan


def edge_effect(treatments: Sequence[tuple[Array, Array]]) -> tuple[float, float]:
    """The median over treatments of outer against inner wells, in percent, and its rough standard error."""
    effects = [100 * (np.median(outer) / np.median(inner) - 1) for outer, inner in treatments]
    scaled = [100 * zone / np.median(zones[1]) for zones in treatments for zone in zones]
    df = sum(len(zone) - 1 for zone in scaled)
    variance = sum(np.var(zone) * len(zone) for zone in scaled) / df if df else np.var(effects, ddof=1) / 2
    # A median is about a quarter less precise than a mean.
    se = 1.25 * math.sqrt(variance * sum(1 / len(zone) for zone in scaled)) / len(treatments)
    return float(np.median(effects)), se


def plate_quality(rows: Rows, design: Design, *, blanks_subtracted: bool) -> list[Record]:
    """The figures of each set of vehicle wells, keyed by its strata and readout."""
    usable = rows["left_out"] == ""
    vehicles, untreated, positives, blanks = (
        Controls(rows, usable & (rows["role"] == role), design)
        for role in ("vehicle", "untreated", "positive", "blank")
    )
    pools = untreated.pools | vehicles.pools
    treated = rows.split(usable & (rows["role"] == "treated"), vehicles.key_columns)
    is_outer, results = _outer_ring(rows), []
    for key in sorted(pools, key=in_reading_order):
        wells, values = pools[key], rows["value"][pools[key]]
        positive = rows["value"][positives.find(wells[0])]
        figures = {"n_vehicle": len(wells), "n_positive": len(positive), "vehicle_mean": values.mean()}
        if len(wells) > 1:
            figures["vehicle_cv_pct"] = 100 * _ratio(np.std(values, ddof=1), values.mean())
        figures |= separation(positive, values)
        zones = _zones(rows, wells, treated.get(key, NONE), is_outer, design.compound)
        figures["edge_effect_pct"], edge_se = edge_effect(zones) if zones else (math.nan, math.nan)
        notes = [] if "z_prime" in figures else ["Z′ needs two positive and two vehicle wells"]
        notes += (
            [] if zones else ["edge effect not assessable: no treatment lies both at the edge and inside"]
        )
        subject = " / ".join(label for label in (*key[4:], key[3]) if label)
        for check, message in _faults(figures, edge_se):
            rows.warn(check, f"{subject}: {message}.", wells)
        if len(blank := blanks.find(wells[0])) == 0 and blanks_subtracted:
            rows.warn("blank", f"{subject}: there is no blank well to subtract.", wells)
        elif len(blank) and (share := _ratio(rows["value"][blank].mean(), values.mean())) > _MAX_BLANK_SHARE:
            remedy = "If that is background, set 'dose_response.subtract_blank: true'"
            rows.warn(
                "blank", f"{subject}: blank wells read {share:.0%} of the vehicle wells. {remedy}.", wells
            )
        results.append(
            ((*key[4:], *key[1:4]), figures | {"note": "; ".join(notes), "plate": rows["plate"][wells[0]]})
        )
    return results


def _faults(figures: dict[str, float], edge_se: float) -> list[tuple[str, str]]:
    cv, z_prime, edge = (
        figures.get(name, math.nan) for name in ("vehicle_cv_pct", "z_prime", "edge_effect_pct")
    )
    faults = []
    if cv > MAX_CV_PCT:
        faults.append(("vehicle_cv", f"the vehicle wells' CV is {cv:.0f}%, above the usual {MAX_CV_PCT}%"))
    if z_prime < MIN_Z_PRIME:
        verdict = "the controls overlap" if z_prime <= 0 else f"{MIN_Z_PRIME} or more is good"
        faults.append(("z_prime", f"Z′ is {z_prime:.2f}; {verdict}"))
    if abs(edge) > max(MAX_EDGE_EFFECT_PCT, 2 * edge_se):
        side = "higher" if edge > 0 else "lower"
        faults.append(
            ("edge_effect", f"outer wells read {abs(edge):.0f}% {side} than inner wells treated alike")
        )
    return faults


def _outer_ring(rows: Rows) -> Array:
    """1 for a well at the plate's edge, 0 inside, and NaN where its place is unknown."""
    is_outer = np.full(len(rows["well"]), np.nan)
    for part in rows.split(rows["well"] != "", [BLOCK]).values():
        places = {well: well_position(well) for well in set(rows["well"][part]) if is_well(well)}
        height, width = plate_shape(places)
        ring = {well: row in (0, height - 1) or at in (0, width - 1) for well, (row, at) in places.items()}
        is_outer[part] = [ring.get(well, np.nan) for well in rows["well"][part]]
    return is_outer


def _zones(
    rows: Rows, vehicles: Index, treated: Index, is_outer: Array, compound: str
) -> list[tuple[Array, Array]]:
    """Outer and inner values of the vehicle wells, or else of every treatment that leaves a strong signal."""

    def zones(wells: Any) -> tuple[Array, Array]:
        return rows["value"][wells][is_outer[wells] == 1], rows["value"][wells][is_outer[wells] == 0]

    least = rows["value"][vehicles].mean() / 2
    if least <= 0 or np.isnan(is_outer[vehicles]).all():
        return []
    if min(map(len, zones(vehicles))) >= 2 and np.median(zones(vehicles)[1]) > 0:
        return [zones(vehicles)]
    # A column with another value in most wells is a measurement or a serial number.
    labels = (name for name in rows.labels if len(set(rows[name][treated])) <= len(treated) / 2)
    names = [name for name in labels if describes_content(name)] + [compound] * (compound in rows.labels)
    treatments: dict[tuple[Any, ...], list[int]] = {}
    for row in treated:
        treatments.setdefault(tuple(rows[name][row] for name in ("dose", *names)), []).append(row)
    pairs = [zones(wells) for wells in (vehicles, *treatments.values())]
    found = [
        (outer, inner) for outer, inner in pairs if len(outer) and len(inner) and np.median(inner) > least
    ]
    return found if len(found) >= 3 or any(min(map(len, pair)) >= 2 for pair in found) else []

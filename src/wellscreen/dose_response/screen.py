"""All the statistics of a screen, from its wells' values."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from wellscreen.dose_response import agreement, results
from wellscreen.dose_response.compare import compare_curves
from wellscreen.dose_response.controls import Design, default_groups
from wellscreen.dose_response.drawing import line_table, point_table
from wellscreen.dose_response.fitting import Curve, fit_series
from wellscreen.dose_response.quality import plate_quality
from wellscreen.dose_response.results import READOUT, Analysis
from wellscreen.dose_response.rows import BLOCK, NONE, Record, Rows, listed, mend_spellings, prepare
from wellscreen.dose_response.series import gather
from wellscreen.dose_response.settings import DoseResponseSettings

# A group with one of these names is written as `<name>_group`.
_RESULT_NAMES = {*results.FIT_COLUMNS, *results.COMPARISON_COLUMNS, *results.QUALITY_COLUMNS}


def analyse_screen(
    values: pd.DataFrame, settings: DoseResponseSettings, *, reference: pd.DataFrame | None = None
) -> Analysis:
    """Fit, compare and check every curve of a screen.

    `values` has a row for each well, time, channel and metric, with the fields pooled: `plate, well, time,
    elapsed_h, channel, metric, value, unit, is_bound`, and the plate map's columns where there is one.
    `reference` holds manual measurements, as `agreement.read_reference` returns them.
    """
    # Metrics differ in their units, so a held level can only mean percent of the vehicle wells.
    if settings.normalise == "auto" and (settings.fixed.top or settings.fixed.bottom):
        settings = replace(settings, normalise="always")
    doses = values.reindex(columns=["dose_um", "dose"]).astype(float).max(axis="columns")
    groups = [*(settings.group_by or default_groups(values, doses, "compound")), *settings.named_columns]
    groups = [name for name in dict.fromkeys(groups) if name not in READOUT]
    values = values.assign(**{name: "" for name in groups if name not in values})
    return analyse(values, settings, Design(groups), reference=reference)


def analyse(
    values: pd.DataFrame,
    settings: DoseResponseSettings,
    design: Design,
    *,
    reference: pd.DataFrame | None = None,
    draw: bool = True,
) -> Analysis:
    """Without `draw`, the tables of points and lines stay empty."""
    groups = design.groups
    values, spellings = mend_spellings(values.reset_index(drop=True), groups)
    is_fitted = _is_fitted(values, settings)
    rows = prepare(values[is_fitted], settings)
    for message in spellings:
        rows.warn("spelling", message, NONE)
    if absent := set(map(str, settings.times)) - set(values["time"].astype(str).unique()):
        rows.warn("times", f"'dose_response.times' names {listed(sorted(absent))}, which no plate has.", NONE)
    curves = fit_series(rows, gather(rows, design), settings)
    others = [name for name in groups if name != settings.compare]
    comparisons = compare_curves(rows, curves, groups, settings)
    has_plates = any(rows[name].any() for name in ("plate", "well")) or "positive" in rows["role"]
    has_plates = has_plates or "blank" in rows["role"] or settings.subtract_blank
    quality = plate_quality(rows, design, blanks_subtracted=settings.subtract_blank) if has_plates else []
    points, agreement_fits = pd.DataFrame(columns=results.AGREEMENT_POINT_COLUMNS), []
    if reference is not None:
        manual = agreement.with_reference(values, reference, rows)
        points = agreement.agreement_points(values, manual, settings)
        agreement_fits = agreement.agreement_fits(values[is_fitted], manual[is_fitted], design, settings)
    fits = [_fit_record(rows, curve, curve_id) for curve_id, curve in enumerate(curves, 1)]
    return Analysis(
        fits=_table(fits, groups, results.FIT_COLUMNS),
        comparisons=_table(comparisons, others, results.COMPARISON_COLUMNS),
        experiment_fits=_table(
            _experiment_records(curves), groups, [*results.EXPERIMENT_COLUMNS, "curve_id"]
        ),
        points=point_table(rows, curves if draw else []),
        lines=line_table(rows, curves if draw else []),
        findings=rows.finding_table(),
        plate_quality=_table(quality, design.strata, results.QUALITY_COLUMNS, first="plate"),
        agreement=_table(agreement.agreement_figures(points), [], results.AGREEMENT_COLUMNS),
        agreement_points=points,
        agreement_fits=_table(agreement_fits, groups, results.AGREEMENT_FIT_COLUMNS),
    )


def _is_fitted(values: pd.DataFrame, settings: DoseResponseSettings) -> pd.Series:
    is_fitted = pd.Series(False, index=values.index)
    for (channel, metric), positions in values.groupby(["channel", "metric"]).indices.items():
        is_fitted.iloc[positions] = settings.fits_metric(channel, metric)
    if settings.times:
        is_fitted &= values["time"].astype(str).isin(map(str, settings.times))
    return is_fitted


def _fit_record(rows: Rows, curve: Curve, curve_id: int) -> Record:
    fit, series = curve.fit, curve.series
    columns: dict[str, Any] = vars(fit) | {
        "note": fit.note,
        "dose_unit": series.dose_unit,
        "curve_id": curve_id,
    }
    for name in ("ic50", "ic50_low", "ic50_high", "ec50", "ec50_low", "ec50_high"):
        logarithm = columns[f"log_{name}"]
        columns[name] = 10**logarithm if abs(logarithm) < 300 else math.nan
    columns["response_unit"] = (
        rows["unit"][series.rows[0]] if series.gains is None else results.PERCENT_OF_VEHICLE
    )
    columns["n_plates"], columns["n_experiments"] = len(set(rows[BLOCK][curve.wells])), curve.n_experiments
    columns["elapsed_h"] = np.mean(curve.elapsed_h) if curve.elapsed_h else math.nan
    return series.key, columns


def _experiment_records(curves: Sequence[Curve]) -> list[Record]:
    return [
        (curve.series.key, vars(fit) | {"experiment": name, "note": fit.note, "curve_id": curve_id})
        for curve_id, curve in enumerate(curves, 1)
        for name, fit in curve.experiments.items()
    ]


def _table(
    records: Sequence[Record], groups: Sequence[str], columns: Sequence[str], first: str = ""
) -> pd.DataFrame:
    names = [f"{name}_group" if name in _RESULT_NAMES else name for name in groups] + READOUT
    keys: list[dict[str, Any]] = [dict(zip(names, key, strict=True)) for key, _ in records]
    header = list(dict.fromkeys([*([first] if first else []), *names, *columns]))
    return pd.DataFrame(
        [values | key for key, (_, values) in zip(keys, records, strict=True)], columns=header
    )

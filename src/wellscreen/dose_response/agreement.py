"""Agreement of the measurements, and of their IC50s, with manual ones of the same wells."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wellscreen.dose_response.compare import welch_columns
from wellscreen.dose_response.controls import Design
from wellscreen.dose_response.fitting import Curve, fit_series
from wellscreen.dose_response.results import AGREEMENT_POINT_COLUMNS, READOUT
from wellscreen.dose_response.rows import NO_DOSE, NONE, Record, Rows, listed, prepare
from wellscreen.dose_response.series import gather
from wellscreen.dose_response.settings import DoseResponseSettings
from wellscreen.errors import UserError
from wellscreen.plates.table import numbers, read_table
from wellscreen.plates.wells import parse_well
from wellscreen.plates.words import column_key, is_missing

_KEYS = ["plate", "well", "time", "channel"]
_WHERE = "The reference table ('dose_response.reference')"


def read_reference(path: Path | str) -> pd.DataFrame:
    """Manual measurements as `well`, `metric` and `reference`, with `plate`, `time` and `channel` if given.

    The file has a column for each metric, or `metric` and `value`. Columns with no number are passed over.
    """
    table = read_table(Path(path), columns=["well"])
    headers = {column_key(header): header for header in table}
    keys = pd.DataFrame({key: table[headers[key]] for key in _KEYS if key in headers})
    wells = keys["well"].map(parse_well)
    if wells.isna().any():
        row = wells.index[wells.isna()][0]
        raise UserError(f"{path}, row {row}: '{keys.loc[row, 'well']}' is no well. Write it like B03.")
    keys["well"] = wells
    if "metric" in headers and "value" in headers:
        return keys.assign(metric=table[headers["metric"]], reference=numbers(table, headers["value"]))
    measured = [
        keys.assign(metric=header, reference=numbers(table, header))
        for key, header in headers.items()
        if key not in _KEYS and _is_numeric(table[header])
    ]
    if not measured:
        raise UserError(f"{path} has no column of numbers. Add one named as a metric, such as coverage_pct.")
    return pd.concat(measured, ignore_index=True)


def _is_numeric(cells: pd.Series) -> bool:
    """Mostly, so that one mistyped number is an error and not a reason to pass over its column."""
    filled = cells[~cells.map(is_missing).astype(bool)]
    return bool(filled.str.fullmatch(r"[-+−]?[\d.,' ]+([eE][-+]?\d+)?%?").mean() > 0.5)


def with_reference(values: pd.DataFrame, reference: pd.DataFrame, rows: Rows) -> pd.Series:
    """The manual measurement that belongs to each row of `values`, or NaN."""
    manual = _by_readout(values, reference, rows).dropna(subset="reference")
    keys = [key for key in (*_KEYS, "metric") if key in manual]
    lookup = manual.set_index(pd.MultiIndex.from_frame(manual[keys].astype(str)))
    for well in lookup.loc[lookup.index.duplicated(), "well"]:
        raise UserError(f"{_WHERE} has well {well} twice. Give one value for each well, plate and time.")
    index = pd.MultiIndex.from_frame(values[keys].astype(str))
    matched = pd.Series(lookup["reference"].reindex(index).to_numpy(), index=values.index)
    if index[matched.notna().to_numpy()].has_duplicates:
        lacking = [key for key in ("plate", "time") if key not in keys and values[key].nunique() > 1]
        which = " and ".join(lacking) or "plate"
        raise UserError(f"{_WHERE} must say which {which} each well is from. Add such a column.")
    if len(strays := lookup.loc[~lookup.index.isin(index), "well"]):
        rows.warn("reference", f"Manual measurements match no measured well: {listed(strays)}.", NONE)
    return matched


def _by_readout(values: pd.DataFrame, reference: pd.DataFrame, rows: Rows) -> pd.DataFrame:
    """The reference, with the channels and metrics named as in `values`."""
    readouts = values[["channel", "metric"]].drop_duplicates().itertuples(index=False, name=None)
    names = {column_key(f"{channel}_{metric}"): (channel, metric) for channel, metric in readouts}
    parts, unknown = [], []
    for name, part in reference.groupby("metric"):
        meant = [
            full for full, (_, metric) in names.items() if column_key(name) in (full, column_key(metric))
        ]
        if len(meant) > 1 and "channel" not in reference:
            choices = " or ".join(meant)
            raise UserError(f"{_WHERE} has '{name}', which several channels measure. Call it {choices}.")
        if meant:
            channel, metric = names[meant[0]]
            parts.append(part.assign(metric=metric, channel=part.get("channel", channel)))
        elif column_key(name) not in values:
            unknown.append(name)
    if not parts:
        raise UserError(f"{_WHERE} has no measured metric. Name a column like {listed(names)}.")
    if unknown:
        rows.warn("reference", f"{_WHERE} has columns that name no measured metric: {listed(unknown)}.", NONE)
    return pd.concat(parts)


def agreement_points(values: pd.DataFrame, manual: pd.Series, settings: DoseResponseSettings) -> pd.DataFrame:
    """The wells that have both values and aren't excluded."""
    both = values[manual.notna()].assign(reference=manual.dropna().map(repr))
    frame = prepare(both, replace(settings, subtract_blank=False)).frame
    points = frame[frame["left_out"].isin(["", NO_DOSE]) & frame["value"].notna()].astype(
        {"reference": float}
    )
    points = points.assign(residual=points["value"] - points["reference"])[AGREEMENT_POINT_COLUMNS]
    return points.sort_values([*READOUT, "plate", "well"], ignore_index=True)


def agreement_figures(points: pd.DataFrame) -> list[Record]:
    return [(key, _figures(part) | {"unit": part["unit"].iloc[0]}) for key, part in points.groupby(READOUT)]


def _figures(points: pd.DataFrame) -> dict[str, Any]:
    measured, manual = points["value"].to_numpy(), points["reference"].to_numpy()
    residuals = measured - manual
    figures = {"n": len(manual), "bias": residuals.mean(), "rmse": math.sqrt(np.mean(residuals**2))}
    if len(manual) > 2 and np.ptp(manual) > 0 and np.ptp(measured) > 0:
        figures["slope"], figures["intercept"] = np.polyfit(manual, measured, 1)
        figures["r2"] = np.corrcoef(manual, measured)[0, 1] ** 2
        margin = 1.96 * np.std(residuals, ddof=1)
        figures["bias_low"], figures["bias_high"] = figures["bias"] - margin, figures["bias"] + margin
    return figures


def agreement_fits(
    values: pd.DataFrame, manual: pd.Series, design: Design, settings: DoseResponseSettings
) -> list[Record]:
    """Both sets of IC50s, from the wells that have both values."""
    both = values[manual.notna() & values["value"].notna()]
    sets: list[Sequence[Curve]] = []
    for table in (both, both.assign(value=manual)):
        rows = prepare(table, settings)
        sets.append(fit_series(rows, gather(rows, design), settings))
    records = []
    for ours, theirs in zip(*sets, strict=True):
        columns = welch_columns(ours, theirs, ["the measured curve", "the manual curve"])
        if columns["basis"]:
            columns["note"] = "both come from the same wells, so the test is slow to find a difference"
        for prefix, fit in (("", ours.fit), ("reference_", theirs.fit)):
            limits = {"ic50": fit.log_ic50, "ic50_low": fit.log_ic50_low, "ic50_high": fit.log_ic50_high}
            columns |= {prefix + name: 10**value for name, value in limits.items()}
            columns[prefix + "status"] = fit.status
        records.append((ours.series.key, columns | {"dose_unit": ours.series.dose_unit}))
    return records

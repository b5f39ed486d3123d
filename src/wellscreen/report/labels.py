"""Numbers and names as a reader should see them."""

import math
import re
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

import pandas as pd

from wellscreen.measure.analyses import ANALYSES, metrics_of
from wellscreen.readings import Metric

Row = Mapping[str, Any]
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_UNIT_ENDING = re.compile(r"_(pct|um2?|mm2|mm_per_mm2)$")


def text(value: Any) -> str:
    """Empty for what is unknown, and without the control characters that XML forbids."""
    if not isinstance(value, str):
        value = "" if pd.isna(value) else f"{value:.7g}" if isinstance(value, float) else str(value)
    return re.sub(r"[\x00-\x1f]", " ", value)


def number(value: float, digits: int = 3) -> str:
    if pd.isna(value):
        return ""
    if value and math.isfinite(value) and not 1e-4 <= abs(value) < 1e7:
        mantissa, _, exponent = f"{value:.{digits - 1}e}".partition("e")
        power = f"10{str(int(exponent)).translate(_SUPERSCRIPTS)}"
        shown = power if float(mantissa) == 1 else f"{float(mantissa):g}×{power}"
    else:
        shown = f"{value:,.0f}" if abs(value) >= 10**digits - 0.5 else f"{value + 0.0:,.{digits}g}"
    return shown.replace("-", "−")


def interval(low: float, high: float) -> str:
    """A missing limit is one that the data leave open."""
    if pd.isna(low):
        return "open at both ends" if pd.isna(high) else f"open to {number(high)}"
    return f"{number(low)} to {'open' if pd.isna(high) else number(high)}"


def joined(parts: Iterable[Any]) -> str:
    return " · ".join(filter(None, map(text, parts)))


def listed(parts: Iterable[str]) -> str:
    *others, last = parts
    return f"{', '.join(others)} and {last}" if others else last


def shown_unit(unit: Any) -> str:
    return "" if text(unit) in ("count", "ratio", "fraction") else text(unit)


def with_unit(label: str, unit: Any) -> str:
    return f"{label} ({shown_unit(unit)})" if shown_unit(unit) else label


@cache
def known_metrics() -> dict[str, Metric]:
    return {metric.name: metric for analysis in ANALYSES for metric in metrics_of(analysis)}


def metric_name(metric: str) -> str:
    """`Total length` for `total_length_um`. A user's own column keeps its name."""
    if metric not in known_metrics() and not metric.endswith("_um"):
        return text(metric)
    return column_name(_UNIT_ENDING.sub("", metric))


def column_name(column: str) -> str:
    words = text(column).replace("_", " ")
    return words[:1].upper() + words[1:]


def readout_name(row: Row) -> str:
    """Such as `cancer coverage`."""
    channel, name = text(row["channel"]), metric_name(row["metric"])
    return f"{channel} {name if name == row['metric'] else name.lower()}" if channel else name


def read_name(time: Any, elapsed_h: float = math.nan) -> str:
    name = f"read {text(time)}" if pd.api.types.is_integer(time) else f"time {text(time)}"
    return name if pd.isna(elapsed_h) else f"{name} ({number(elapsed_h)} h)"


def potency(row: Row) -> str:
    """A curve's answer in a few words."""
    unit = f" {row['dose_unit']}".rstrip()
    if row["ic50_beyond"]:
        return f"IC50 {row['ic50_beyond']} {number(beyond_dose(row))}{unit}"
    if pd.notna(row["ic50"]):
        return f"IC50 {number(row['ic50'])}{unit}{' (loose)' if row['status'] == 'loose' else ''}"
    if row["status"] == "rising":
        return "rising" if pd.isna(row["ec50"]) else f"rising, EC50 {number(row['ec50'])}{unit}"
    return {"flat": "no effect found", "too_few": "too few doses"}.get(row["status"], text(row["status"]))


def beyond_dose(row: Row) -> float:
    return row["highest_dose"] if row["ic50_beyond"] == ">" else row["lowest_dose"]

"""Dose-response figures, and the forest plots of their IC50s."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd

from wellscreen.dose_response.results import READOUT, Analysis
from wellscreen.report import labels
from wellscreen.report.labels import Row, joined, text
from wellscreen.report.plots import (
    COLOURS,
    DASHED,
    DOTTED,
    FAINT,
    MARKERS,
    SOLID,
    Axis,
    Figure,
    Plot,
    dose_axis,
    linear_axis,
    shortened,
)
from wellscreen.report.wells import Wells

_FOREST_ROWS = 30
MOST_FORESTS = 40
_UNSTATED = "the table's unit"
Arrays = dict[str, np.ndarray]


class CurveFigures:
    """Curves that are compared, or that differ only in their cell line, share a figure."""

    def __init__(self, analysis: Analysis, compare: str | None, wells: Wells) -> None:
        self._groups = analysis.group_columns
        self._shared = next(
            (name for name in (compare, f"{compare}_group", "cell_line") if name in self._groups), None
        )
        self._fits: list[Row] = analysis.fits.to_dict("records")
        self._has_times = analysis.fits["time"].nunique() > 1
        self._points, self._lines = _ByCurve(analysis.points), _ByCurve(analysis.lines)
        self._wells = wells
        names = dict.fromkeys(self._name(fit) for fit in self._fits)
        self._styles = {name: at % len(COLOURS) for at, name in enumerate(names)}

    def curves(self, most: int) -> list[Figure]:
        """Where there are too many, those with an IC50 come first."""
        panels = list(self._panels())
        ranked = sorted(range(len(panels)), key=lambda at: all(pd.isna(fit["ic50"]) for fit in panels[at]))
        return [self._draw(panels[at]) for at in sorted(ranked[:most])]

    def forests(self) -> list[Figure]:
        by_unit: dict[str, list[Row]] = {}
        for fit in self._fits:
            if pd.notna(fit["ic50"]) or fit["ic50_beyond"]:
                by_unit.setdefault(fit["dose_unit"], []).append(fit)
        parts = [
            fits[start : start + _FOREST_ROWS]
            for fits in by_unit.values()
            for start in range(0, len(fits), _FOREST_ROWS)
        ]
        return [self._draw_forest(fits) for fits in parts[:MOST_FORESTS]]

    def _name(self, fit: Row) -> str:
        return text(fit[self._shared]) if self._shared else ""

    def _readout(self, fit: Row) -> str:
        return joined([labels.readout_name(fit), labels.read_name(fit["time"]) if self._has_times else ""])

    def _panels(self) -> Iterator[list[Row]]:
        keys = [
            name for name in (*self._groups, *READOUT, "dose_unit", "response_unit") if name != self._shared
        ]
        alike: dict[tuple[str, ...], list[Row]] = {}
        for fit in self._fits:
            if (self._points[fit]["dose"] > 0).any():
                alike.setdefault(tuple(text(fit[key]) for key in keys), []).append(fit)
        for fits in alike.values():
            yield from (fits[start : start + len(COLOURS)] for start in range(0, len(fits), len(COLOURS)))

    def _draw(self, fits: list[Row]) -> Figure:
        points, lines = [self._points[fit] for fit in fits], [self._lines[fit] for fit in fits]
        doses = np.concatenate([each["dose"] for each in points])
        low, high = np.log10([doses[doses > 0].min(), np.nanmax(doses)])
        gap = 0.2 * max(high - low, 0.5)
        x = dose_axis(low - 0.3 * gap, high + 0.3 * gap)
        y = linear_axis(np.concatenate([each["response"] for each in (*points, *lines)]), from_zero=True)
        if (doses == 0).any():
            # Vehicle wells stand apart at the left, since a log axis has no 0.
            plot = Plot(Axis(low - 1.55 * gap, x.end, {low - gap: "0"} | x.names), y)
            plot.add_line([low - 0.45 * gap] * 2, [y.start, y.end], FAINT, 0.6, DOTTED)
        else:
            plot = Plot(x, y)
        styles = [self._styles[self._name(fit)] for fit in fits]
        for at, fit in enumerate(fits):
            style = styles[at] if len(set(styles)) == len(styles) else at
            zero_x = low - gap + 0.18 * gap * (at - (len(fits) - 1) / 2)
            _draw_fit(plot, fit, lines[at], COLOURS[style], zero_x, gap)
            self._draw_points(plot, points[at], style, zero_x)
            key = ": ".join(filter(None, [self._name(fit), labels.potency(fit)]))
            plot.add_key(key, COLOURS[style], MARKERS[style])
        first = fits[0]
        figure = plot.figure(
            "curve",
            [joined(first[name] for name in self._groups if name != self._shared), self._readout(first)],
            (
                labels.with_unit("Dose", first["dose_unit"] or _UNSTATED),
                labels.with_unit(labels.metric_name(first["metric"]), first["response_unit"]),
            ),
        )
        curve_ids = tuple(fit["curve_id"] for fit in fits)
        return replace(figure, curve_ids=curve_ids, read=self._wells.read_number(first["time"]))

    def _draw_points(self, plot: Plot, points: Arrays, style: int, zero_x: float) -> None:
        columns = (points[name] for name in ("dose", "response", "left_out", "plate", "well"))
        for dose, response, left_out, plate, well in zip(*columns, strict=True):
            x, link = math.log10(dose) if dose else zero_x, self._wells.link(plate, well)
            plot.add_point(x, response, COLOURS[style], MARKERS[style], hollow=bool(left_out), link=link)

    def _draw_forest(self, fits: Sequence[Row]) -> Figure:
        centres = np.log10([labels.beyond_dose(fit) if fit["ic50_beyond"] else fit["ic50"] for fit in fits])
        limits = np.array([[fit["log_ic50_low"], fit["log_ic50_high"]] for fit in fits], dtype=float)
        # A limit far beyond every IC50 would squeeze the others, so it ends in an arrow as an open one does.
        near = limits[(limits > centres.min() - 2) & (limits < centres.max() + 2)]
        low, high = near.min(initial=centres.min()) - 0.4, near.max(initial=centres.max()) + 0.4
        parts = [(self._readout(fit), *(text(fit[name]) for name in self._groups)) for fit in fits]
        varies = [len(set(column)) > 1 for column in zip(*parts, strict=True)]
        names = [shortened(joined(compress(part, varies)), 72) for part in parts]
        rows = Axis(len(fits) - 0.4, -0.6, dict(enumerate(names)))
        plot = Plot(dose_axis(low, high), rows, size=(260, 16 * len(fits) + 7))
        for row, fit in enumerate(fits):
            style, side = self._styles[self._name(fit)], fit["ic50_beyond"]
            start = centres[row] if side == ">" else np.fmax(limits[row, 0], low)
            end = centres[row] if side == "<" else np.fmin(limits[row, 1], high)
            plot.add_line([start, end], [row, row], COLOURS[style], 1.3, DOTTED if side else SOLID)
            for x, arrow in ((start, "left"), (end, "right")):
                if x in (low, high):
                    plot.add_point(x, row, COLOURS[style], arrow)
            marker = "bar" if side else MARKERS[style]
            plot.add_point(centres[row], row, COLOURS[style], marker, hollow=fit["status"] != "ok")
        titles = ["IC50s with 95% intervals", joined(compress(parts[0], np.logical_not(varies)))]
        x_label = labels.with_unit("IC50", fits[0]["dose_unit"] or _UNSTATED)
        return plot.figure("forest", titles, (x_label, ""), has_grid=True)


class _ByCurve:
    """A table's columns for one curve at a time, far faster than selecting from the frame."""

    def __init__(self, table: pd.DataFrame) -> None:
        self._rows = table.groupby("curve_id").indices
        kinds = dict.fromkeys(("dose", "response", "low", "high"), float)
        self._columns = {name: table[name].to_numpy(kinds.get(name, object)) for name in table}

    def __getitem__(self, fit: Row) -> Arrays:
        rows = self._rows.get(fit["curve_id"], [])
        return {name: column[rows] for name, column in self._columns.items()}


def _draw_fit(plot: Plot, fit: Row, line: Arrays, colour: str, zero_x: float, gap: float) -> None:
    is_dosed = line["dose"] > 0
    x, y = np.log10(line["dose"][is_dosed]), line["response"][is_dosed]
    plot.add_band(x, line["low"][is_dosed], line["high"][is_dosed], colour)
    plot.add_line(x, y, colour, 1.5, DASHED if fit["status"] in ("flat", "loose") else SOLID)
    for level in line["response"][~is_dosed]:
        plot.add_line([zero_x - 0.25 * gap, zero_x + 0.25 * gap], [level, level], colour, 1.5)
    if pd.notna(fit["ic50"]) and len(x):
        place = math.log10(fit["ic50"])
        plot.add_line([place, place], [0, np.interp(place, x, y)], colour, 0.9, DOTTED)

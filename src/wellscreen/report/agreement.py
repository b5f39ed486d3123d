"""Measurements against a manual reference: the values and their residuals."""

from collections.abc import Iterator

import pandas as pd

from wellscreen.dose_response.results import READOUT, Analysis
from wellscreen.report import labels
from wellscreen.report.plots import COLOURS, DASHED, DOTTED, INK, SOLID, Figure, Plot, linear_axis
from wellscreen.report.wells import Wells


def agreement_figures(analysis: Analysis, wells: Wells) -> Iterator[Figure]:
    if analysis.agreement.empty:
        return
    by_readout = analysis.agreement_points.groupby(READOUT, dropna=False)
    for row in analysis.agreement.to_dict("records"):
        points = by_readout.get_group(tuple(row[name] for name in READOUT))
        name = labels.joined(
            [labels.readout_name(row), labels.read_name(row["time"]) if wells.times[1:] else ""]
        )
        x_label = labels.with_unit("Reference", row["unit"])

        both = points[["reference", "value"]].to_numpy(float)
        axis, ends = linear_axis(both), [both.min(), both.max()]
        plot = Plot(axis, axis)
        plot.add_line(ends, ends, INK, 0.8, DASHED)
        _scatter(plot, points, "value", wells)
        fit = f"R² {labels.number(row['r2']) or 'unknown'}; the dashed line is equality"
        yield plot.figure("agreement", [name, fit], (x_label, labels.with_unit("Measured", row["unit"])))

        levels = [row["bias"], row["bias_low"], row["bias_high"]]
        plot = Plot(axis, linear_axis([*points["residual"], *levels], from_zero=True))
        for level, dashes in zip(levels, (SOLID, DOTTED, DOTTED), strict=True):
            plot.add_line(ends, [level, level], INK, 0.8, dashes)
        _scatter(plot, points, "residual", wells)
        y_label = labels.with_unit("Measured − reference", row["unit"])
        yield plot.figure("agreement", [name, "Residuals, their mean and 95% limits"], (x_label, y_label))


def _scatter(plot: Plot, points: pd.DataFrame, column: str, wells: Wells) -> None:
    for plate, well, x, y in points[["plate", "well", "reference", column]].to_numpy():
        plot.add_point(x, y, COLOURS[0], "circle", link=wells.link(plate, well))

"""Each dose's mean over the reads of a plate."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, product

import numpy as np
import pandas as pd

from wellscreen.report import labels
from wellscreen.report.heat_maps import PALETTE
from wellscreen.report.plots import DASHED, INK, SOLID, Figure, Plot, linear_axis
from wellscreen.report.wells import Readout, Wells, dose_label

MOST_FIGURES = 120
_CONTROLS = ("vehicle", "untreated")
_ALL = "all wells"
# The numbers of each line's wells, by its label.
Lines = dict[str, list[int]]


def time_courses(wells: Wells, groups: Sequence[str], excluded: set[tuple[str, str]]) -> list[Figure]:
    if len(wells.times) < 2:
        return []
    hours = wells.values.groupby(["plate", "time"])["elapsed_h"].median()
    readouts = [readout for readout in wells.readouts if readout.is_main] or wells.readouts[:4]
    figures = (
        _draw(readout, title, lines, hours[plate].reindex(wells.times))
        for (plate, title, lines), readout in product(_panels(wells, groups, excluded), readouts)
        if np.isfinite(readout.values[:, np.concatenate(list(lines.values()))]).any(axis=1).sum() > 1
    )
    return list(islice(figures, MOST_FIGURES))


def _panels(
    wells: Wells, groups: Sequence[str], excluded: set[tuple[str, str]]
) -> Iterator[tuple[str, str, Lines]]:
    table = wells.table[[key not in excluded for key in wells.keys]]
    if "compound_2" in table:
        table = table[table["compound_2"].map(labels.text) == ""]
    names = [name for name in dict.fromkeys([*groups, "cell_line", "growth_condition"]) if name in table]
    strata = [name for name in names if name not in ("plate", "compound")]
    for (plate, *stratum), alike in table.groupby(["plate", *strata], sort=False, dropna=False):
        where = [*stratum, plate if table["plate"].nunique() > 1 else ""]
        rows = alike.reindex(columns=["role", "compound", "dose_um", "dose", "dose_unit"])
        treated = rows[rows["role"] == "treated"].sort_values(["dose_um", "dose"], kind="stable")
        if treated.empty:
            yield plate, labels.joined(where), {_ALL: alike.index.tolist()}
        controls = {role: at for role in _CONTROLS if (at := rows.index[rows["role"] == role].tolist())}
        for compound, dosed in treated.groupby("compound", dropna=False):
            lines = dict(islice(controls.items(), 1))
            for number, row in dosed.to_dict("index").items():
                lines.setdefault(dose_label(row) or "treated", []).append(number)
            yield plate, labels.joined([compound, *where]), lines


def _draw(readout: Readout, title: str, lines: Lines, hours: pd.Series) -> Figure:
    is_read = np.isfinite(readout.values[:, np.concatenate(list(lines.values()))]).any(axis=1)
    has_hours = hours[is_read].notna().all()
    x = hours.to_numpy(float)[is_read] if has_hours else np.flatnonzero(is_read) + 1.0
    x_axis = linear_axis(x)
    if not has_hours:
        reads = list(zip(x, map(labels.text, hours.index[is_read]), strict=True))
        x_axis = replace(x_axis, names=dict(reads[:: 1 + len(x) // 9]))
    values = [pd.DataFrame(readout.values[is_read][:, numbers]) for numbers in lines.values()]
    means = np.array([each.mean(axis=1) for each in values])
    spreads = np.array([each.std(axis=1).fillna(0) for each in values])
    plot = Plot(x_axis, linear_axis([means - spreads, means + spreads], from_zero=True))
    # The palette's yellow end is too pale for a line.
    shades = np.linspace(54, 4, len(lines)).astype(int)
    for name, shade, mean, spread in zip(lines, shades, means, spreads, strict=True):
        colour, marker = (INK, "square") if name in (*_CONTROLS, _ALL) else (PALETTE[shade], "circle")
        plot.add_line(x, mean, colour, 1.3, DASHED if name in _CONTROLS else SOLID)
        for at, height, margin in zip(x, mean, spread, strict=True):
            plot.add_line([at, at], [height - margin, height + margin], colour, 0.8)
            plot.add_point(at, height, colour, marker)
        plot.add_key(name, colour, marker)
    axes = (
        "Time (h)" if has_hours else "Read",
        labels.with_unit(labels.metric_name(readout.metric), readout.unit),
    )
    return plot.figure("time-course", [title, readout.name], axes, key_columns=4)

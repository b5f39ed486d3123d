"""The screen's wells, numbered once for everything in the page that points at one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from wellscreen.dose_response.results import READOUT
from wellscreen.dose_response.settings import DEFAULT_METRICS
from wellscreen.report import labels
from wellscreen.report.inputs import Picture
from wellscreen.report.labels import text

KEYS = ["plate", "well"]
_NOT_FACTS = {*KEYS, *READOUT, "elapsed_h", "value", "unit", "is_bound"}


@dataclass(frozen=True)
class Readout:
    """One metric of one channel. Its arrays have a row for each read and a column for each well."""

    channel: str
    metric: str
    unit: str
    values: np.ndarray
    is_bound: np.ndarray
    # Whether it was fitted, or would be by default.
    is_main: bool

    @property
    def name(self) -> str:
        return labels.readout_name(vars(self))

    @property
    def limits(self) -> tuple[float, float]:
        """One colour scale serves all plates and reads, so that they can be compared."""
        known = self.values[np.isfinite(self.values)]
        return (float(known.min()), float(known.max())) if len(known) else (0.0, 0.0)


class Wells:
    def __init__(self, values: pd.DataFrame | None, pictures: Sequence[Picture], fits: pd.DataFrame) -> None:
        # A table in which a well has several values can't be drawn as a plate.
        if values is None or values.duplicated([*KEYS, *READOUT]).any():
            values = pd.DataFrame(columns=sorted(_NOT_FACTS))
        self.values = values
        pictured = pd.DataFrame([(picture.plate, picture.well) for picture in pictures], columns=KEYS)
        mapped = values[[*KEYS, *(name for name in values if name not in _NOT_FACTS)]].drop_duplicates(KEYS)
        self.table = pd.concat([mapped, pictured]).drop_duplicates(KEYS, ignore_index=True)
        self.keys: list[tuple[str, str]] = list(zip(self.table["plate"], self.table["well"], strict=True))
        self.numbers = {key: at for at, key in enumerate(self.keys)}
        self.times = sorted(
            {*values["time"].unique().tolist(), *(picture.time for picture in pictures)}, key=_time_order
        )
        self._reads = {text(time): at for at, time in enumerate(self.times)}
        fitted = set(zip(fits["channel"], fits["metric"], strict=True))
        self.readouts = sorted(self._readouts(fitted), key=lambda readout: not readout.is_main)

    def link(self, plate: str, well: str) -> str | None:
        return f"#well-{self.numbers[plate, well]}" if (plate, well) in self.numbers else None

    def read_number(self, time: Any) -> int | None:
        return self._reads.get(text(time))

    def read_names(self) -> list[str]:
        """With the elapsed time where the plates agree on it."""
        hours = self.values.groupby("time")["elapsed_h"].agg(["min", "max"]).astype(float)
        agreed = hours["min"][hours["max"] - hours["min"] <= 0.1 * hours["max"]]
        return [labels.read_name(time, agreed.get(time, np.nan)) for time in self.times]

    def treatments(self) -> list[str]:
        """Such as `paclitaxel 0.2 µM + cisplatin 1 µM`, for each well."""
        return [" + ".join(_drugs(row)) for row in self.table.to_dict("records")]

    def facts(self) -> list[list[tuple[str, str]]]:
        """The rest of what the plate map says about each well."""
        names = [
            name for name in self.table if name not in KEYS and not name.startswith(("compound", "dose"))
        ]
        return [
            [(labels.column_name(name), text(row[name])) for name in names if text(row[name])]
            for row in self.table.to_dict("records")
        ]

    def _readouts(self, fitted: set[tuple[str, str]]) -> Iterator[Readout]:
        values, shape = self.values, (len(self.times), len(self.keys))
        columns = pd.MultiIndex.from_frame(self.table[KEYS]).get_indexer(
            pd.MultiIndex.from_frame(values[KEYS])
        )
        rows = pd.Index(self.times).get_indexer(values["time"])
        numbers, bounds = values["value"].to_numpy(float), values["is_bound"].to_numpy(bool)
        places = values.groupby(["channel", "metric"]).indices
        for (channel, metric), at in sorted(places.items(), key=lambda item: item[1][0]):
            grid, is_bound = np.full(shape, np.nan), np.zeros(shape, bool)
            grid[rows[at], columns[at]], is_bound[rows[at], columns[at]] = numbers[at], bounds[at]
            is_main = (channel, metric) in fitted if fitted else metric in DEFAULT_METRICS
            yield Readout(channel, metric, text(values["unit"].iloc[at[0]]), grid, is_bound, is_main)


def _time_order(time: Any) -> tuple[int, str]:
    return len(text(time).partition(".")[0]), text(time)


def dose_label(row: labels.Row, tag: str = "") -> str:
    for column, unit in ((f"dose{tag}_um", "µM"), (f"dose{tag}", text(row.get(f"dose{tag}_unit", "")))):
        if isinstance(amount := row.get(column), int | float) and amount > 0:
            return f"{labels.number(amount)} {unit}".strip()
    return ""


def _drugs(row: labels.Row) -> Iterator[str]:
    for tag in ("", *(f"_{number}" for number in range(2, 10))):
        if drug := f"{text(row.get(f'compound{tag}', ''))} {dose_label(row, tag)}".strip():
            yield drug

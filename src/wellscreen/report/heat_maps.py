"""Plates drawn as they lie. The page holds one drawing of each, which its script colours for any readout."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import cv2
import numpy as np

from wellscreen.plates.wells import ROW_NAMES, is_well, plate_shape, well_position
from wellscreen.report import labels
from wellscreen.report.plots import Figure, shortened
from wellscreen.report.templating import template
from wellscreen.report.wells import Readout, Wells

_VIRIDIS_BGR = cv2.applyColorMap(np.linspace(0, 255, 64).astype(np.uint8), cv2.COLORMAP_VIRIDIS).reshape(
    -1, 3
)
PALETTE = [f"#{red:02x}{green:02x}{blue:02x}" for blue, green, red in _VIRIDIS_BGR]
_MOST_FILES = 200
_WIDTH, _LEFT, _TOP = 620, 26, 46
_SAMPLE_COLUMNS, _SAMPLE_PITCH = 2, 42


@dataclass(frozen=True)
class _Spot:
    x: float
    y: float
    # The well's number in the page. None where the place is unused.
    number: int | None = None
    name: str = ""
    # Written beside a sample that has no place on a plate.
    caption: str = ""


class HeatMaps:
    def __init__(self, wells: Wells) -> None:
        self._wells = wells
        self._roles = wells.table["role"].tolist() if "role" in wells.table else [""] * len(wells.keys)
        self._reads = wells.read_names()
        plates: dict[str, dict[str, int]] = {}
        for (plate, well), number in wells.numbers.items():
            plates.setdefault(plate, {})[well] = number
        self._plates = {plate: _arrange(numbers) for plate, numbers in plates.items()}

    def for_page(self) -> list[str]:
        """Each plate at the last read of the first readout."""
        readout = next(iter(self._wells.readouts), None)
        return [self._draw(plate, readout, len(self._reads) - 1).svg for plate in self._plates]

    def for_files(self) -> list[Figure]:
        return [self._draw(*view) for view in islice(self._views(), _MOST_FILES)]

    def _views(self) -> Iterator[tuple[str, Readout, int]]:
        for readout in self._wells.readouts:
            for plate, arranged in self._plates.items():
                numbers = [spot.number for spot in arranged["spots"] if spot.number is not None]
                for read in np.flatnonzero(np.isfinite(readout.values[:, numbers]).any(axis=1)):
                    yield plate, readout, int(read)

    def _draw(self, plate: str, readout: Readout | None, read: int) -> Figure:
        count = len(self._wells.keys)
        values = readout.values[read] if readout else np.full(count, np.nan)
        low, high = readout.limits if readout else (0.0, 0.0)
        shades = np.rint(np.nan_to_num((values - low) / (high - low or 1)).clip(0, 1) * (len(PALETTE) - 1))
        name = labels.with_unit(readout.name, readout.unit) if readout else ""
        title = labels.joined([name, self._reads[read] if self._reads[1:] else ""])
        svg = template("heat_map.svg.j2").render(
            self._plates[plate],
            plate=labels.text(plate),
            title=title,
            values=values.tolist(),
            shades=np.where(np.isfinite(values), shades, -1).astype(int).tolist(),
            is_bound=readout.is_bound[read] if readout else np.zeros(count, bool),
            roles=self._roles,
            palette=PALETTE,
            low=low,
            high=high,
        )
        return Figure("plate", labels.joined([plate, title]), svg)


def _arrange(numbers: dict[str, int]) -> dict[str, Any]:
    """The places of a plate's wells, and below them of any samples that aren't wells."""
    wells = list(filter(is_well, numbers))
    rows, columns = plate_shape(wells) if wells else (0, 0)
    pitch = min((_WIDTH - _LEFT) / columns, 72) if wells else _SAMPLE_PITCH
    used = {well_position(well): well for well in wells}
    xs = [round(_LEFT + pitch * (column + 0.5), 1) for column in range(columns)]
    ys = [round(_TOP + pitch * (row + 0.5), 1) for row in range(rows)]
    spots = [
        _Spot(x, y, numbers[used[row, column]], used[row, column]) if (row, column) in used else _Spot(x, y)
        for row, y in enumerate(ys)
        for column, x in enumerate(xs)
    ]
    samples = [name for name in numbers if not is_well(name)]
    top = _TOP + pitch * rows if wells else _TOP - 14
    for at, name in enumerate(samples):
        x = _LEFT + pitch / 2 + at % _SAMPLE_COLUMNS * (_WIDTH - _LEFT) / _SAMPLE_COLUMNS
        y = top + pitch * (at // _SAMPLE_COLUMNS + 0.5)
        spots.append(_Spot(x, y, numbers[name], labels.text(name), shortened(labels.text(name), 34)))
    return {
        "spots": spots,
        "radius": round(0.45 * pitch, 1),
        "column_labels": [(x, column + 1) for column, x in enumerate(xs)],
        "row_labels": list(zip(ys, ROW_NAMES, strict=False)),
        "width": _WIDTH,
        "bottom": round(top + pitch * math.ceil(len(samples) / _SAMPLE_COLUMNS)),
    }

"""Plots as small SVG that can stand alone or share a page. Lengths are in points.

A template draws them, as loading a plotting library would double the time of a small report.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from wellscreen.report.labels import number, text
from wellscreen.report.templating import template

# Okabe and Ito's colours, which colour-blind readers can tell apart. Each has its own marker too.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
MARKERS = ("circle", "square", "diamond", "up", "down", "plus")
INK, FAINT, WHITE = "#1f2933", "#c5ccd3", "#fff"
SOLID, DASHED, DOTTED = "", "5 2.4", "1 1.7"
_SHAPES = {
    "circle": "M-2 0a2 2 0 1 0 4 0a2 2 0 1 0-4 0z",
    "square": "M-1.8-1.8h3.6v3.6h-3.6z",
    "diamond": "M0-2.5L2.5 0 0 2.5-2.5 0z",
    "up": "M0-2L2 2H-2z",
    "down": "M0 2L2-2H-2z",
    "left": "M-2 0L2-2V2z",
    "right": "M2 0L-2-2V2z",
    "plus": "M-.7-2h1.4v1.3H2V.7H.7V2H-.7V.7H-2V-.7h1.3z",
    "bar": "M0-2.5v5",
}
_LINE, _LETTER, _FOOT = 12, 4.6, 36


@dataclass(frozen=True)
class Figure:
    # The start of its file's name.
    kind: str
    title: str
    svg: str
    # The rows of `fits` that it shows.
    curve_ids: tuple[int, ...] = ()
    # The place among the reads of the one that its points come from.
    read: int | None = None


@dataclass(frozen=True)
class Axis:
    # The values at the plot's corner and at the far end.
    start: float
    end: float
    # The ticks' names by their values.
    names: dict[float, str]
    length: float = 1

    def place(self, values: ArrayLike) -> np.ndarray:
        """What lies beyond an end is drawn at it."""
        shares = (np.asarray(values, float) - self.start) / (self.end - self.start)
        return (shares.clip(0, 1) * self.length).round(2)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        return list(zip(self.place(list(self.names)).tolist(), self.names.values(), strict=True))


def linear_axis(values: ArrayLike, *, from_zero: bool = False) -> Axis:
    """Spans the finite values, with at most seven round ticks."""
    known = np.append(values, [0.0] if from_zero else [])
    known = known[np.isfinite(known)]
    low, high = (known.min(), known.max()) if len(known) else (0.0, 1.0)
    margin = 0.04 * (high - low) or 0.1 * abs(high) or 1.0
    low, high = low - margin, high + margin
    steps = np.array([1, 2, 2.5, 5, 10]) * 10.0 ** math.floor(math.log10((high - low) / 6))
    step = steps[steps.searchsorted((high - low) / 6)]
    places = step * np.arange(math.ceil(low / step), math.floor(high / step) + 1)
    return Axis(low, high, {at: number(at, 6) for at in places.tolist()})


def dose_axis(low: float, high: float) -> Axis:
    """Its values are log10 doses."""
    powers = list(range(math.ceil(low), math.floor(high) + 1))
    places: list[float] = [*powers[:: math.ceil(len(powers) / 6) or 1]]
    if len(powers) < 2:
        steps = np.add.outer(np.arange(math.floor(low), high), np.log10([1, 2, 5])).ravel()
        places = [place for place in steps if low <= place <= high] or [(low + high) / 2]
    return Axis(low, high, {place: number(10.0**place) for place in places})


class Plot:
    """Marks are given in the axes' values. Those that are NaN are passed over."""

    def __init__(self, x: Axis, y: Axis, size: tuple[float, float] = (238, 158)) -> None:
        self.x, self.y = replace(x, length=size[0]), replace(y, length=size[1])
        self._bands: list[tuple[str, str]] = []
        self._lines: list[tuple[str, str, float, str]] = []
        self._points: list[tuple[float, float, str, str, str, str | None]] = []
        self._keys: list[tuple[str, str, str]] = []

    def add_line(
        self, x: ArrayLike, y: ArrayLike, colour: str, thickness: float, dashes: str = SOLID
    ) -> None:
        self._lines.append((self._path(x, y), colour, thickness, dashes))

    def add_band(self, x: np.ndarray, low: np.ndarray, high: np.ndarray, colour: str) -> None:
        self._bands.append((self._path(np.append(x, x[::-1]), np.append(low, high[::-1])), colour))

    def add_point(
        self, x: float, y: float, colour: str, marker: str, *, hollow: bool = False, link: str | None = None
    ) -> None:
        if math.isfinite(x + y):
            place = float(self.x.place(x)), -float(self.y.place(y))
            self._points.append((*place, marker, colour, WHITE if hollow else colour, link))

    def add_key(self, label: str, colour: str, marker: str) -> None:
        self._keys.append((label, marker, colour))

    def _path(self, x: ArrayLike, y: ArrayLike) -> str:
        steps, command = [], "M"
        for across, up in zip(self.x.place(x).tolist(), self.y.place(y).tolist(), strict=True):
            is_known = math.isfinite(across + up)
            if is_known:
                steps.append(f"{command}{across} {-up}")
            command = "L" if is_known else "M"
        return "".join(steps)

    def figure(
        self,
        kind: str,
        titles: Sequence[str],
        labels: tuple[str, str],
        *,
        key_columns: int = 1,
        has_grid: bool = False,
    ) -> Figure:
        """The titles and the key go above the axes."""
        titles = [title for title in titles if title]
        left = round(32 + _LETTER * max([4, *map(len, self.y.names.values())]))
        bottom = 14 + _LINE * (len(titles) + math.ceil(len(self._keys) / key_columns)) + self.y.length
        width = left + self.x.length + 14
        key_width = (width - 14) // key_columns
        keys = []
        for at, (label, *style) in enumerate(self._keys):
            row, column = divmod(at, key_columns)
            baseline = 2 + _LINE * (len(titles) + row + 1)
            keys.append((11 + key_width * column, baseline, _fitted(label, key_width), *style))
        svg = template("plot.svg.j2").render(
            width=width,
            height=bottom + _FOOT,
            left=left,
            bottom=bottom,
            x=self.x,
            y=self.y,
            x_label=_fitted(labels[0], width),
            y_label=_fitted(labels[1], self.y.length + 2 * _FOOT),
            titles=[(_LINE * row, _fitted(title, width - 22)) for row, title in enumerate(titles, 1)],
            keys=keys,
            bands=self._bands,
            lines=self._lines,
            points=self._points,
            has_grid=has_grid,
            shapes=_SHAPES,
            ink=INK,
        )
        return Figure(kind, " · ".join(titles), svg)


def _fitted(words: str, room: float) -> str:
    return shortened(text(words), round(room / _LETTER))


def shortened(words: str, length: int) -> str:
    """Cut in the middle, since long names tend to differ at their ends."""
    return words if len(words) <= length else f"{words[: length // 2]}…{words[-(length // 2) :]}"

"""The cells and the gel's surface, seen from the side."""

import cv2
import numpy as np

from wellscreen.invasion.depth import Invasion
from wellscreen.pictures import ORANGE, SKY_BLUE, YELLOW

_WIDTH_PX, _PANEL_PX = 760, 300
_LEFT_PX, _RIGHT_PX, _TOP_PX, _BOTTOM_PX = 60, 16, 34, 26
_GREY, _WHITE = (70, 70, 70), (235, 235, 235)
_MOST_DOTS = 2500


class _Panel:
    """A small chart. OpenCV's font has no µ."""

    def __init__(self, title: str, *, width_um: float, bottom_um: float, top_um: float) -> None:
        self.picture = np.full((_PANEL_PX, _WIDTH_PX, 3), 20, np.uint8)
        self._width_um, self._bottom_um, self._top_um = width_um, bottom_um, top_um
        self._write(title, _LEFT_PX, 20)
        for tick in _ticks(bottom_um, top_um):
            ends = self._pixels(np.array([0, width_um]), np.full(2, tick))
            cv2.polylines(self.picture, [ends], False, _GREY)
            self._write(f"{tick:g}", 8, ends[0, 1] + 4)
        for tick in _ticks(0, 0.95 * width_um):
            self._write(f"{tick:g}", self._pixels(np.array([tick]), np.zeros(1))[0, 0] - 5, _PANEL_PX - 8)

    def line(self, x_um: np.ndarray, y_um: np.ndarray, colour: tuple[int, int, int]) -> None:
        cv2.polylines(self.picture, [self._pixels(x_um, y_um)], False, colour, 1, cv2.LINE_AA)

    def dots(self, x_um: np.ndarray, y_um: np.ndarray, invaded: np.ndarray) -> None:
        some = slice(None, None, 1 + len(x_um) // _MOST_DOTS)
        for centre, is_deep in zip(self._pixels(x_um, y_um)[some].tolist(), invaded[some], strict=True):
            cv2.circle(self.picture, centre, 2, ORANGE if is_deep else SKY_BLUE, cv2.FILLED)

    def _pixels(self, x_um: np.ndarray, y_um: np.ndarray) -> np.ndarray:
        x = _LEFT_PX + x_um / self._width_um * (_WIDTH_PX - _LEFT_PX - _RIGHT_PX)
        down = np.clip((self._top_um - y_um) / (self._top_um - self._bottom_um), 0, 1)
        return (
            np.stack([x, _TOP_PX + down * (_PANEL_PX - _TOP_PX - _BOTTOM_PX)], axis=1)
            .round()
            .astype(np.int32)
        )

    def _write(self, text: str, x: int, y: int) -> None:
        cv2.putText(
            self.picture, text, (int(x), int(y)), cv2.FONT_HERSHEY_SIMPLEX, 0.45, _WHITE, 1, cv2.LINE_AA
        )


def _ticks(start: float, end: float) -> np.ndarray:
    low, high = sorted((start, end))
    steps = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10((high - low) / 7))
    step = steps[np.argmax(steps >= (high - low) / 7)]
    return np.arange(int(np.ceil(low / step)), int(np.floor(high / step)) + 1) * step


def draw_side_view(invasion: Invasion) -> np.ndarray:
    """Above, a slice through the middle of the field. Below, every cell's depth under the surface."""
    cells, surface, depths_um = invasion.survey.cells, invasion.surface, invasion.depths_um
    assert surface is not None
    invaded = depths_um > invasion.threshold_um
    span_um, margin_um = (
        (len(invasion.survey.probabilities) - 1) * invasion.survey.z_step_um,
        invasion.survey.z_step_um / 2,
    )

    middle_um = np.median(cells.y_um)
    near = np.argsort(abs(cells.y_um - middle_um), kind="stable")[: max(100, len(depths_um) // 6)]
    title = "Height (um) against x (um), middle rows. Yellow: surface. Orange: invaded."
    side = _Panel(title, width_um=surface.width_um, bottom_um=-margin_um, top_um=span_um + margin_um)
    side.dots(cells.x_um[near], cells.z_um[near], invaded[near])
    across_um = np.linspace(cells.x_um[near].min(), cells.x_um[near].max(), 80)
    side.line(across_um, surface.z_um(across_um, np.full(80, middle_um)), YELLOW)

    # The stack sets the scale, so that the wells of a plate can be compared by eye.
    deepest_um = max(span_um, depths_um.max()) + margin_um
    metrics = invasion.metrics
    depth_um, count = metrics["invasion_depth_um"] or 0, metrics["cell_count"]
    title = f"Depth (um) against x (um), {count} cells. White: invasion depth, {depth_um:.0f} um."
    flat = _Panel(title, width_um=surface.width_um, bottom_um=deepest_um, top_um=-0.12 * deepest_um)
    flat.dots(cells.x_um, depths_um, invaded)
    for level_um, colour in ((0, YELLOW), (depth_um, _WHITE)):
        flat.line(np.array([0, surface.width_um]), np.full(2, level_um), colour)
    return np.vstack([side.picture, flat.picture])

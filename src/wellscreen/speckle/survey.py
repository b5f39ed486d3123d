"""Watches raw frames go by once, and keeps what is needed to find vessels and to mask bad pixels."""

from collections.abc import Iterable, Iterator
from functools import cached_property

import cv2
import numpy as np

from wellscreen.projection.quality import clipping_level
from wellscreen.speckle.features import enlarge, network_input, reduce, speckle_binning

# More frames than this add little to the mask, and cost time and memory.
MOST_FRAMES_FOR_MASK = 8
# Dark is less than this share of the light in the bright part of the image.
DARK_SHARE = 0.04
# Clipping more than this share of samples lowers contrast enough to pass for flow.
CLIPPED_SHARE = 0.1
# The dimmest part is unlit if its brightness and its contrast are under these shares of the bright part's.
_UNLIT_BRIGHTNESS = 1 / 3
_UNLIT_CONTRAST = 0.6
_FEWEST_UNLIT_SAMPLES = 100
_NEIGHBOURHOOD = (9, 9)


class Survey:
    """Its properties are for use once `watch` has seen every frame."""

    def __init__(self, *, saturation: float | None = None, dark_level: float = 0.0) -> None:
        self._saturation, self._dark_level = saturation, dark_level
        self._count = 0
        self._highest = -np.inf
        self._clipped: np.ndarray
        self._missing: np.ndarray
        self._binned: list[np.ndarray] = []
        self.binning = 1

    @classmethod
    def of(cls, frames: Iterable[np.ndarray]) -> "Survey":
        survey = cls()
        for _ in survey.watch(frames):
            pass
        return survey

    def watch(self, frames: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """The frames, less the dark level."""
        for raw in frames:
            if not self._count:
                self._clipped, self._missing = np.zeros(raw.shape, np.float32), np.zeros(raw.shape, bool)
            known = raw
            if raw.dtype.kind == "f":
                self._missing |= ~np.isfinite(raw)
                known = np.where(self._missing, 0, raw)
            self._count_clipped(known)
            if self._count < MOST_FRAMES_FOR_MASK:
                self._keep(self._less_dark_level(known))
            self._count += 1
            yield self._less_dark_level(raw)

    def _less_dark_level(self, raw: np.ndarray) -> np.ndarray:
        return raw - np.float32(self._dark_level) if self._dark_level else raw

    def _keep(self, frame: np.ndarray) -> None:
        if not self._binned:
            self.binning = speckle_binning(frame)
        self._binned.append(frame if self.binning == 1 else reduce(frame, self.binning))

    def _count_clipped(self, raw: np.ndarray) -> None:
        highest = float(raw.max())
        if self._saturation is None and highest > self._highest:
            # What passed for the camera's full scale in earlier frames was not.
            self._clipped[:] = 0
        self._highest = max(highest, self._highest)
        level = clipping_level(np.array(self._highest), self._saturation)
        if highest >= level:
            self._clipped += raw >= level

    @cached_property
    def _light(self) -> np.ndarray:
        total = sum(frame.astype(np.float32) for frame in self._binned)
        light = cv2.blur(total, _NEIGHBOURHOOD) / len(self._binned)
        exposed = light[::4, ::4][reduce(self.saturated, self.binning)[::4, ::4] < 0.5]
        # Glare must not make the rest of the image look dark.
        return np.minimum(light, 2 * np.percentile(exposed, 90)) if exposed.size else light

    @cached_property
    def unlit_level(self) -> float:
        """The camera's offset where an unlit part shows it, else 0. Left in, its calm would pass for flow."""
        light = self._light[::2, ::2]
        dimmest, bright = np.percentile(light, [0.5, 90])
        dim, lit = light <= dimmest + DARK_SHARE / 2 * bright, light >= bright
        if not 0 < dimmest < _UNLIT_BRIGHTNESS * bright or dim.sum() * self.binning < _FEWEST_UNLIT_SAMPLES:
            return 0.0
        ripple = np.abs(self._binned[0][::2, ::2] - light)
        calm, lively = (ripple[part].mean() / light[part].mean() for part in (dim, lit))
        return float(dimmest) if calm < _UNLIT_CONTRAST * lively else 0.0

    @cached_property
    def dark(self) -> np.ndarray:
        """Missing pixels, unlit ones, and those near enough to take the light's edge for contrast."""
        light = self._light - self.unlit_level
        unlit = light <= max(DARK_SHARE * np.percentile(light[::4, ::4], 95), 0)
        return self._widened(unlit, 2 * _NEIGHBOURHOOD[0] - 1) | self._missing

    @cached_property
    def saturated(self) -> np.ndarray:
        """Pixels that are often clipped, or whose neighbours are."""
        share = self._clipped / self._count
        around = cv2.blur(reduce(share, self.binning), _NEIGHBOURHOOD) > CLIPPED_SHARE
        return (share > CLIPPED_SHARE) | self._widened(around, 3)

    @cached_property
    def usable(self) -> np.ndarray:
        return ~(self.dark | self.saturated)

    @cached_property
    def features(self) -> np.ndarray:
        offset = np.float32(self.unlit_level)
        frames = [frame - offset if offset else frame for frame in self._binned]
        return network_input(frames, light=self._light - offset, usable=self.usable)

    def _widened(self, binned: np.ndarray, side: int) -> np.ndarray:
        widened = cv2.dilate(binned.view(np.uint8), np.ones((side, side), np.uint8))
        return enlarge(widened, self._missing.shape) > 0

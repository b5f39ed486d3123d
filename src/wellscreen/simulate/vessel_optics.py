"""Textures, optics and cameras for the vessel network's training images.

These images are drawn at the network's own resolution, so one pixel stands for one µm in `tubes`.
"""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from wellscreen.simulate.chance import between, smooth_noise
from wellscreen.simulate.tubes import Tube, paint

SIDE = 208
SHAPE = (SIDE, SIDE)


class Scene(NamedTuple):
    # (1, row, column), or a stack's plane between its two neighbours (3, row, column).
    planes: np.ndarray
    # The share of each pixel that a person would mark as vessel.
    mask: np.ndarray


def blur(image: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), sigma)


def grow(mask: np.ndarray, radius: int) -> np.ndarray:
    return cv2.dilate(mask, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2))


def step(values: np.ndarray) -> np.ndarray:
    """Rises from 0 to 1 as `values` goes from -0.5 to 0.5."""
    return np.clip(values + 0.5, 0, 1)


def cloud(rng: np.random.Generator, period: float, side: int = SIDE) -> np.ndarray:
    return smooth_noise(rng, side, period)


def draw(tubes: Iterable[Tube], *, flat: bool = False, side: int = SIDE) -> np.ndarray:
    return paint(tubes, (side, side), pixel_size_um=1, flat=flat)


def outline(tubes: Iterable[Tube], *, margin: float, thinnest: float, side: int = SIDE) -> np.ndarray:
    """The mask as people draw it: a little outside the edge, and never thinner than their brush."""
    drawn = (Tube(tube.points_um, np.maximum(tube.radii_um + margin, thinnest)) for tube in tubes)
    return draw(drawn, flat=True, side=side)


@cache
def _disc(radius: int) -> np.ndarray:
    disc = step(radius - np.hypot(*np.mgrid[-radius : radius + 1, -radius : radius + 1]))
    return (disc / disc.sum()).astype(np.float32)


def defocus(image: np.ndarray, radius: float) -> np.ndarray:
    """Spread each point over a disc, as a wide-field microscope does away from its focus."""
    if radius < 2:
        return blur(image, radius / 2 + 0.01)
    factor = 1 if radius < 5 else 2 if radius < 12 else 4
    small = cv2.resize(image, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
    return cv2.resize(cv2.filter2D(small, -1, _disc(round(radius / factor))), image.shape[::-1])


def project(rng: np.random.Generator, light: np.ndarray, noise: float, method: str) -> np.ndarray:
    """What projecting a wide-field stack leaves of a thin specimen: halos, ripples and blocks."""
    if method == "plane":
        return light
    radii = np.cumsum(rng.uniform(1.5, 3.5) * 1.25 ** np.arange(rng.integers(4, 9)))
    planes = np.stack([light, *(defocus(light, radius) for radius in radii)])
    if method == "max":
        return planes.max(axis=0)
    if method == "mean":
        return (light + planes.mean(axis=0)) / 2
    window = np.ones((rng.choice([1, 2, 3, 4, 5, 7]),) * 2, np.uint8)
    grain = noise * between(rng, 0.1, 2)
    sharpness = [
        cv2.dilate(np.abs(cv2.Laplacian(plane, -1) + grain * cloud(rng, 1.5)), window) for plane in planes
    ]
    return np.take_along_axis(planes, np.argmax(sharpness, axis=0)[None], axis=0)[0]


def grain(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """Camera noise of unit spread (plane, row, column): white, resampled or streaked along the scan."""
    noise = rng.standard_normal(shape, dtype=np.float32)
    if rng.random() < 0.55:
        across = between(rng, 0.3, 1.1)
        along = across * (between(rng, 1, 4) if rng.random() < 0.25 else 1)
        noise = np.stack([cv2.GaussianBlur(plane, (0, 0), along, sigmaY=across) for plane in noise])
    if rng.random() < 0.15:
        noise = np.exp(rng.uniform(0.2, 0.7) * noise / noise.std())
    return (noise - noise.mean()) / noise.std()


def record(
    rng: np.random.Generator, planes: np.ndarray, *, noise: float, white: float, retouched: bool = False
) -> np.ndarray:
    """Add noise, clip at `white`, and sometimes do what an export does: clip black, bend, round to 8 bits.

    A `retouched` image has had its local contrast raised as well.
    """
    shot = np.sqrt(1 + between(rng, 0.3, 12) * np.maximum(planes - np.median(planes), 0) / white)
    values = (planes + noise * shot * grain(rng, planes.shape)) / white
    if retouched and rng.random() < 0.6:
        values = np.tanh(values * rng.uniform(1, 1.8))
        values += rng.uniform(0.2, 1) * (values - blur(values[0], between(rng, 1.5, 6)))
    black = np.quantile(values[:, ::4, ::4], rng.uniform(0, 0.85)) if rng.random() < 0.15 else values.min()
    values = np.clip((values - black) / max(1 - black, 0.2), 0, 1)
    if rng.random() < 0.3:
        values **= between(rng, 0.6, 1.4)
    return np.round(values * 255) / 255 if rng.random() < 0.5 else values

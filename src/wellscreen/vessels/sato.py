"""Segments vessels with no training: Sato's line filter on each plane, then region growing from edges."""

from collections.abc import Iterable

import cv2
import numpy as np

from wellscreen.projection.grids import filled
from wellscreen.vessels import regions
from wellscreen.vessels.network_input import check_scale
from wellscreen.vessels.segmentation import Probability

_DIAMETER_PX = 6.0
# For vessels from about half the diameter to twice it.
_SIGMAS_PX = (1.3, 2.2, 3.6)
_WIDEST_PX = 25
_UNSHARP_SIGMA_PX = 3.0
_UNSHARP_AMOUNT = 0.5
# An edge must stand out from the noise, and be a fair share of the image's strong ones.
_EDGE_NOISES = 6.0
_EDGE_SHARE = 0.25
# Growth may descend to this share of the highest response it has passed, since the filter dips at junctions.
_DIP_SHARE = 0.6
# The quietest quarter of an image is background even where vessels are dense.
_SD_PER_QUARTILE = 3.14
_NEIGHBOURS = [(row, column) for row in (-1, 0, 1) for column in (-1, 0, 1) if row or column]


def segment_by_sato(
    planes: Iterable[np.ndarray], *, pixel_size_um: float, diameter_um: float, keep_planes: bool = False
) -> Probability:
    """The vessels of a stack seen from above, or with `keep_planes` those of each plane."""
    check_scale(pixel_size_um=pixel_size_um, diameter_um=diameter_um)
    zoom = min(pixel_size_um * _DIAMETER_PX / diameter_um, 2.0)
    # Each plane's vesselness and brightness, or their maxima over the planes.
    layers: list[np.ndarray] = []
    noise = 0.0
    for plane in planes:
        shape = tuple(max(1, round(side * zoom)) for side in plane.shape)
        working_um = pixel_size_um * plane.shape[1] / shape[1]
        image = regions.resize(filled(plane.astype(np.float32)), shape)
        response, plane_noise = _vesselness(image)
        noise = max(noise, plane_noise)
        layer = np.stack([response, image])
        layers.append(np.maximum(layers.pop(), layer) if layers and not keep_planes else layer)

    for response, image in layers:
        response[:] = _without_steps(response, image)
    strong = max(float(np.percentile(response, 99.5)) for response, _ in layers)
    edge = max(_EDGE_NOISES * noise, _EDGE_SHARE * strong, 1e-30)
    found = np.empty((len(layers), *shape), np.float32)
    for z, (response, image) in enumerate(layers):
        mask = _grow(response / edge)
        if keep_planes:
            # A vessel's blur in the planes beside it is not vessel.
            brightest = np.max([other for _, other in layers[max(z - 2, 0) : z + 3]], axis=0)
            mask &= image >= (brightest + _background(image)) / 2
        _fill_bright_holes(mask, image)
        found[z] = cv2.GaussianBlur(mask.astype(np.float32), (3, 3), 0.6)
    return Probability(found if keep_planes else found[0], working_um)


def _background(image: np.ndarray) -> float:
    return float(np.percentile(image[::3, ::3], 10))


def _vesselness(image: np.ndarray) -> tuple[np.ndarray, float]:
    """The sharpened, strongest downward curvature over the scales, and the size of its noise."""
    best = np.zeros_like(image)
    # Rounding errors of a flat image must not pass for edges.
    noise = 1e-5 * float(np.abs(image).max())
    for sigma in _SIGMAS_PX:
        smooth = cv2.GaussianBlur(image, (0, 0), sigma)
        xx, yy = (cv2.Sobel(smooth, -1, *order, ksize=1, scale=sigma**2 / 2) for order in ((2, 0), (0, 2)))
        xy = cv2.Sobel(smooth, -1, 1, 1, ksize=3, scale=sigma**2 / 4)
        np.maximum(best, cv2.magnitude(xx - yy, xy) - xx - yy, out=best)
        if sigma == _SIGMAS_PX[0]:
            noise = max(noise, 2 * _SD_PER_QUARTILE * float(np.percentile(np.abs(xx[::3, ::3]), 25)))
    best += _UNSHARP_AMOUNT * (best - cv2.GaussianBlur(best, (0, 0), _UNSHARP_SIGMA_PX))
    return np.maximum(best, 0), noise


def _without_steps(response: np.ndarray, image: np.ndarray) -> np.ndarray:
    """The bright side of a step, such as a well's wall, curves like a vessel but stands above nothing."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (_WIDEST_PX, _WIDEST_PX))
    return np.minimum(
        response, cv2.morphologyEx(cv2.GaussianBlur(image, (0, 0), 1), cv2.MORPH_TOPHAT, disc) / 2
    )


def _grow(response: np.ndarray) -> np.ndarray:
    """Fill the vessels from their Canny edges uphill, and close the crevices. An edge's response is 1."""
    # Sobel's kernel gives 8 times the slope, and a vessel's flank is about 2 pixels wide.
    unit = 64
    slopes = (
        np.clip(cv2.Sobel(response, -1, *order, scale=unit / 4), -20000, 20000).astype(np.int16)
        for order in ((1, 0), (0, 1))
    )
    mask = np.pad(cv2.Canny(*slopes, unit / 2, unit, L2gradient=True) > 0, 1)
    height = np.pad(response, 1, constant_values=-1).ravel()
    steps = np.array([row * mask.shape[1] + column for row, column in _NEIGHBOURS])
    floor = np.where(mask.ravel(), np.maximum(height, 1), np.inf)
    front = np.flatnonzero(mask)
    while len(front):
        beside = front[:, None] + steps
        source, side = np.nonzero((height[beside] > floor[front, None]) & ~mask.ravel()[beside])
        reached = beside[source, side]
        np.minimum.at(floor, reached, np.maximum(floor[front[source]], _DIP_SHARE * height[reached]))
        front = np.unique(reached)
        mask.ravel()[front] = True
    cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    return cv2.morphologyEx(mask[1:-1, 1:-1].astype(np.uint8), cv2.MORPH_CLOSE, cross) > 0


def _fill_bright_holes(mask: np.ndarray, image: np.ndarray) -> None:
    """The filter is weak in the middle of a junction or a wide vessel. A mesh is darker than its walls."""
    pixels, hole = regions.holes(mask)
    around = cv2.blur(image * mask, (7, 7)).ravel()[pixels]
    share = cv2.blur(mask.astype(np.float32), (7, 7)).ravel()[pixels]
    inner = np.bincount(hole, image.ravel()[pixels])[hole] / np.bincount(hole)[hole]
    wall = np.bincount(hole, around)[hole] / np.bincount(hole, share)[hole]
    mask.flat[pixels[inner >= wall - 0.1 * (wall - _background(image))]] = True

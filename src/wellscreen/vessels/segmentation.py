"""Finds vessels with a U-Net, at a resolution set by their diameter and not by the camera."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import cv2
import numpy as np

from wellscreen.errors import UserError
from wellscreen.networks.runtime import Network, load_network
from wellscreen.networks.tiles import run_tiled
from wellscreen.paths import RESOURCES
from wellscreen.projection.methods import project
from wellscreen.schema import Device
from wellscreen.vessels import regions
from wellscreen.vessels.network_input import (
    CHANNELS,
    DIAMETER_PX,
    STRIDE_PX,
    channels,
    normalise,
    planes_per_diameter,
    resample,
    with_neighbours,
)
from wellscreen.vessels.wide_field import is_wide_field, place_in_depth

SHIPPED_MODEL = RESOURCES / "vessels.onnx"
# How many times smaller than the working resolution.
_SECOND_LOOK, _COARSE_LOOK = 1.3, 3
_SQUARE, _FILL = np.ones((5, 5), np.uint8), np.ones((9, 9), np.uint8)
_BROAD = np.ones((round(3 * DIAMETER_PX),) * 2, np.uint8)
_POSSIBLE, _CERTAIN, _CERTAIN_UPRIGHT = 0.3, 0.85, 0.4


@dataclass(frozen=True)
class Probability:
    """How likely each pixel is to be vessel (above 0.5), over the whole input, at the working resolution."""

    values: np.ndarray
    pixel_size_um: float


def vessel_network(model: str | None, device: Device = "cpu") -> Network:
    """The shipped network, or a user's once it has shown that it takes and gives the right shapes."""
    if model is None:
        return load_network(SHIPPED_MODEL, device)
    network = load_network(Path(model), device)
    wrong_kind = UserError(f"'{model}' is not a vessel network. Make one with `wellscreen train vessels`.")
    try:
        shape = network(np.zeros((1, STRIDE_PX, STRIDE_PX, CHANNELS), np.float32)).shape
    except Exception as error:  # The two runtimes' errors share no narrower type.
        raise wrong_kind from error
    if shape != (1, STRIDE_PX, STRIDE_PX, 1):
        raise wrong_kind
    return network


def segment(
    image: np.ndarray,
    *,
    pixel_size_um: float,
    diameter_um: float,
    model: str | None = None,
    device: Device = "cpu",
) -> Probability:
    """Find bright vessels, typically `diameter_um` wide, in an image (row, column).

    `model` names an .onnx or .keras file from `wellscreen train vessels`; without it the shipped one runs.
    """
    found = segment_volume(
        image[None],
        pixel_size_um=pixel_size_um,
        z_step_um=1,
        diameter_um=diameter_um,
        model=model,
        device=device,
    )
    return Probability(found.values[0], found.pixel_size_um)


def segment_volume(
    volume: Iterable[np.ndarray],
    *,
    pixel_size_um: float,
    z_step_um: float,
    diameter_um: float,
    model: str | None = None,
    device: Device = "cpu",
) -> Probability:
    """As `segment`, for a stack (plane, row, column) or its planes one at a time.

    Optical sections are segmented one by one, each with its neighbours in view. A wide-field stack is
    segmented as a projection, and its vessels are put at the depth of their focus.
    """
    network = vessel_network(model, device)
    first = next(rest := iter(volume))
    planes = resample(chain([first], rest), pixel_size_um=pixel_size_um, diameter_um=diameter_um)
    working_um = pixel_size_um * sum(first.shape) / sum(planes.shape[1:])
    reach = planes_per_diameter(z_step_um=z_step_um, diameter_um=diameter_um)
    if len(planes) == 1:
        return Probability(_in_projection(network, planes), working_um)
    if is_wide_field(planes):
        from_above = _in_projection(network, project(planes, pixel_size_um=working_um)[None])
        return Probability(place_in_depth(from_above[0], planes, reach=2 * reach), working_um)
    return Probability(_in_sections(network, planes, reach), working_um)


def _in_projection(network: Network, planes: np.ndarray) -> np.ndarray:
    """The mean of two looks, the second smaller and upside down, whose mistakes differ."""
    _lift_black_fill(planes[0])
    normalise(planes)
    smaller = _zoomed_out(planes[:, ::-1, ::-1], _SECOND_LOOK)
    second = cv2.resize(_run(network, smaller, 0), planes.shape[:0:-1])[::-1, ::-1]
    values = (_run(network, planes, 0) + second) / 2
    return _to_half_height(_without_doubtful_pieces(values), _CERTAIN)[None]


def _lift_black_fill(plane: np.ndarray) -> None:
    """Raise the fill that padding or turning leaves, which looks like a well's wall, to the background."""
    black = plane.min()
    fill = regions.widened(
        cv2.morphologyEx((plane == black).view(np.uint8), cv2.MORPH_OPEN, _FILL).view(bool)
    )
    if fill.any() and not fill.all():
        background, bright = np.quantile(plane[~fill][::7], [0.3, 0.99]) - black
        # Otherwise the black is itself the background, and the rest is vessel.
        if background < 0.15 * bright:
            plane[fill] = black + background


def _without_doubtful_pieces(values: np.ndarray) -> np.ndarray:
    """A vessel is plain somewhere along its length. What is doubtful throughout is debris."""
    labels, count = regions.label(values > _POSSIBLE, diagonal=True)
    is_kept = np.bincount(labels[values > _CERTAIN], minlength=count) >= DIAMETER_PX**2
    is_kept[0] = True
    return values * is_kept[labels]


def _to_half_height(values: np.ndarray, full: float) -> np.ndarray:
    """A thin vessel's ridge is low, so its edge is put at half of its own height and not at 0.5.

    Ridges lower than `full` are raised only as much as one of that height.
    """
    return values / np.maximum(cv2.dilate(values, _SQUARE), full)


def _in_sections(network: Network, planes: np.ndarray, reach: int) -> np.ndarray:
    """Overwrites the planes with their probabilities, to spare a volume's memory."""
    normalise(planes)
    narrow = np.empty_like(planes)
    for index in range(len(planes)):
        narrow[index] = _without_haze(_run(network, planes, index, reach))
    coarse = _zoomed_out(planes, _COARSE_LOOK)
    for index, plane in enumerate(planes):
        # An upright vessel is a doubtful dot in each plane, but a cell would not last through three.
        upright = _to_half_height(with_neighbours(narrow, index, reach=reach).min(axis=2), _CERTAIN_UPRIGHT)
        # Arteries and veins are too wide to be seen whole beside capillaries.
        wide = cv2.morphologyEx(_run(network, coarse, index, reach), cv2.MORPH_OPEN, _SQUARE)
        plane[:] = np.maximum.reduce([narrow[index], upright, cv2.resize(wide, plane.shape[::-1])])
    return planes


def _without_haze(values: np.ndarray) -> np.ndarray:
    """Take away a broad, doubtful floor, whose ripples would pass for vessels. A wide vessel's is sure."""
    floor = cv2.morphologyEx(values, cv2.MORPH_OPEN, _BROAD)
    return values - floor * (floor < 0.5)


def _zoomed_out(planes: np.ndarray, times: float) -> np.ndarray:
    return resample(planes, pixel_size_um=1, diameter_um=times * DIAMETER_PX)


def _run(network: Network, planes: np.ndarray, index: int, reach: int = 1) -> np.ndarray:
    view = with_neighbours(planes, index, reach=reach)
    return run_tiled(lambda tile: network(channels(tile[0])[None]), view, multiple_px=STRIDE_PX)

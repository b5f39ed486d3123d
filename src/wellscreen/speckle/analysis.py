"""From raw laser speckle frames to contrast, perfused vessels and their depth."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from wellscreen.schema import Device
from wellscreen.speckle.baselines import BASELINES
from wellscreen.speckle.contrast import as_series, flow_index, speckle_contrast
from wellscreen.speckle.features import CELL_PX, enlarge, reduce
from wellscreen.speckle.models import choose_model, depth_from
from wellscreen.speckle.pieces import LINKED, credible
from wellscreen.speckle.settings import SpeckleSettings
from wellscreen.speckle.survey import Survey
from wellscreen.vessels.network import Network, trace_network
from wellscreen.vessels.settings import VesselSettings

_DEFAULTS = SpeckleSettings()
# Sizes for tracing, in the network's pixels: speckle sets what can be resolved, whatever the scale.
_DIAMETER = 8
_SHORTEST_TWIG = 5
_SHORTEST_PIECE = 40


@dataclass(frozen=True)
class Perfusion:
    """What a recording shows. Images have the size of its frames."""

    # NaN where dark or saturated.
    contrast: np.ndarray
    vessels: np.ndarray
    network: Network
    # NaN in tissue. None unless the settings name a model that gives depth.
    depth_um: np.ndarray | None
    # A value for each of `speckle.metrics.METRICS`.
    metrics: dict[str, float | None]
    # Above 1 where speckles are so large that frames were binned to find vessels.
    binning: int
    # A camera offset that the frames show and `dark_level` has not taken out, or 0.
    unlit_level: float


def analyse_speckle(
    frames: np.ndarray | Iterable[np.ndarray],
    *,
    pixel_size_um: float,
    settings: SpeckleSettings = _DEFAULTS,
    saturation: float | None = None,
    device: Device = "cpu",
) -> Perfusion:
    """Analyse one raw frame (row, column), or a series of them, which is read once, a frame at a time.

    `pixel_size_um` scales lengths and areas, and has no part in finding vessels. `saturation` is the value
    at which the camera clips; without it, the highest value counts if it is a camera's full scale.
    """
    survey = Survey(saturation=saturation, dark_level=settings.dark_level)
    contrast = speckle_contrast(
        survey.watch(as_series(frames)), method=settings.contrast, window=settings.window
    )
    contrast[~survey.usable] = np.nan
    if settings.method == "unet":
        probability, depth_um = _by_network(survey, settings, device)
    else:
        found = BASELINES[settings.method](np.where(np.isnan(contrast), _mean(contrast) or 0, contrast))
        probability, depth_um = reduce(found, CELL_PX * survey.binning), None
    cell_um = pixel_size_um * float(np.sqrt(contrast.size / probability.size))
    tracing = VesselSettings(
        diameter_um=_DIAMETER * cell_um,
        min_twig_um=_SHORTEST_TWIG * cell_um,
        min_piece_diameters=_SHORTEST_PIECE / _DIAMETER,
        bridge_probability=LINKED,
    )
    network = trace_network(probability, pixel_size_um=cell_um, settings=tracing, inside=survey.usable)
    vessels = network.mask(contrast.shape)
    if depth_um is not None:
        depth_um = np.where(vessels, enlarge(depth_um, vessels.shape), np.nan)
    metrics = {
        **_flow(contrast, vessels, 1 if settings.contrast == "temporal" else settings.window),
        "vessel_depth_um": None if depth_um is None else _mean(depth_um),
        "dark_pct": 100 * float(survey.dark.mean()),
        "saturated_pct": 100 * float(survey.saturated.mean()),
        **network.metrics,
    }
    return Perfusion(contrast, vessels, network, depth_um, metrics, survey.binning, survey.unlit_level)


def _by_network(
    survey: Survey, settings: SpeckleSettings, device: Device
) -> tuple[np.ndarray, np.ndarray | None]:
    model, acquisition = choose_model(settings, device)
    output = model.predict(survey.features, acquisition)
    probability, depth_um = output, None
    if model.card.variant.regression:
        # The threshold becomes a half, and tissue's −1 becomes zero.
        probability = np.clip(0.5 * (output + 1) / max(model.card.threshold + 1, 1e-3), 0, 1)
        depth_um = depth_from(output, output >= model.card.threshold)
    usable = reduce(survey.usable, CELL_PX * survey.binning) >= 0.5
    return credible(probability, features=survey.features, usable=usable), depth_um


def _flow(contrast: np.ndarray, vessels: np.ndarray, window: int) -> dict[str, float | None]:
    metrics = {}
    for name, region in (("vessel", vessels), ("tissue", ~vessels)):
        # A window across a wall mixes the two, so it counts only where there is no other.
        clear = cv2.erode(region.view(np.uint8), np.ones((window, window), np.uint8)).view(bool)
        mean = _mean(contrast[clear if clear.any() else region])
        metrics[f"{name}_contrast"] = mean
        metrics[f"{name}_flow_index"] = float(flow_index(np.array(mean))) if mean else None
    return metrics


def _mean(values: np.ndarray) -> float | None:
    known = values[~np.isnan(values)]
    return float(known.mean(dtype=np.float64)) if known.size else None

"""Measures flow and perfused vessels in a stack of raw laser speckle frames."""

from collections.abc import Iterator

import cv2
import numpy as np

from wellscreen import pictures
from wellscreen.images.write import tiff_bytes
from wellscreen.measure.sample import Sample
from wellscreen.measure.vessels import network_reading
from wellscreen.readings import Finding, Reading
from wellscreen.speckle.analysis import Perfusion, analyse_speckle
from wellscreen.speckle.contrast import flow_index
from wellscreen.speckle.settings import WIDEST_WINDOW, SpeckleSettings

_NOTABLE_PCT = 0.1
# With more than this masked, what is left says little about the field.
_UNUSABLE_PCT = 90
_MASKED = {
    "dark_pct": ("dark", "too dark", "Light the whole field evenly."),
    "saturated_pct": (
        "saturation",
        "saturated",
        "Clipping lowers contrast, which reads as flow. Use less light.",
    ),
}
_KEY_PX = 40


def measure(sample: Sample, settings: SpeckleSettings) -> Reading:
    perfusion = analyse_speckle(
        sample.planes(),
        pixel_size_um=sample.pixel_size_um,
        settings=settings,
        saturation=sample.stack.saturation,
        device=sample.device,
    )
    # Vessels are bright in this, as the overlay expects.
    backdrop = np.sqrt(np.nan_to_num(flow_index(perfusion.contrast)))
    reading = network_reading(perfusion.network, backdrop, wants_files=sample.wants_files)
    reading.metrics, reading.findings = perfusion.metrics, list(_findings(perfusion, settings))
    if any(finding.level == "failed" for finding in reading.findings):
        reading.metrics = {
            name: value if name in _MASKED else None for name, value in reading.metrics.items()
        }
        reading.tables = {}
    if sample.wants_files:
        images = {
            "contrast": (perfusion.contrast, "Speckle contrast"),
            "depth": (perfusion.depth_um, "Depth (micrometres)"),
        }
        for name, (image, title) in images.items():
            if image is not None:
                reading.files[f"{name}.tif"] = tiff_bytes(image, pixel_size_um=sample.pixel_size_um)
                reading.files[f"{name}.jpg"] = pictures.jpeg(_colour_picture(image, title))
    return reading


def _findings(perfusion: Perfusion, settings: SpeckleSettings) -> Iterator[Finding]:
    metrics = perfusion.metrics
    for name, (check, fault, remedy) in _MASKED.items():
        if (share := metrics[name] or 0) >= _NOTABLE_PCT:
            yield Finding(
                check, "warning", f"{share:.1f}% of the image is {fault}, and is left out. {remedy}"
            )
    if 100 * np.isnan(perfusion.contrast).mean() > _UNUSABLE_PCT:
        yield Finding("speckle", "failed", "Too little of the image is well exposed to measure.")
    elif not (metrics["tissue_contrast"] or metrics["vessel_contrast"]):
        yield Finding("speckle", "failed", "The contrast is zero. Give raw frames of laser speckle.")
    if perfusion.unlit_level > 1:
        yield Finding(
            "dark_level",
            "warning",
            f"Unlit parts read about {perfusion.unlit_level + settings.dark_level:.0f}, and such an offset "
            "lowers contrast. Set 'speckle.dark_level' to what the camera reads with the laser off.",
        )
    wanted = min(4 * perfusion.binning + 1, WIDEST_WINDOW)
    if perfusion.binning > 1 and settings.contrast != "temporal" and settings.window < wanted:
        yield Finding(
            "speckle_size",
            "warning",
            "The window holds too few of these large speckles, so contrast reads low. "
            f"Set 'speckle.window' to {wanted}.",
        )


def _colour_picture(image: np.ndarray, title: str) -> np.ndarray:
    """Values from zero up in colour and NaN in grey, above a key."""
    # Small images are enlarged, to make room for the key's text.
    zoom = max(1, pictures.PICTURE_SIDE_PX // max(image.shape))
    small = cv2.resize(pictures.shrink(image), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_NEAREST)
    known = ~np.isnan(small)
    top = float(np.percentile(small[known], 99.5)) if known.any() else 0.0
    scaled = np.nan_to_num(small) / (top or 1)
    ramp = np.tile(np.linspace(0, 1, small.shape[1]), (_KEY_PX, 1))
    picture = cv2.applyColorMap(
        (255 * np.vstack([scaled, ramp]).clip(0, 1)).astype(np.uint8), cv2.COLORMAP_VIRIDIS
    )
    picture[:-_KEY_PX][~known] = 128
    picture[-_KEY_PX : -_KEY_PX // 3] = 255
    label = f"{title}, from 0 to {top:.3g}"
    cv2.putText(
        picture, label, (4, len(small) + 18), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (40, 40, 40), 1, cv2.LINE_AA
    )
    return picture

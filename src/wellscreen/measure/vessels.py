"""Measures a stack's vessel network."""

import numpy as np

from wellscreen import pictures
from wellscreen.images.write import tiff_bytes
from wellscreen.measure.sample import Sample
from wellscreen.readings import Finding, Reading
from wellscreen.vessels import export
from wellscreen.vessels.analysis import analyse_vessels
from wellscreen.vessels.network import Network
from wellscreen.vessels.settings import VesselSettings

_WIDEST_DIAMETERS = 2.5
_COARSEST_STEP_DIAMETERS = 2.0


def measure(sample: Sample, settings: VesselSettings) -> Reading:
    projection = sample.projection
    assert projection is not None
    needs_planes = settings.method == "sato" or settings.dimensions == 3
    network = analyse_vessels(
        sample.planes() if needs_planes else projection,
        pixel_size_um=sample.pixel_size_um,
        z_step_um=sample.stack.z_step_um,
        settings=settings,
        inside=sample.outline.mask(projection.shape) if sample.outline else None,
        device=sample.device,
    )
    reading = network_reading(network, projection, wants_files=sample.wants_files)
    reading.findings += _scale_findings(reading.metrics["mean_diameter_um"], sample.stack.z_step_um, settings)
    return reading


def _scale_findings(
    width_um: float | None, z_step_um: float | None, settings: VesselSettings
) -> list[Finding]:
    findings = []
    if width_um and width_um > _WIDEST_DIAMETERS * settings.diameter_um:
        message = (
            f"The vessels found are {width_um:.0f} µm wide on average, and 'vessels.diameter_um' is "
            f"{settings.diameter_um:g}. Look at the overlay: raise the setting if they are vessels, and "
            "don't trust their length if they are a sheet of cells."
        )
        findings.append(Finding("vessel_width", "warning", message))
    if settings.dimensions == 3 and z_step_um and z_step_um > _COARSEST_STEP_DIAMETERS * settings.diameter_um:
        message = (
            f"Planes {z_step_um:g} µm apart can miss or join vessels {settings.diameter_um:g} µm wide. "
            "Take closer planes, or use 'vessels.dimensions: 2'."
        )
        findings.append(Finding("vessel_z_step", "warning", message))
    return findings


def network_reading(network: Network, image: np.ndarray, *, wants_files: bool) -> Reading:
    """A network's metrics, branches and files. `image` is the 2D view that it was found in."""
    reading = Reading(network.metrics, tables={"branches": network.branches})
    if not network.searched_area_um2:
        message = "None of this image lies inside the well, so it has no vessel density."
        reading.findings.append(Finding("outside_well", "warning", message))
    if wants_files:
        mask = network.mask(image.shape)
        reading.files = {
            "overlay.jpg": pictures.jpeg(export.overlay(network, image, mask)),
            "barcode.jpg": pictures.jpeg(export.barcode_picture(network)),
            "graph.graphml": export.graphml(network),
            **_mask_file(network, mask),
        }
    return reading


def _mask_file(network: Network, mask: np.ndarray) -> dict[str, bytes]:
    if mask.ndim == 2:
        return {"mask.png": pictures.mask_png(mask)}
    pixel_size_um = float(network.spacing_um[-1] * network.cleaned.shape[-1] / mask.shape[-1])
    z_step_um = float(network.spacing_um[0])
    return {"mask.tif": tiff_bytes(mask * np.uint8(255), pixel_size_um=pixel_size_um, z_step_um=z_step_um)}

"""From an image or a stack to a measured vessel network."""

from collections.abc import Iterable
from itertools import chain, islice

import numpy as np

from wellscreen.errors import ImageError, UserError
from wellscreen.projection.methods import project
from wellscreen.schema import Device
from wellscreen.vessels.network import Network, trace_network
from wellscreen.vessels.sato import segment_by_sato
from wellscreen.vessels.segmentation import Probability, segment, segment_volume
from wellscreen.vessels.settings import VesselSettings

# Planes are segmented one by one, which leaves a rough surface that would sprout twigs.
_VOLUME_BLUR_PX = (0.4, 0.7, 0.7)
_DEFAULTS = VesselSettings()


def analyse_vessels(
    image: np.ndarray | Iterable[np.ndarray],
    *,
    pixel_size_um: float,
    z_step_um: float | None = None,
    settings: VesselSettings = _DEFAULTS,
    inside: np.ndarray | None = None,
    device: Device = "cpu",
) -> Network:
    """Segment, trace and measure bright vessels on a dark background.

    `image` is (row, column), (plane, row, column), or its planes one at a time. In 2D the U-Net sees a
    stack's default projection. `inside` is a boolean image outside which nothing counts.
    """
    is_plane = isinstance(image, np.ndarray) and image.ndim == 2
    planes = np.asarray(image)[None] if is_plane else image
    if settings.dimensions == 3:
        planes = _checked_stack(planes, z_step_um)
    found = _segment(planes, pixel_size_um, z_step_um or 0.0, settings, device)
    if settings.dimensions == 3:
        from scipy.ndimage import gaussian_filter

        gaussian_filter(found.values, _VOLUME_BLUR_PX, output=found.values)
    return trace_network(
        found.values, pixel_size_um=found.pixel_size_um, z_step_um=z_step_um, settings=settings, inside=inside
    )


def _checked_stack(planes: Iterable[np.ndarray], z_step_um: float | None) -> Iterable[np.ndarray]:
    first_two = list(islice(rest := iter(planes), 2))
    if len(first_two) < 2:
        raise ImageError(
            "'vessels.dimensions: 3' needs a stack, not a single plane. Use 'vessels.dimensions: 2'."
        )
    if not z_step_um:
        raise UserError(
            "'vessels.dimensions: 3' needs the distance between planes, which the files don't give. "
            "Set 'z_step_um' (--z-step-um), or use 'vessels.dimensions: 2'."
        )
    return chain(first_two, rest)


def _segment(
    planes: Iterable[np.ndarray],
    pixel_size_um: float,
    z_step_um: float,
    settings: VesselSettings,
    device: Device,
) -> Probability:
    if settings.method == "sato":
        return segment_by_sato(
            planes,
            pixel_size_um=pixel_size_um,
            diameter_um=settings.diameter_um,
            keep_planes=settings.dimensions == 3,
        )
    if settings.dimensions == 3:
        return segment_volume(
            planes,
            pixel_size_um=pixel_size_um,
            z_step_um=z_step_um,
            diameter_um=settings.diameter_um,
            model=settings.model,
            device=device,
        )
    if isinstance(planes, np.ndarray) and len(planes) == 1:
        image = planes[0]
    else:
        image = project(planes, pixel_size_um=pixel_size_um)
    return segment(
        image,
        pixel_size_um=pixel_size_um,
        diameter_um=settings.diameter_um,
        model=settings.model,
        device=device,
    )

"""Projects the stacks of one well, and finds the outline that each field's channels and reads share."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from wellscreen.coverage.outline import find_outline
from wellscreen.errors import ImageError
from wellscreen.images.read import read_planes
from wellscreen.images.stack import Stack
from wellscreen.images.write import tiff_bytes
from wellscreen.measure.sample import Projected, pixel_size_of
from wellscreen.projection.quality import project_and_check
from wellscreen.projection.settings import ProjectionSettings
from wellscreen.readings import Reading, unreadable


def project_field(stacks: Sequence[Stack], settings: ProjectionSettings, *, in_well: bool) -> list[Projected]:
    """The projections of one field's channels and reads, in the order given."""
    results = [_project(stack, settings) for stack in stacks]
    if not in_well:
        return results
    # Channels taken with another binning can't be laid over each other.
    views = defaultdict(list)
    for stack, result in zip(stacks, results, strict=True):
        if result.image is not None:
            sharp = _in_focus(stack, result.image, settings)
            views[sharp.shape, round(pixel_size_of(stack), 3)].append((result, sharp))
    for (_, pixel_size_um), view in views.items():
        outline = find_outline([image for _, image in view], pixel_size_um=pixel_size_um)
        for result, _ in view:
            result.outline = outline
    return results


def _in_focus(stack: Stack, projection: np.ndarray, settings: ProjectionSettings) -> np.ndarray:
    """Other projections blur the inner wall away, and the counted area must not depend on them."""
    if settings.method == "focus" or len(stack.planes) == 1:
        return projection
    image = _project(stack, ProjectionSettings()).image
    return projection if image is None else image


def projection_tiff(stack: Stack, image: np.ndarray) -> bytes:
    return tiff_bytes(image, pixel_size_um=pixel_size_of(stack))


def _project(stack: Stack, settings: ProjectionSettings) -> Projected:
    try:
        pixel_size_um = pixel_size_of(stack)
        image, findings = project_and_check(
            read_planes(stack), pixel_size_um=pixel_size_um, saturation=stack.saturation, settings=settings
        )
    except ImageError as error:
        return Projected(None, unreadable(str(error)))
    return Projected(image, Reading(findings=findings))

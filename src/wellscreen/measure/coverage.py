"""Coverage of one stack, as a Reading."""

import numpy as np

from wellscreen import pictures
from wellscreen.coverage.area import Coverage, measure_coverage
from wellscreen.coverage.metrics import METRICS
from wellscreen.coverage.plate import OUTLINE_CHECK, for_recount
from wellscreen.coverage.settings import CoverageSettings
from wellscreen.measure.sample import Sample
from wellscreen.projection.quality import is_unexposed
from wellscreen.readings import Finding, Reading


def measure(sample: Sample, settings: CoverageSettings) -> Reading:
    image = sample.projection
    assert image is not None
    found = measure_coverage(
        image, pixel_size_um=sample.pixel_size_um, well=sample.outline or "none", settings=settings
    )
    reading = Reading({metric.name: getattr(found, metric.name) for metric in METRICS})
    # The projection's checks have reported this already.
    if is_unexposed(image, sample.stack.saturation):
        reading.metrics = dict.fromkeys(reading.metrics)
    elif sample.outline:
        reading.carry = for_recount(sample.outline, found.cells)
    if found.outline.is_doubtful:
        message = "The well's wall was faint or blurred, so its outline may be off. Check the overlay."
        reading.findings.append(Finding(OUTLINE_CHECK, "warning", message))
    if found.may_be_confluent:
        message = (
            "A few dark places were taken for dust or shadows. "
            "If they are the last gaps in a sheet of cells, its coverage is near 100%. Check the overlay."
        )
        reading.findings.append(Finding("confluence", "warning", message))
    elif found.has_busy_background:
        message = (
            "The background is full of edges. If they are a sheet of dim cells, coverage reads low; "
            "if they are halos from the projection, it may read high. Check the overlay."
        )
        reading.findings.append(Finding("busy_background", "warning", message))
    if sample.wants_files:
        reading.files = {"mask.png": pictures.mask_png(found.cells), "overlay.jpg": _overlay(image, found)}
    return reading


def _overlay(image: np.ndarray, found: Coverage) -> bytes:
    picture = pictures.backdrop(image)
    pictures.draw_edges(picture, found.cells, pictures.ORANGE)
    pictures.draw_edges(picture, found.counted, pictures.SKY_BLUE)
    return pictures.jpeg(picture)

"""What is reported about laser speckle: flow, and the vessel network under its usual names."""

from collections.abc import Sequence

from wellscreen.readings import Metric, Pooling, Reading, weighted_by
from wellscreen.vessels.metrics import METRICS as NETWORK_METRICS

_IN_VESSELS = weighted_by("vessel_area_um2")


def _by_field(name: str, readings: Sequence[Reading]) -> float | None:
    """Fields count alike. Their searched areas are no weights here, as they lack what was left out."""
    values = [value for reading in readings if (value := reading.metrics.get(name)) is not None]
    return sum(values) / len(values) if values else None


def _in_tissue(name: str, readings: Sequence[Reading]) -> float | None:
    def tissue_um2(metrics: dict[str, float | None]) -> float:
        return 1e6 * (metrics.get("searched_area_mm2") or 0) - (metrics.get("vessel_area_um2") or 0)

    parts = [Reading({**reading.metrics, "tissue": tissue_um2(reading.metrics)}) for reading in readings]
    return weighted_by("tissue")(name, parts)


def _flow_of(contrast: str, pool: Pooling) -> Pooling:
    """From the pooled contrast, as in one field: a mean of 1/K² would lean towards the fastest."""
    return lambda _, readings: mean**-2 if (mean := pool(contrast, readings)) else None


_VESSEL_FLOW, _TISSUE_FLOW = _flow_of("vessel_contrast", _IN_VESSELS), _flow_of("tissue_contrast", _in_tissue)

METRICS: tuple[Metric, ...] = (
    Metric("vessel_contrast", "ratio", "Mean speckle contrast K in vessels. Faster is lower.", _IN_VESSELS),
    Metric("vessel_flow_index", "relative", "1/K² of the vessels' mean contrast.", _VESSEL_FLOW),
    Metric("tissue_contrast", "ratio", "Mean speckle contrast K outside vessels.", _in_tissue),
    Metric("tissue_flow_index", "relative", "1/K² of the tissue's mean contrast.", _TISSUE_FLOW),
    Metric("vessel_depth_um", "µm", "Mean depth of vessels, if 'speckle.model' gives depth.", _IN_VESSELS),
    Metric("dark_pct", "%", "Share of the image that is left out as too dark.", _by_field),
    Metric("saturated_pct", "%", "Share of the image that is left out as saturated.", _by_field),
    *NETWORK_METRICS,
)

"""The invasion metrics, and how the fields of a well are pooled."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from wellscreen.readings import Metric, Pooling, Reading, largest, summed, weighted_by

DEPTH_PERCENTILE = 95
# The key of `depth_counts` in a reading's `carry`.
DEPTH_COUNTS = "depth_counts"


def depth_counts(depths_um: Iterable[float], weights: Iterable[float]) -> dict[str, float]:
    """The number of cells at each whole µm: enough to pool percentiles, however many cells there are."""
    counts: dict[int, float] = defaultdict(float)
    for depth_um, weight in zip(depths_um, weights, strict=True):
        counts[round(depth_um)] += weight
    return {str(depth_um): round(count, 2) for depth_um, count in sorted(counts.items())}


def depth_percentile(depths_um: Sequence[float], weights: Sequence[float], percent: int) -> float:
    """The usual, interpolated percentile, as if each depth were repeated its weight (1 or more) of times."""
    import numpy as np

    order = np.argsort(depths_um)
    counts = np.take(weights, order)
    ends = counts.cumsum()
    ranks = np.column_stack([ends - counts, ends - 1]).ravel()
    return float(np.interp(percent / 100 * ranks[-1], ranks, np.take(depths_um, order).repeat(2)))


def _pooled_percentile(percent: int) -> Pooling:
    def pool(name: str, readings: Sequence[Reading]) -> float | None:
        counts = [pair for reading in readings for pair in reading.carry.get(DEPTH_COUNTS, {}).items()]
        if len(counts) < 2 or len(readings) < 2:
            return largest(name, readings)
        return depth_percentile(
            [float(depth) for depth, _ in counts], [count for _, count in counts], percent
        )

    return pool


METRICS = (
    Metric(
        "invasion_depth_um",
        "µm",
        f"The {DEPTH_PERCENTILE}th percentile of the cells' depths below the gel's surface.",
        _pooled_percentile(DEPTH_PERCENTILE),
    ),
    Metric(
        "invaded_fraction",
        "fraction",
        "The share of cells deeper than `invasion.threshold_um`.",
        weighted_by("cell_count"),
    ),
    Metric("median_depth_um", "µm", "The median of the cells' depths.", _pooled_percentile(50)),
    Metric("cell_count", "count", "Cells found in focus. Touching cells may count as one.", summed),
    Metric(
        "deepest_plane_um",
        "µm",
        "The depth of Wiggin et al.: from the top plane to the deepest plane with cells in focus. "
        "It depends on where the stack starts.",
        largest,
    ),
)

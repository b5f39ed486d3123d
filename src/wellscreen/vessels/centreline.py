"""Refines a graph's segments beyond the pixel grid: their tips, their course and their width."""

import numpy as np

from wellscreen.vessels.graph import arc_lengths, cut_back, leaving, tips
from wellscreen.vessels.multigraph import Edge, Graph
from wellscreen.vessels.regions import HALF, sample

_RAY_STEP_PX = 0.5
_WINDOW_PX = 2.5
_WINDOW_RADII = 1.2
# Where the radius falls faster than this along the path, the path has entered the vessel's end cap.
_CAP_SLOPE = 0.5


def refine(graph: Graph, probability: np.ndarray, spacing_um: np.ndarray) -> None:
    """Smooth every segment, and give it `along` and `diameter` for each point, and its `length`."""
    ends = tips(graph)
    for tip, edge in ends:
        _trim_cap(edge, tip)
    edges = [edge for *_, edge in graph.edges()]
    for a, b, edge in graph.edges():
        if probability.ndim == 3:
            _centre_in_z(edge, probability, spacing_um)
        _smooth(edge, spacing_um, is_ring=a == b and graph.degree(a) == 2)
    if ends:
        _extend_tips(ends, probability, spacing_um)
    for a, b, edge in graph.edges():
        edge["along"] = arc_lengths(edge["path"])
        edge["length"] = float(edge["along"][-1])
        graph.nodes[a]["point"], graph.nodes[b]["point"] = leaving(edge, a)[0], leaving(edge, a)[-1]
    if edges:
        _measure_widths(edges, probability, spacing_um)
    for junction in (node for node in graph.nodes if graph.degree(node) > 2):
        for *_, edge in graph.edges([junction]):
            # Inside a junction a segment has no walls of its own, so it keeps the width it arrives with.
            diameter = leaving(edge, junction, "diameter")
            inside = min(round(graph.nodes[junction]["radius"] / spacing_um[-1]), len(diameter) // 2)
            diameter[:inside] = diameter[inside]


def _trim_cap(edge: Edge, tip: int) -> None:
    """A vessel ends at the centre of its rounded end, wherever in the cap the skeleton happened to stop."""
    path, radius = leaving(edge, tip), leaving(edge, tip, "radius")
    half = len(path) // 2
    cut_back(edge, tip, int((radius[:half] - _CAP_SLOPE * arc_lengths(path[:half])).argmax()))


def _centre_in_z(edge: Edge, probability: np.ndarray, spacing_um: np.ndarray) -> None:
    """Put a vessel that fills two planes between them, or its path would hop from one to the other."""
    plane, row, column = np.rint(edge["path"] / spacing_um).astype(int).T
    around = plane + np.array([[-1], [0], [1]])
    exists = (around >= 0) & (around < len(probability))
    weights = (probability[around * exists, row, column] * exists).astype(float) ** 2 + 1e-9
    height = (around * weights).sum(axis=0) / weights.sum(axis=0) * spacing_um[0]
    edge["path"] = np.column_stack([height, edge["path"][:, 1:]])


def _smooth(edge: Edge, spacing_um: np.ndarray, *, is_ring: bool) -> None:
    """A moving average that takes out the grid's steps, keeps the ends in place and doesn't cut bends."""
    # The window follows the vessel's width, so the path is sampled evenly in windows and not in µm.
    window_um = np.maximum(_WINDOW_PX * spacing_um[-1], _WINDOW_RADII * edge["radius"])
    along = arc_lengths(edge["path"])
    windows = np.concatenate([[0], np.cumsum(2 * np.diff(along) / (window_um[1:] + window_um[:-1]))])
    count = 2 + int(3 * windows[-1])
    points = _resampled(np.column_stack([edge["path"], edge["radius"]]), windows, count)
    sigma = np.maximum(1, _WINDOW_PX * spacing_um * windows[-1] / max(along[-1], 1e-9))

    # With its chord taken away and a mirror image added, an open path is periodic like a ring.
    chord = np.linspace(points[0, :-1], points[-1, :-1], count)
    bends = points[:, :-1] - chord
    period = bends[:-1] if is_ring else np.concatenate([bends[:-1], -bends[:0:-1]])
    frequency = np.fft.rfftfreq(len(period), max(windows[-1] / (count - 1), 1e-9))[:, None]
    gain = np.exp(-2 * (np.pi * frequency * sigma) ** 2)
    # Adding the smoothed remainder back undoes the shrinking of curves.
    period = np.fft.irfft(np.fft.rfft(period, axis=0) * gain * (2 - gain), len(period), axis=0)
    points[:, :-1] = chord + period[np.arange(count) % len(period)]

    along = arc_lengths(points[:, :-1])
    points = _resampled(points, along, 2 + int(along[-1] / spacing_um[-1]))
    edge["path"], edge["radius"] = points[:, :-1], points[:, -1]


def _resampled(rows: np.ndarray, places: np.ndarray, count: int) -> np.ndarray:
    even = np.linspace(0, places[-1], count)
    return np.column_stack([np.interp(even, places, column) for column in rows.T])


def _extend_tips(ends: list[tuple[int, Edge]], probability: np.ndarray, spacing_um: np.ndarray) -> None:
    """Carry each tip on to the centre of its cap, or to the frame if the vessel leaves the view."""
    pixel_um = spacing_um[-1]
    points = np.array([leaving(edge, tip)[0] for tip, edge in ends])
    behind = np.array([leaving(edge, tip)[:6][-1] for tip, edge in ends])
    radius = np.array([leaving(edge, tip, "radius")[:3].max() for tip, edge in ends])
    heading = _unit(points - behind)
    to_wall = _ray_lengths(probability, spacing_um, points, heading, 2 * radius + 3 * pixel_um)
    # Planes may be far apart, so a volume's frame is at its outer planes and not half a step beyond.
    frame = np.where(
        heading > 0, (np.array(probability.shape) - 1) * spacing_um + pixel_um / 2, -pixel_um / 2
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        to_frame = np.where(np.abs(heading) > 0.3, (frame - points) / heading, np.inf).min(axis=1)
    # The radius was measured to the middle of a background pixel.
    extra = np.where(to_frame <= to_wall, to_frame, to_wall - (radius - pixel_um / 2))
    for (tip, edge), point, length in zip(ends, points + heading * extra[:, None], extra, strict=True):
        if length > 0:
            at = 0 if edge["start"] == tip else len(edge["path"])
            edge["radius"] = np.insert(edge["radius"], at, leaving(edge, tip, "radius")[0])
            edge["path"] = np.insert(edge["path"], at, point, axis=0)


def _measure_widths(edges: list[Edge], probability: np.ndarray, spacing_um: np.ndarray) -> None:
    """The distance from wall to wall across the vessel, within the image plane."""
    points = np.concatenate([edge["path"] for edge in edges])
    heading = np.concatenate([np.gradient(edge["path"], axis=0) for edge in edges])
    angle = np.arctan2(heading[:, -2], heading[:, -1])
    across = np.zeros_like(points)
    across[:, -2], across[:, -1] = np.cos(angle), -np.sin(angle)
    # At a junction a ray would run on down the other vessel.
    limit = np.concatenate([edge["radius"] for edge in edges]) + 1.5 * spacing_um[-1]
    widths = sum(_ray_lengths(probability, spacing_um, points, side * across, limit) for side in (1, -1))
    ends = np.cumsum([len(edge["path"]) for edge in edges])
    for edge, diameter in zip(edges, np.split(np.maximum(widths, spacing_um[-1]), ends), strict=False):
        edge["diameter"] = diameter


def _ray_lengths(
    probability: np.ndarray,
    spacing_um: np.ndarray,
    points: np.ndarray,
    heading: np.ndarray,
    limit: np.ndarray,
) -> np.ndarray:
    """How far each point can go along its heading before it leaves the vessel, up to its limit."""
    step_um = _RAY_STEP_PX * spacing_um[-1]
    before = sample(probability, points / spacing_um)
    lengths = np.where(before >= HALF, limit, 0.0)
    going = np.flatnonzero(lengths)
    before, distance = before[going], 0.0
    while len(going):
        distance += step_um
        now = sample(probability, (points[going] + distance * heading[going]) / spacing_um)
        left = now < HALF
        lengths[going[left]] = distance - step_um * (HALF - now[left]) / (before[left] - now[left])
        goes_on = ~left & (distance < limit[going])
        going, before = going[goes_on], now[goes_on]
    return np.minimum(lengths, limit)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)

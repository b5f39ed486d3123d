"""The geometry of an endothelial tube network in µm, and a cheap way to draw it. Points are (y, x)."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from wellscreen.simulate.chance import wave

_SUBPIXEL_BITS = 4
_OVERSAMPLE = 2


@dataclass(frozen=True)
class Tube:
    """A centreline (n, 2) with a radius at each point. With one point it is a round cell."""

    points_um: np.ndarray
    radii_um: np.ndarray
    brightness: float = 1.0

    @property
    def length_um(self) -> float:
        return float(np.linalg.norm(np.diff(self.points_um, axis=0), axis=1).sum())


@dataclass(frozen=True)
class TubeNetwork:
    tubes: tuple[Tube, ...]
    # Bright cell bodies along the tubes and in their junctions.
    bodies: tuple[Tube, ...]
    # What is not vessel: stray cells, clumps, and the beads that dead tubes leave.
    debris: tuple[Tube, ...]

    @property
    def total_length_um(self) -> float:
        return sum(tube.length_um for tube in self.tubes)


def grow_network(
    rng: np.random.Generator,
    *,
    size_um: tuple[float, float],
    health: float = 1.0,
    well_radius_um: float | None = None,
    spacing_um: float = 280.0,
    diameter_um: float = 25.0,
    strays_per_mm2: float = 5.0,
) -> TubeNetwork:
    """A mesh in a field of (height, width), kept within `well_radius_um` of the field's centre.

    `health` is the share of the mesh's tubes that live: at 0 only beads and clumps are left. With the same
    seed, a healthier network holds every tube of a sicker one. `spacing_um` is a typical tube's length.
    """

    def scatter(count: float) -> np.ndarray:
        points = rng.uniform(diameter_um, np.array(size_um) - diameter_um, (rng.poisson(count), 2))
        reach = np.inf if well_radius_um is None else well_radius_um - diameter_um
        return points[np.linalg.norm(points - np.array(size_um) / 2, axis=1) < reach]

    area_um2 = size_um[0] * size_um[1]
    nodes = _thin(scatter(2.2 * area_um2 / spacing_um**2), 0.55 * spacing_um)
    edges = _neighbours(nodes, 2.2 * spacing_um)
    hubs = diameter_um * rng.uniform(0.55, 1.1, len(nodes))
    frailty = (rng.permutation(len(edges)) + 0.5) / max(1, len(edges))
    debris = [stray_cell(rng, point, diameter_um) for point in scatter(strays_per_mm2 * area_um2 / 1e6)]
    tubes, bodies = [], []
    for (first, second), frail in zip(edges, frailty, strict=True):
        tube = cord(rng, nodes[first], nodes[second], diameter_um, (hubs[first], hubs[second]))
        cells, beads = cell_bodies(rng, tube), cell_bodies(rng, tube, gap_um=4 * diameter_um, rounded=True)
        if frail < health:
            tubes.append(tube)
            bodies += cells
        elif frail < health + 0.4:
            debris += beads
    living = set(edges[frailty < health].ravel())
    for index, (node, hub) in enumerate(zip(nodes, hubs, strict=True)):
        (bodies if index in living else debris).extend(clump(rng, node, hub, diameter_um))
    return TubeNetwork(tuple(tubes), tuple(bodies), tuple(debris))


def _thin(points: np.ndarray, gap: float) -> np.ndarray:
    kept = np.ones(len(points), bool)
    for index, point in enumerate(points):
        if kept[index]:
            kept[index + 1 :] &= np.linalg.norm(points[index + 1 :] - point, axis=1) >= gap
    return points[kept]


def _neighbours(nodes: np.ndarray, longest: float) -> np.ndarray:
    """The relative neighbourhood graph, whose edges never cross and meet at 60° or more."""
    distances = np.linalg.norm(nodes[:, None] - nodes, axis=2)
    pairs = np.argwhere(np.triu(distances < longest, 1))
    detours = np.maximum(distances[pairs[:, 0]], distances[pairs[:, 1]]).min(axis=1, initial=np.inf)
    return pairs[detours >= distances[pairs[:, 0], pairs[:, 1]]]


def cord(
    rng: np.random.Generator,
    start_um: np.ndarray,
    end_um: np.ndarray,
    diameter_um: float,
    end_radii_um: tuple[float, float],
) -> Tube:
    """A nearly straight, uneven tube that flares or tapers to the given radii at its ends."""
    span = end_um - start_um
    length = float(np.hypot(*span))
    along = np.linspace(0, 1, 3 + int(2 * length / diameter_um))
    sway = np.sin(np.pi * along) * (
        rng.normal(0, 0.05) + 0.15 * diameter_um / length * wave(rng, len(along), 6)
    )
    points = start_um + along[:, None] * span + sway[:, None] * [span[1], -span[0]]
    radii = diameter_um / 2 * np.exp(rng.normal(-0.1, 0.2) + 0.16 * wave(rng, len(along), 4))
    for distance, radius in zip((along, 1 - along), end_radii_um, strict=True):
        radii += (radius - radii) * np.exp(-distance * length / (rng.uniform(0.8, 1.8) * diameter_um))
    return Tube(points, radii, rng.uniform(0.35, 0.7))


def spindle(
    centre_um: np.ndarray, angle: float, length_um: float, radius_um: float, brightness: float
) -> Tube:
    along = np.linspace(-1, 1, 7)
    points = centre_um + along[:, None] * length_um / 2 * np.array([np.sin(angle), np.cos(angle)])
    return Tube(points, radius_um * (1 - 0.75 * along**2), brightness)


def stray_cell(rng: np.random.Generator, centre_um: np.ndarray, diameter_um: float) -> Tube:
    radius = diameter_um * rng.uniform(0.2, 0.5)
    length = radius * (rng.uniform(2, 5) if rng.random() < 0.3 else rng.uniform(0.1, 1))
    return spindle(centre_um, rng.uniform(0, np.pi), length, radius, rng.uniform(0.3, 1.3))


def cell_bodies(
    rng: np.random.Generator, tube: Tube, *, gap_um: float | None = None, rounded: bool = False
) -> list[Tube]:
    """Bright swellings along a tube, about `gap_um` apart. Dying cells are `rounded`."""
    gap_um = gap_um or 7 * float(np.median(tube.radii_um))
    count = max(1, round(tube.length_um / gap_um))
    places = (np.arange(count) + rng.uniform(0.25, 0.75, count)) / count
    bodies = []
    for index in (places * (len(tube.points_um) - 1)).astype(int):
        dy, dx = tube.points_um[index + 1] - tube.points_um[index]
        radius = float(np.median(tube.radii_um)) * rng.uniform(0.6, 1.1)
        length = radius * (rng.uniform(0.2, 1.5) if rounded else rng.uniform(2, 5))
        bodies.append(
            spindle(tube.points_um[index], np.arctan2(dy, dx), length, radius, rng.uniform(0.6, 1.3))
        )
    return bodies


def clump(
    rng: np.random.Generator, centre_um: np.ndarray, radius_um: float, diameter_um: float
) -> list[Tube]:
    """Round cells heaped within about `radius_um` of a point."""
    count = 1 + rng.poisson(3 * (radius_um / diameter_um) ** 2)
    return [
        Tube(point[None], diameter_um * rng.uniform(0.25, 0.5, 1), rng.uniform(0.6, 1.5))
        for point in rng.normal(centre_um, 0.35 * radius_um, (count, 2))
    ]


def paint(
    tubes: Iterable[Tube], shape: tuple[int, int], *, pixel_size_um: float, flat: bool = False
) -> np.ndarray:
    """Each pixel's brightest tube, as float32; with `flat`, the share of the pixel that tubes cover."""
    canvas = np.zeros((shape[0] * _OVERSAMPLE, shape[1] * _OVERSAMPLE), np.float32)
    scale, unit = _OVERSAMPLE / pixel_size_um, 1 << _SUBPIXEL_BITS
    for tube in sorted(tubes, key=lambda tube: tube.brightness):
        value = 1.0 if flat else float(tube.brightness)
        points = (tube.points_um[:, ::-1] * scale - 0.5) * unit
        # OpenCV also fills the pixels that an outline only touches.
        radii = np.maximum(tube.radii_um * scale - 0.45, 0) * unit
        for end in {0, len(points) - 1}:
            centre = points[end].round().astype(int).tolist()
            cv2.circle(canvas, centre, round(radii[end]), value, cv2.FILLED, cv2.LINE_8, _SUBPIXEL_BITS)
        if len(points) > 1:
            steps = np.diff(points, axis=0, prepend=points[:1], append=points[-1:])
            heading = steps[1:] + steps[:-1]
            side = heading[:, ::-1] * [1, -1] * (radii / (np.hypot(*heading.T) + 1e-9))[:, None]
            outline = np.concatenate([points + side, (points - side)[::-1]]).round().astype(np.int32)
            cv2.fillPoly(canvas, [outline], value, cv2.LINE_8, _SUBPIXEL_BITS)
    return cv2.resize(canvas, shape[::-1], interpolation=cv2.INTER_AREA)

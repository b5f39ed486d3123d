"""Training images of endothelial tubes in a gel, seen through a wide-field microscope."""

import cv2
import numpy as np

from wellscreen.simulate.chance import between, wave
from wellscreen.simulate.tubes import Tube, TubeNetwork, cell_bodies, clump, cord, grow_network, spindle
from wellscreen.simulate.vessel_clutter import bubble, rim, scattered_cells
from wellscreen.simulate.vessel_optics import (
    SHAPE,
    SIDE,
    Scene,
    blur,
    cloud,
    defocus,
    draw,
    grow,
    outline,
    project,
    record,
    step,
)
from wellscreen.vessels.regions import regions_holding

# Networks grow on a larger canvas, so that they run out of the picture.
_MARGIN = 32
_CANVAS = SIDE + 2 * _MARGIN


def gel_projection(rng: np.random.Generator, *, with_vessels: bool = True) -> Scene:
    light, mask = _specimen(rng, with_vessels)
    light = _in_focus(rng, light)
    overexposed = rng.random() < 0.4
    white = between(rng, 0.06, 0.4) if overexposed else between(rng, 0.5, 2.5)
    # No one exposes for so long that the halos saturate too.
    white = max(white, float(blur(light[::4, ::4], 5).max()) * rng.uniform(0.9, 2))
    noise = white * between(rng, 0.005 if overexposed else 0.001, 0.045)
    level = white * (rng.uniform(0.1, 0.55) if overexposed else between(rng, 0.02, 0.4))
    # People outline a saturated tube where its glow ends.
    mask = np.maximum(mask, grow(mask, 3) * step(5 * (light / (white - level) - 0.55)) * overexposed)
    light, hidden = _in_well(rng, light, level, white)
    shares = [0.9, 0.1, 0, 0] if overexposed else [0.62, 0.13, 0.19, 0.06]
    light = project(rng, light, noise, rng.choice(["focus", "plane", "max", "mean"], p=shares))
    planes = record(rng, light[None], noise=noise, white=white, retouched=overexposed)
    return Scene(planes, mask * (1 - hidden) * (blur(planes[0], 1.5) > 0.005))


def _in_well(
    rng: np.random.Generator, light: np.ndarray, level: float, white: float
) -> tuple[np.ndarray, np.ndarray]:
    """The light with the gel's glow and perhaps a rim and a bubble, and the area that those hide."""
    light = light + level * np.exp(
        rng.uniform(0, 0.2) * cloud(rng, 120) + between(rng, 0.003, 0.05) * cloud(rng, 10)
    )
    hidden = np.zeros(SHAPE, np.float32)
    for _ in range(rng.choice(3, p=[0.55, 0.25, 0.2])):
        light, inside = bubble(rng, light, white)
        hidden = np.maximum(hidden, inside)
    if rng.random() < 0.42:
        light, beyond = rim(rng, light, level, white)
        hidden = np.maximum(hidden, beyond)
    return light, hidden


def gel_section(rng: np.random.Generator) -> Scene:
    """Three planes of a wide-field stack. A tube is marked only in the planes nearest to its focus."""
    spread = between(rng, 1.2, 8)
    white = between(rng, 0.4, 2.5)
    planes, mask = np.zeros((3, *SHAPE), np.float32), np.zeros(SHAPE, np.float32)
    for _ in range(rng.integers(1, 3)):
        light, vessels = _specimen(rng, with_vessels=rng.random() < 0.85)
        light = _in_focus(rng, light)
        depth = rng.normal(0, 0.6 if rng.random() < 0.6 else 3) + rng.uniform(0, 1.2) * cloud(rng, 120)
        ladder = np.stack([defocus(light, spread * distance) for distance in (0, 0.5, 1, 2, 4, 8)])
        for index, plane in enumerate(planes):
            rung = np.interp(np.abs(depth + 1 - index), (0, 0.5, 1, 2, 4, 8), range(6)).astype(np.float32)
            plane += (ladder * np.maximum(1 - np.abs(rung - np.arange(6)[:, None, None]), 0)).sum(axis=0)
        mask = np.maximum(mask, vessels * (np.abs(depth) < 0.7))
    background, hidden = _in_well(rng, planes.mean(axis=0) / 4, white * between(rng, 0.02, 0.4), white)
    planes = planes * (1 - hidden) + blur(background, between(rng, 0.3, 3))
    return Scene(
        record(rng, planes, noise=white * between(rng, 0.002, 0.05), white=white), mask * (1 - hidden)
    )


def _in_focus(rng: np.random.Generator, light: np.ndarray) -> np.ndarray:
    sharp = blur(light, rng.uniform(0.35, 0.85))
    soft = step(cloud(rng, 70) - 0.8)
    sharp += soft * (blur(sharp, rng.uniform(0.5, 1.9)) - sharp)
    return sharp + between(rng, 0.03, 0.5) * blur(light, between(rng, 2, 8))


def _specimen(rng: np.random.Generator, with_vessels: bool) -> tuple[np.ndarray, np.ndarray]:
    diameter = 4.0 * rng.lognormal(0, 0.22)
    if not with_vessels:
        return scattered_cells(rng, int(between(rng, 15, 500)), diameter), np.zeros(SHAPE, np.float32)
    network = grow_network(
        rng,
        size_um=(_CANVAS, _CANVAS),
        health=rng.uniform(0.6, 1) if rng.random() < 0.65 else rng.uniform(0.15, 0.6),
        spacing_um=diameter * between(rng, 8, 22),
        diameter_um=diameter,
        strays_per_mm2=0,
    )
    light, mask = (layer[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN] for layer in _network(rng, network, diameter))
    cells = scattered_cells(rng, int(between(rng, 2, 50)), diameter)
    return np.maximum(light, cells), _with_touching(mask, cells)


def _network(
    rng: np.random.Generator, network: TubeNetwork, diameter: float
) -> tuple[np.ndarray, np.ndarray]:
    def field(period: float) -> np.ndarray:
        return cloud(rng, period, _CANVAS)

    shoots = _shoots(rng, network.tubes, diameter)
    tubes = [_necked(rng, tube) for tube in (*network.tubes, *shoots)]
    tubes += _hubs(rng, network.tubes, diameter)
    bodies = [*network.bodies, *(body for tube in shoots for body in cell_bodies(rng, tube))]
    swelling = rng.uniform(0.9, 1.5)
    bodies = [Tube(b.points_um, b.radii_um * swelling, b.brightness) for b in bodies if rng.random() < 0.8]
    cords = draw(tubes, side=_CANVAS)
    mask = outline(tubes, margin=0.25, thinnest=1.65, side=_CANVAS)
    # Cells fill the crooks of junctions, and in places spread as sheets.
    crooks = blur(mask, diameter * rng.uniform(0.5, 1.1)) - 0.5
    sheets = blur(mask, 1.6 * diameter) - 0.5 + rng.uniform(0, 0.16) * field(45) + 0.03 * field(7)
    webs = step(12 * np.maximum(crooks, sheets))
    cords = np.maximum(cords, webs * rng.uniform(0.2, 0.6) * np.exp(0.3 * field(8)))
    # A thick part holds more dye than a thin one, and some cells much more than others.
    cords *= 1 + rng.uniform(0, 2) * (blur(cords, 1.5) - 0.25)
    cords += rng.uniform(0, 1.2) * blur(mask, 1.5) ** 2 * np.maximum(field(rng.uniform(4, 8)) - 0.7, 0)
    # Tubes fade in places, and where they fade altogether they are broken.
    alive = step(blur(mask, 3) * 4 - 2) + step((field(rng.uniform(10, 30)) + rng.uniform(1.5, 4)) / 1.2)
    cords *= (
        np.minimum(alive, 1)
        * between(rng, 0.25, 1.2)
        * np.exp(rng.uniform(0.1, 0.45) * field(rng.uniform(8, 25)))
    )
    nuclei = draw(bodies, side=_CANVAS)
    mask = np.maximum.reduce([np.maximum(mask, webs) * (alive > 0.2), step(4 * blur(nuclei, 0.6) - 1)])
    debris = draw([*network.debris, *_threads(rng, diameter)], side=_CANVAS)
    light = np.maximum(cords + rng.uniform(0.2, 1.2) * blur(nuclei, 0.6), debris)
    light *= np.exp(rng.uniform(0.03, 0.2) * field(rng.uniform(2.5, 6)) + rng.uniform(0, 0.45) * field(70))
    return light, _with_touching(_without_fragments(mask, rng.uniform(24, 46)), debris)


def _hubs(rng: np.random.Generator, tubes: tuple[Tube, ...], diameter: float) -> list[Tube]:
    """Broad junctions, where many cells have gathered: a flat base, heaped cells and spikes."""
    parts = []
    for index in rng.permutation(len(tubes))[: rng.poisson(between(rng, 1, 8))]:
        centre, reach = tubes[index].points_um[0], diameter * between(rng, 1.2, 3.5)
        for end in rng.normal(centre, 1.6 * reach, (rng.integers(2, 6), 2)):
            parts.append(cord(rng, centre, end, 0.8 * reach, (reach * rng.uniform(0.5, 0.9), 1.2)))
        parts += clump(rng, centre, reach * rng.uniform(0.4, 1.2), diameter)
    return parts


def _necked(rng: np.random.Generator, tube: Tube) -> Tube:
    """Between cell bodies a tube thins to a thread."""
    count = len(tube.radii_um)
    narrowing = step(wave(rng, count, 7) / 2 + 0.1) * np.sin(np.linspace(0, np.pi, count))
    slimming = rng.uniform(0.45, 0.8) if rng.random() < 0.3 else 1
    radii = slimming * tube.radii_um * (1 - rng.uniform(0, 0.7) * narrowing)
    return Tube(tube.points_um, np.maximum(radii, 0.5), tube.brightness)


def _shoots(rng: np.random.Generator, tubes: tuple[Tube, ...], diameter: float) -> list[Tube]:
    """Blind sprouts, and second tubes that run beside the first."""
    shoots, sprouting = [], rng.uniform(0.1, 0.9)
    for tube in tubes:
        if rng.random() < sprouting:
            start = tube.points_um[rng.choice([0, -1, int(rng.integers(len(tube.points_um)))])]
            angle, length = rng.uniform(0, 2 * np.pi), diameter * between(rng, 2.5, 12)
            end = start + length * np.array([np.sin(angle), np.cos(angle)])
            ends = (diameter * rng.uniform(0.4, 1), diameter * rng.uniform(0.15, 0.55))
            shoots.append(cord(rng, start, end, diameter * rng.uniform(0.6, 1), ends))
        if rng.random() < 0.15:
            start, end = tube.points_um[[0, -1]] + rng.normal(0, [[0.3], [2.5]], (2, 2)) * diameter
            shoots.append(
                cord(rng, start, end, diameter * rng.uniform(0.6, 1.6), (diameter / 2, diameter / 2))
            )
    return shoots


def _threads(rng: np.random.Generator, diameter: float) -> list[Tube]:
    """What is too faint or short to count as a vessel: beads on a thread, and clumps with spikes."""
    parts = []
    for start in rng.uniform(0, _CANVAS, (rng.poisson(between(rng, 1, 8)), 2)):
        tube = cord(
            rng, start, start + rng.normal(0, 6 * diameter, 2), diameter * rng.uniform(0.5, 1), (1, 1)
        )
        parts.append(Tube(tube.points_um, tube.radii_um * 0.5, between(rng, 0.004, 0.025)))
        parts += cell_bodies(rng, tube, gap_um=diameter * rng.uniform(3, 9), rounded=rng.random() < 0.5)
    for centre in rng.uniform(0, _CANVAS, (rng.poisson(2), 2)):
        parts += clump(rng, centre, diameter * between(rng, 0.7, 2), diameter)
        for end in rng.normal(centre, 2.2 * diameter, (rng.integers(4), 2)):
            parts.append(cord(rng, centre, end, 0.7 * diameter, (diameter * rng.uniform(0.5, 1.3), 0.5)))
    for start in rng.uniform(0, _CANVAS, (rng.poisson(1.5), 2)):
        for _ in range(rng.choice([1, 1, 2, 3])):
            parts += _chain(rng, rng.normal(start, 2 * diameter), diameter)
    return parts


def _chain(rng: np.random.Generator, start: np.ndarray, diameter: float) -> list[Tube]:
    """A few swollen cells end to end: what is left of a tube that has drawn back."""
    cells, heading, stretch = [], rng.uniform(0, 2 * np.pi), between(rng, 1, 5)
    for _ in range(rng.integers(2, 4 if stretch > 2.5 else 7)):
        radius = diameter * rng.uniform(0.5, 1.1)
        reach = (stretch / 2 + rng.uniform(0, 0.6)) * radius * np.array([np.sin(heading), np.cos(heading)])
        cells.append(spindle(start + reach, heading, stretch * radius, radius, between(rng, 0.4, 1.8)))
        start, heading = start + 2 * reach, heading + rng.normal(0, 0.9 / stretch)
    return cells


def _with_touching(mask: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """No one can tell a cell that lies against a tube from the tube's own."""
    bright = cells > 0.2
    touching = regions_holding(bright, bright & (mask > 0.5)) & (grow(mask, 10) > 0)
    return np.maximum(mask, step(4 * blur(touching.astype(np.float32), 0.6) - 1.3))


def _without_fragments(mask: np.ndarray, shortest: float) -> np.ndarray:
    _, labels, boxes, _ = cv2.connectedComponentsWithStats((mask > 0.3).astype(np.uint8))
    kept = np.hypot(boxes[:, cv2.CC_STAT_WIDTH], boxes[:, cv2.CC_STAT_HEIGHT]) >= shortest
    kept[0] = False
    return mask * grow(kept[labels].astype(np.uint8), 1)

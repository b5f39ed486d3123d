"""What a well holds besides vessels: its rim, bubbles and scattered cells."""

import cv2
import numpy as np

from wellscreen.simulate.chance import between, wave
from wellscreen.simulate.tubes import Tube, clump, spindle, stray_cell
from wellscreen.simulate.vessel_optics import SHAPE, SIDE, blur, cloud, draw, step

_ROWS, _COLUMNS = np.indices(SHAPE, dtype=np.float32)


def _polar(centre: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rows, columns = _ROWS - float(centre[0]), _COLUMNS - float(centre[1])
    return np.hypot(rows, columns), np.arctan2(rows, columns)


def _around(rng: np.random.Generator, angles: np.ndarray, radius: float, period: float) -> np.ndarray:
    """Noise that changes along a circle, and not with the distance from its centre."""
    values = wave(rng, int(2 * np.pi * radius) + 2, period).astype(np.float32)
    return values[((angles + np.pi) * radius).astype(int)]


def _ring(distance: np.ndarray, width: float) -> np.ndarray:
    return np.exp(-np.minimum((distance / width) ** 2, 30))


def rim(
    rng: np.random.Generator, light: np.ndarray, level: float, white: float
) -> tuple[np.ndarray, np.ndarray]:
    """The light with a well's wall across it, and the area beyond the wall.

    A wall is a dark or bright line, then a glowing band that mirrors the well, smeared, and then black.
    """
    radius, facing = between(rng, 150, 800), rng.uniform(-np.pi / 2, np.pi / 2)
    width = rng.uniform(20, 75) if rng.random() < 0.8 else between(rng, 2, 20)
    centre = SIDE / 2 - np.array([np.sin(facing), np.cos(facing)]) * (radius - rng.uniform(-30, 80))
    distance, angles = _polar(centre)
    beyond = distance - radius

    mirrored = (radius - beyond * rng.uniform(0.5, 2)) / distance
    places = [
        (axis - float(c)) * mirrored + float(c) for axis, c in zip((_ROWS, _COLUMNS), centre, strict=True)
    ]
    mirror = cv2.remap(light, places[1], places[0], cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)
    smears = [_smear(mirror, facing + turn, between(rng, 6, 35)) for turn in (0, np.pi / 2)]
    glow = (level * between(rng, 0.1, 1) + white * between(rng, 0.005, 0.2)) * np.exp(
        rng.uniform(0, 0.7) * cloud(rng, between(rng, 20, 80))
        + rng.uniform(0, 0.5) * _around(rng, angles, radius, between(rng, 2, 15)) * step(cloud(rng, 40))
        + rng.uniform(0, 0.15) * cloud(rng, between(rng, 2, 10))
    )
    band = glow + between(rng, 0.4, 1.3) * np.average(
        smears, axis=0, weights=np.float32(rng.uniform(0.01, 1, 2))
    )
    band += rng.uniform(0, 0.8) * (rng.random() < 0.3) * blur(mirror, between(rng, 2, 4))
    band += white * blur(draw(_glints(rng, centre, radius, facing, width)), between(rng, 0.5, 2.5))
    hidden = step(beyond / between(rng, 1, 6))
    light = light * (1 - hidden) + band * hidden
    for _ in range(rng.integers(0, 4)):
        place = rng.choice([rng.uniform(-12, 4), rng.uniform(0, width)])
        patchy = np.maximum(1 + rng.uniform(0, 1.5) * _around(rng, angles, radius, 40), 0)
        light += white * between(rng, 0.015, 0.35) * patchy * _ring(beyond - place, between(rng, 0.7, 4))
    if rng.random() < 0.75:
        light *= 1 - rng.uniform(0.3, 1) * _ring(beyond, between(rng, 0.7, 4))
    outside = step((beyond - width) / between(rng, 1.5, 30))
    return light * (1 - outside) + outside * level * rng.uniform(0, 0.5), hidden


def _smear(image: np.ndarray, angle: float, length: float) -> np.ndarray:
    half = int(length / 2)
    line = draw([spindle(np.full(2, half + 0.5), angle, length, 1, 1)], side=2 * half + 1)
    return cv2.filter2D(image, -1, line / line.sum())


def _glints(
    rng: np.random.Generator, centre: np.ndarray, radius: float, facing: float, width: float
) -> list[Tube]:
    """Scratches in a wall, which mostly point at the well's centre, and cells that it smears into crosses."""
    glints = []
    for _ in range(rng.poisson(between(rng, 1, 14))):
        angle = facing + rng.uniform(-0.6, 0.6) * SIDE / radius
        point = centre + (radius + rng.uniform(0, width)) * np.array([np.sin(angle), np.cos(angle)])
        for turn in [[rng.normal(0, 0.25)], [0, np.pi / 2], [np.pi / 2]][rng.choice(3, p=[0.6, 0.3, 0.1])]:
            length, thickness = rng.uniform(0.15, 1) * width, between(rng, 0.8, 5)
            glints.append(spindle(point, angle + turn, length, thickness, between(rng, 0.06, 1.2)))
    return glints


def bubble(rng: np.random.Generator, light: np.ndarray, white: float) -> tuple[np.ndarray, np.ndarray]:
    """The light with a bubble in it, which shows as broken rings, and the area that the bubble hides."""
    radius = between(rng, 11, 55)
    distance, angles = _polar(rng.uniform(25, SIDE - 25, 2))
    inside = step((radius - distance) / 2)
    is_clear = rng.random() < 0.6
    shade = (1 if is_clear else rng.uniform(0.1, 1)) * float(np.quantile(light, 0.3))
    shine = rng.uniform(0, 0.2 if is_clear else 0.6) * step((distance / radius - 0.7) * 3) * inside
    for index in range(rng.integers(1, 7)):
        place = radius * (rng.uniform(0.75 if index < 3 else 0.15, 1) if index else 0.9)
        place += (index > 2) * cloud(rng, 8)
        patchy = rng.uniform(0.2, 1.2) * _around(rng, angles, radius, radius * between(rng, 0.15, 1.5))
        ring = _ring(distance - place, between(rng, 0.7, 2 if index else 3.5))
        shine += between(rng, 0.3, 1) * np.maximum(1 + patchy, 0) * ring
    shine += rng.uniform(0, 0.8) * np.maximum(cloud(rng, between(rng, 2.5, 6)), 0) * (distance < 0.6 * radius)
    shine *= np.exp(rng.uniform(0, 0.6) * cloud(rng, between(rng, 1.5, 5)))
    behind = rng.uniform(0, 0.15 if is_clear else 0.7) * blur(light, 6)
    return light * (1 - inside) + (shade + behind) * inside + white * between(rng, 0.04, 0.5) * shine, inside


def scattered_cells(rng: np.random.Generator, count: int, diameter: float) -> np.ndarray:
    """Cells of very unequal brightness, some in heaps and some out of focus."""
    points = rng.uniform(0, SIDE, (count, 2))
    if rng.random() < 0.5:
        points[::2] = rng.normal(rng.uniform(0, SIDE, 2), rng.uniform(8, 45, 2), points[::2].shape)
    cells = [stray_cell(rng, point, diameter) for point in points]
    for _ in range(rng.poisson(1.5)):
        cells += clump(rng, rng.uniform(0, SIDE, 2), diameter * between(rng, 0.7, 3), diameter)
    if count > 60:
        for centre in rng.normal(rng.uniform(0, SIDE, 2), 2.5 * diameter, (rng.integers(5), 2)):
            cells += clump(rng, centre, diameter * between(rng, 1.5, 4), diameter)
    spread = rng.uniform(0.2, 1.3 if count > 60 else 0.8)
    cells = [Tube(c.points_um, c.radii_um, c.brightness * rng.lognormal(-0.3, spread)) for c in cells]
    blurred = rng.random(len(cells)) < 0.25
    near, far = (
        [cell for cell, is_far in zip(cells, blurred, strict=True) if is_far == side] for side in (0, 1)
    )
    return draw(near) + blur(draw(far), between(rng, 0.8, 3))

"""Training images of capillaries in tissue, seen through a confocal or two-photon microscope."""

import numpy as np

from wellscreen.simulate.chance import between, wave
from wellscreen.simulate.tubes import Tube, cell_bodies
from wellscreen.simulate.vessel_optics import (
    SHAPE,
    SIDE,
    Scene,
    blur,
    cloud,
    draw,
    grow,
    outline,
    record,
    step,
)


def tissue_projection(rng: np.random.Generator) -> Scene:
    """Crossing vessels of unequal brightness, with textured walls, among specks."""
    radius, count = 2.2 * rng.lognormal(0, 0.3), between(rng, 2, 14)
    light, mask = np.zeros(SHAPE, np.float32), np.zeros(SHAPE, np.float32)
    dimming, texture = rng.uniform(0.3, 0.9), rng.uniform(0.03, 0.3)
    for layer in range(3):
        tubes = _trees(rng, rng.poisson(count / 2.2), radius)
        if layer == 0 and rng.random() < 0.3:
            tubes += _trees(rng, 1, between(rng, 4, 15), branches=2)
        walls = draw(tubes)
        walls -= rng.uniform(-0.3, 0.6) * walls * step(3 * (blur(step(walls * 5 - 0.5), 1.3) - 0.8))
        if rng.random() < 0.5:
            cells = draw(cell for tube in tubes for cell in cell_bodies(rng, tube, gap_um=70))
            walls *= 1 + rng.uniform(0, 1.5) * cells
        seen = step((cloud(rng, rng.uniform(25, 70)) + rng.uniform(0.6, 3)) / 1.5)
        walls *= (
            seen * dimming**layer * np.exp(texture * cloud(rng, rng.uniform(1.5, 5)) + 0.3 * cloud(rng, 25))
        )
        light = np.maximum(light, walls) + 0.3 * np.minimum(light, walls)
        mask = np.maximum(mask, outline(tubes, margin=0.55, thinnest=1.5) * (seen > 0.15))
    light = blur(light, rng.uniform(0.4, 1)) + between(rng, 0.02, 0.4) * blur(light, between(rng, 2, 8))
    light = np.maximum(light, _specks(rng)) + _haze(rng)
    return Scene(record(rng, light[None], noise=between(rng, 0.012, 0.17), white=between(rng, 1.5, 5)), mask)


def tissue_section(rng: np.random.Generator) -> Scene:
    """Three optical sections, which cut vessels into stretches and dots."""
    planes, mask = np.zeros((3, *SHAPE), np.float32), np.zeros(SHAPE, np.float32)
    radius, count, reach = 1.9 * rng.lognormal(0, 0.25), between(rng, 1, 12), rng.uniform(0.5, 1.3)
    noise = between(rng, 0.004, 0.07)

    def add(tubes: list[Tube], depth: np.ndarray, thickness: float, faintest: float) -> None:
        texture = (
            between(rng, 0.03, 0.2) * cloud(rng, rng.uniform(1.5, 6))
            + 0.2 * cloud(rng, 60)
            - rng.uniform(0, 0.6) * step(cloud(rng, 4) - 2)
        )
        light, covered = draw(tubes) * np.exp(texture), outline(tubes, margin=0.7, thinnest=1.8)
        soft = blur(light, between(rng, 0.5, 1.5) * thickness)
        for index, plane in enumerate(planes):
            share = 1 / (1 + np.abs((depth + 1 - index) / thickness) ** 3)
            plane[:] = np.maximum(plane, share * (soft + share * (light - soft)))
            if index == 1:
                visible = (share > faintest) & (grow(light, 2) * share > 2.5 * noise / thickness**2)
                np.maximum(mask, covered * visible, out=mask)

    for _ in range(2):
        depth = rng.normal(0, 1.5) + between(rng, 1, 5) * cloud(rng, between(rng, 15, 60))
        add(_trees(rng, rng.poisson(count), radius), depth, reach, 0.2)
    divers = rng.uniform(0, SIDE, (rng.poisson(between(rng, 1, 20)), 1, 2))
    sizes = radius * rng.lognormal(0.3, 0.7, (len(divers), 1))
    add(
        [Tube(*diver, between(rng, 0.3, 2)) for diver in zip(divers, sizes, strict=True)],
        cloud(rng, 50),
        2,
        0.1,
    )
    for _ in range(rng.choice(3, p=[0.3, 0.4, 0.3])):
        depth = rng.normal(0, 3) + rng.uniform(0.5, 2) * cloud(rng, 130)
        add(_trees(rng, 1, between(rng, 8, 48), branches=2), depth, rng.uniform(1.5, 3.5), 0.03)
    sharpness, glow = rng.uniform(0.5, 1.2), between(rng, 0.02, 0.3) * blur(planes.mean(axis=0), 6)
    haze, leak = _haze(rng) * between(rng, 0.2, 1), _leak(rng, mask) if rng.random() < 0.22 else None
    mottle, period = noise * rng.uniform(0, 1.3), between(rng, 3, 10)
    for index, plane in enumerate(planes):
        plane[:] = blur(plane, sharpness) + glow + haze * rng.lognormal(0, 0.08) + mottle * cloud(rng, period)
        if leak is not None:
            plane += leak[index] * (1 - 0.7 * blur(mask, 1.5))
    planes *= np.exp(rng.uniform(0, 0.5) * cloud(rng, 210))
    return Scene(record(rng, planes, noise=noise, white=between(rng, 1.2, 5)), mask)


def _trees(rng: np.random.Generator, count: int, radius: float, branches: int = 3) -> list[Tube]:
    tubes, winding = [], between(rng, 0.15, 0.9)
    for _ in range(count):
        heading, length = rng.uniform(0, 2 * np.pi), rng.uniform(50, 220) + 20 * radius
        start = rng.uniform(10, SIDE - 10, 2) - length / 2 * np.array([np.sin(heading), np.cos(heading)])
        family = [_wander(rng, start, heading, length, radius * rng.lognormal(0, 0.22), winding)]
        for _ in range(rng.integers(branches + 1)):
            parent = family[rng.integers(len(family))]
            fork = rng.integers(len(parent.points_um) - 1)
            heading = np.arctan2(*(parent.points_um[fork + 1] - parent.points_um[fork]))
            heading += rng.choice([-1, 1]) * rng.uniform(0.5, 1.7)
            width = parent.radii_um[fork] * rng.uniform(0.6 if radius < 4 else 0.25, 1)
            length = between(rng, 15, 130) + 8 * radius
            family.append(_wander(rng, parent.points_um[fork], heading, length, width, winding))
        tubes += family
    return tubes


def _wander(
    rng: np.random.Generator, start: np.ndarray, heading: float, length: float, radius: float, winding: float
) -> Tube:
    stride = max(2.5, 0.6 * radius)
    count = 3 + int(length / stride)
    winding = winding if radius < 6 else 0.25
    headings = heading + winding * (wave(rng, count, 14) + 0.4 * wave(rng, count, 4))
    steps = stride * np.column_stack([np.sin(headings), np.cos(headings)])
    radii = radius * np.exp(rng.uniform(0.03, 0.18) * wave(rng, count, 6))
    return Tube(start + np.cumsum(steps, axis=0) - steps[0], radii, between(rng, 0.4, 1.1))


def _specks(rng: np.random.Generator) -> np.ndarray:
    rarity = rng.uniform(1.2, 2.4) if rng.random() < 0.35 else 3.2
    return between(rng, 0.1, 0.7) * blur(np.maximum(cloud(rng, rng.uniform(1.8, 4)) - rarity, 0), 0.6)


def _haze(rng: np.random.Generator) -> np.ndarray:
    mottle = between(rng, 0.01, 0.12) * cloud(rng, between(rng, 4, 30))
    return between(rng, 0.05, 0.6) * np.exp(rng.uniform(0, 0.45) * cloud(rng, 130) + mottle)


def _leak(rng: np.random.Generator, vessels: np.ndarray) -> list[np.ndarray]:
    """Dye outside the vessels: a bright pool with a ragged shore and the shadows of cells."""
    shore = cloud(rng, 160) + 0.15 * cloud(rng, 20) + rng.uniform(0, 0.2) * cloud(rng, 6) - 0.4
    shore += rng.uniform(0, 3) * blur(vessels, 10)
    level, slope, softness = between(rng, 0.15, 1.2), rng.normal(0, 0.5), between(rng, 0.5, 3)
    level *= np.exp(rng.uniform(0, 0.2) * cloud(rng, between(rng, 4, 15)))
    return [
        level * step((shore + slope * offset) / softness) * (1 - 0.5 * step(cloud(rng, 7) - 1.3))
        for offset in (-1, 0, 1)
    ]

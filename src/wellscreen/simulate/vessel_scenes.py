"""The mixture of simulated images that the shipped vessel network learns from."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise

import numpy as np

from wellscreen.simulate.chance import between
from wellscreen.simulate.tubes import Tube
from wellscreen.simulate.vessel_gel import gel_projection, gel_section
from wellscreen.simulate.vessel_optics import SHAPE, SIDE, Scene, blur, cloud, draw, grain, step
from wellscreen.simulate.vessel_tissue import tissue_projection, tissue_section


def plain_shapes(rng: np.random.Generator) -> Scene:
    """Even lines, stars, rings and grids, as in a channel of a chip or a test chart, beside round dots."""
    radius = 2.5 * (rng.lognormal(0, 0.4) if rng.random() < 0.75 else between(rng, 1.5, 5))
    mask = draw([tube for _ in range(rng.integers(1, 4)) for tube in _figure(rng, radius)], flat=True)
    dots = [Tube(rng.uniform(0, SIDE, (1, 2)), rng.uniform(1, 7, 1)) for _ in range(rng.poisson(2))]
    light = np.maximum(mask * np.exp(rng.uniform(0, 0.15) * cloud(rng, 60)), draw(dots))
    return Scene(_plainly_imaged(rng, light[None]), mask)


def plain_section(rng: np.random.Generator) -> Scene:
    """Three sections through even, round tubes that lie level, slant or stand upright."""
    radius = 2.5 * rng.lognormal(0, 0.3)
    # Axial blur stretches tubes in depth, which is the same as closer planes.
    z_step = 5 * between(rng, 0.4, 2)
    distance = np.full((3, *SHAPE), np.inf, np.float32)
    for _ in range(rng.integers(2, 9)):
        point = np.array([rng.normal(0, 1.5 * radius), *rng.uniform(20, SIDE - 20, 2)])
        slope = rng.choice(
            [0, rng.normal(0, 0.15), rng.uniform(-1.57, 1.57), np.pi / 2], p=[0.3, 0.3, 0.3, 0.1]
        )
        heading, turning = rng.uniform(0, 2 * np.pi), rng.choice([0, rng.normal(0, 0.25)])
        turns = heading + turning * np.arange(rng.integers(3, 16))
        steps = 9 * np.column_stack([np.tan(slope) + 0 * turns, np.sin(turns), np.cos(turns)]) * np.cos(slope)
        path = np.cumsum(steps, axis=0)
        for start, end in pairwise(path - path[rng.integers(len(path))] + point):
            _approach(distance, start, end, z_step, reach=2 * radius + 2)
    edge = 1 if rng.random() < 0.6 else radius * rng.uniform(0.5, 2)
    return Scene(_plainly_imaged(rng, step((radius - distance) / edge)), step(radius + 0.2 - distance[1]))


def _approach(distance: np.ndarray, start: np.ndarray, end: np.ndarray, z_step: float, reach: float) -> None:
    """Lower the three planes' distances to those from a line segment (z, y, x), within `reach` of it."""
    top, left = np.clip(np.minimum(start, end)[1:] - reach, 0, SIDE).astype(int)
    bottom, right = np.clip(np.maximum(start, end)[1:] + reach, 0, SIDE).astype(int)
    offsets = np.moveaxis(np.mgrid[-1:2, top:bottom, left:right], 0, -1) * [z_step, 1, 1] - start
    along = np.clip(offsets @ (end - start) / ((end - start) ** 2).sum(), 0, 1)
    window = distance[:, top:bottom, left:right]
    window[:] = np.minimum(window, np.linalg.norm(offsets - along[..., None] * (end - start), axis=-1))


def _plainly_imaged(rng: np.random.Generator, light: np.ndarray) -> np.ndarray:
    sigma = between(rng, 0.2, 1.4)
    light = np.stack([blur(plane, sigma) for plane in light])
    light += rng.choice([0, 0, 0.15]) * cloud(rng, 200)
    return light + (between(rng, 0.003, 0.25) if rng.random() < 0.7 else 0) * grain(rng, light.shape)


def _figure(rng: np.random.Generator, radius: float) -> list[Tube]:
    centre, angle, size = rng.uniform(40, SIDE - 40, 2), rng.uniform(0, 2 * np.pi), between(rng, 22, 150)
    if rng.random() < 0.3:
        angle = np.pi / 4 * rng.integers(8)
    kind = rng.choice(["line", "star", "ring", "grid", "wave"])
    if kind == "line":
        paths = [np.array([-size, size]) * between(rng, 0.5, 1.5) + 0j]
    elif kind == "star":
        arms = rng.integers(3, 6)
        paths = [np.array([0, size * np.exp(2j * np.pi * arm / arms)]) for arm in range(arms)]
    elif kind == "ring":
        paths = list(
            (0.7 * size + radius) * np.exp(1j * (np.linspace(0, 3.2, 40) + np.array([[0], [np.pi]])))
        )
    elif kind == "grid":
        lines = rng.integers(2, 6)
        places = max(0.6 * size, 6 * radius) * (np.arange(lines) - (lines - 1) / 2)
        ends = places[[0, -1]] * rng.choice([1, 1.5])
        paths = [(ends + 1j * place) * turn for place in places for turn in (1, 1j)]
    else:
        along = np.linspace(-150, 150, 100)
        paths = [along + 0.4j * size * np.sin(along * rng.uniform(1, 3) / size)]
    turned = [path * np.exp(1j * angle) for path in paths]
    return [Tube(centre + np.column_stack([p.real, p.imag]), np.full(len(p), radius)) for p in turned]


def blank(rng: np.random.Generator) -> Scene:
    """Noise alone, on an even or an uneven field."""
    light = grain(rng, (rng.choice([1, 3]), *SHAPE))
    if rng.random() < 0.4:
        sigma = between(rng, 0.5, 2.5)
        light = np.stack([blur(plane, sigma) * 2 * sigma for plane in light])
    if rng.random() < 0.5:
        light += between(rng, 0.3, 20) * cloud(rng, between(rng, 60, 250))
    return Scene(light, np.zeros(SHAPE, np.float32))


_SHARES: dict[Callable[[np.random.Generator], Scene], float] = {
    gel_projection: 0.5,
    partial(gel_projection, with_vessels=False): 0.07,
    gel_section: 0.05,
    tissue_projection: 0.1,
    tissue_section: 0.17,
    plain_shapes: 0.05,
    plain_section: 0.035,
    blank: 0.025,
}


def random_scene(rng: np.random.Generator) -> Scene:
    planes, mask = list(_SHARES)[rng.choice(len(_SHARES), p=list(_SHARES.values()))](rng)
    return Scene(planes.astype(np.float32), mask.astype(np.float32))

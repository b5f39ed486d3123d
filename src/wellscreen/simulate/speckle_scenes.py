"""Speckle recordings with known vessels: flow phantoms, perfused tissue, and meshes under other optics."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from wellscreen.simulate.chance import wave
from wellscreen.simulate.speckle import Flow, Optics, expose
from wellscreen.simulate.tubes import Tube, grow_network, paint

DEEPEST_UM = 900.0
# A vessel's share of the light falls by e over this depth: static scattering takes the rest.
ATTENUATION_UM = 700.0
# Light crosses a vessel much thinner than this without meeting a blood cell.
SCATTERING_PATH_UM = 30.0
BLUR_PER_DEPTH = 0.04
# The speckle paper's exposures, which its text gives in ms; their values only fit µs.
PHANTOM_EXPOSURES_US = (
    *(70, 138, 256, 500, 980, 1883, 3949, 5908),
    *(8204, 11062, 12200, 20885, 26481, 31760, 32789),
)
PHANTOM_F_NUMBERS = (4, 5.6, 8, 11, 16)


@dataclass(frozen=True)
class Recording:
    frames: np.ndarray
    # The share of each pixel that lies over a vessel.
    cover: np.ndarray
    # NaN in tissue.
    depth_um: np.ndarray
    optics: Optics

    @property
    def mask(self) -> np.ndarray:
        return self.cover >= 0.5


@dataclass(frozen=True)
class Bed:
    """Vessels at a depth, which may be an image. Each tube's `brightness` is its speed in mm/s."""

    tubes: Sequence[Tube]
    depth_um: np.ndarray | float
    # Blur beyond what the depth gives, as where flow slows towards the wall.
    softness_um: float = 0.0


def record(
    beds: Sequence[Bed],
    light: np.ndarray,
    *,
    optics: Optics,
    rng: np.random.Generator,
    tissue: Flow | None = None,
    absorption: float = 0.0,
    frames: int = 1,
) -> Recording:
    """Vessels in static tissue, or in `tissue` that has a flow of its own. Blood absorbs `absorption`."""
    shape, pixel_um = (light.shape[0], light.shape[1]), optics.pixel_size_um
    cover, depth_um = np.zeros(shape, np.float32), np.full(shape, np.nan, np.float32)
    flows, unclaimed = [], np.ones(shape, np.float32)
    for bed in sorted(beds, key=lambda bed: np.mean(bed.depth_um)):
        opaque = [dataclasses.replace(tube, brightness=_opacity(tube)) for tube in bed.tubes]
        outline = paint(bed.tubes, shape, pixel_size_um=pixel_um, flat=True)
        sharp = [outline, *(paint(tubes, shape, pixel_size_um=pixel_um) for tubes in (opaque, bed.tubes))]
        blur_px = 0.3 + math.hypot(BLUR_PER_DEPTH * np.mean(bed.depth_um), bed.softness_um) / pixel_um
        spread, opacity, speed = (cv2.GaussianBlur(image, (0, 0), blur_px) for image in sharp)
        share = unclaimed * opacity * np.exp(-bed.depth_um / ATTENUATION_UM)
        flows.append(Flow(share, speed / np.maximum(spread, 1e-6)))
        unclaimed = unclaimed - share
        np.copyto(depth_um, bed.depth_um, where=(outline >= 0.5) & np.isnan(depth_um))
        cover = np.maximum(cover, outline)
    if tissue:
        flows.append(Flow(unclaimed * tissue.share, tissue.speed_mm_s))
    shadow = absorption * cv2.GaussianBlur(1 - unclaimed, (0, 0), _log_uniform(rng, 0.3, 5))
    raw = expose(light * (1 - shadow), flows, optics=optics, rng=rng, frames=frames)
    return Recording(raw, cover, depth_um, optics)


def phantom(rng: np.random.Generator, *, side_px: int = 256, frames: int = 1) -> Recording:
    """A straight or forked channel, 150 to 900 µm wide, at 3 to 18 mm/s under a static layer."""
    optics = Optics(
        exposure_ms=float(rng.choice(PHANTOM_EXPOSURES_US)) / 1000,
        f_number=float(rng.choice(PHANTOM_F_NUMBERS)),
        electrons=_log_uniform(rng, 1500, 8000),
    )
    side_um, radius_um = side_px * optics.pixel_size_um, rng.uniform(75, 450)
    fork, heading, speed = rng.uniform(0.25, 0.75, 2) * side_um, rng.uniform(0, 2 * np.pi), rng.uniform(3, 18)
    if rng.random() < 0.5:
        arms = [(np.pi, radius_um), (0.0, radius_um)]
    else:
        daughters = [(side * rng.uniform(0.3, 1.0), radius_um * rng.uniform(0.6, 1)) for side in (-1, 1)]
        arms = [(np.pi, radius_um), *daughters]
    tubes = [
        Tube(np.array([fork, fork + 2 * side_um * _towards(heading + turn)]), np.full(2, radius), speed)
        for turn, radius in arms
    ]
    light = np.exp(_undulation(rng, side_px, side_px) * 0.15)
    return record([Bed(tubes, rng.uniform(0, DEEPEST_UM))], light, optics=optics, rng=rng, frames=frames)


def tissue(
    rng: np.random.Generator, *, side_px: int = 256, frames: int = 1, trees: int | None = None
) -> Recording:
    """Winding trees, or none, in static or perfused tissue, under uneven light and any camera."""
    optics = _any_optics(rng)
    perfused = rng.random() < 0.65
    pace = _log_uniform(rng, 0.3, 60) if perfused else 0.0
    texture = sum(_undulation(rng, side_px, scale) * rng.uniform(0, 0.14) for scale in (20, 50, 150))
    background = Flow(1 - _log_uniform(rng, 0.005, 0.4), pace * optics.blurring_speed_mm_s * np.exp(texture))
    beds: list[Bed] = []
    for _ in range(rng.choice(4, p=[0.15, 0.45, 0.25, 0.15]) if trees is None else trees):
        speed = max(pace, 1.5) * _log_uniform(rng, 5, 150) * optics.blurring_speed_mm_s
        radius_um = _log_uniform(rng, 3, 20 if beds else 70) * optics.pixel_size_um
        tubes = _tree(rng, side_px * optics.pixel_size_um, radius_um, speed, optics.pixel_size_um)
        dive_um = _undulation(rng, side_px, 100) * rng.uniform(0, 300) * (rng.random() < 0.7)
        depth_um = np.minimum(np.abs(800 * rng.random() ** 1.7 + dive_um), DEEPEST_UM)
        beds.append(Bed(tubes, depth_um, rng.random() ** 2 * min(0.4 * radius_um, 5 * optics.pixel_size_um)))
    absorption = rng.uniform(-0.1, 0.6) if rng.random() < 0.4 else 0.0
    return record(
        beds,
        _uneven_light(rng, side_px),
        optics=optics,
        rng=rng,
        tissue=background if perfused else None,
        absorption=absorption,
        frames=frames,
    )


def mesh(rng: np.random.Generator, *, side_px: int = 512) -> Recording:
    """For scoring alone: a looped network of uneven tubes in perfused tissue, in the infrared, in 8 bits."""
    optics = Optics(
        exposure_ms=_log_uniform(rng, 2, 20),
        f_number=float(rng.choice([2.8, 4.5, 6.3, 9])),
        wavelength_um=0.785,
        camera_pixel_um=5.2,
        magnification=1.3,
        coherence=0.5,
        electrons=1500,
        read_noise_electrons=15,
        counts_per_electron=0.05,
        dark_level=4,
        bits=8,
    )
    side_um, diameter_um = side_px * optics.pixel_size_um, rng.uniform(50, 140)
    # Grown larger than the view, so that tubes run out of it.
    network = grow_network(
        rng, size_um=(2 * side_um,) * 2, spacing_um=7 * diameter_um, diameter_um=diameter_um
    )
    tubes = [Tube(tube.points_um - side_um / 2, tube.radii_um, rng.uniform(1, 6)) for tube in network.tubes]
    background = Flow(0.8, _log_uniform(rng, 0.01, 0.1) * np.exp(0.2 * _undulation(rng, side_px, 80)))
    beds = [Bed(tubes, rng.uniform(0, 400))]
    return record(
        beds, _uneven_light(rng, side_px), optics=optics, rng=rng, tissue=background, absorption=0.2
    )


def _opacity(tube: Tube) -> float:
    return -math.expm1(-2 * float(tube.radii_um.mean()) / SCATTERING_PATH_UM)


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def _towards(angle: np.ndarray | float) -> np.ndarray:
    return np.stack([np.sin(angle), np.cos(angle)], axis=-1)


def _undulation(rng: np.random.Generator, side_px: int, scale_px: int) -> np.ndarray:
    knots = rng.standard_normal((1 + side_px // scale_px,) * 2, np.float32)
    return cv2.resize(knots, (side_px, side_px), interpolation=cv2.INTER_CUBIC)


def _uneven_light(rng: np.random.Generator, side_px: int) -> np.ndarray:
    """A beam that falls off from some point, with the shadows of dust and sometimes of a hair or a wall."""
    places = np.indices((side_px, side_px), np.float32)

    def spot(width_px: float) -> np.ndarray:
        centre = rng.uniform(0, side_px, (2, 1, 1)).astype(np.float32)
        return np.exp(-((places - centre) ** 2).sum(axis=0) / (2 * width_px**2))

    light = spot(side_px * _log_uniform(rng, 0.4, 3))
    for _ in range(rng.poisson(1)):
        light *= 1 - rng.uniform(0.1, 0.6) * spot(_log_uniform(rng, 4, 25))
    if rng.random() < 0.22:
        across = np.tensordot(_towards(rng.uniform(0, np.pi)), places - rng.uniform(0, side_px), axes=1)
        shade = (np.abs(across) < _log_uniform(rng, 2, 100)).astype(np.float32)
        light *= 1 - rng.uniform(0.2, 0.8) * cv2.GaussianBlur(shade, (0, 0), _log_uniform(rng, 0.7, 8))
    return light


def _any_optics(rng: np.random.Generator) -> Optics:
    electrons, bits = _log_uniform(rng, 1000, 30000), int(rng.choice([8, 12, 16]))
    mean_counts = 2**bits * rng.uniform(0.12, 0.3)
    return Optics(
        exposure_ms=_log_uniform(rng, 0.5, 40),
        f_number=_log_uniform(rng, 3, 14),
        magnification=_log_uniform(rng, 0.6, 2),
        coherence=_log_uniform(rng, 0.2, 1),
        electrons=electrons,
        counts_per_electron=mean_counts / electrons,
        dark_level=mean_counts * rng.uniform(0, 0.3) * rng.integers(2),
        bits=bits,
    )


def _tree(
    rng: np.random.Generator, side_um: float, radius_um: float, speed: float, pixel_um: float
) -> list[Tube]:
    """A trunk across the view, whose thinner and slower branches wind, taper and end."""
    heading, winding = rng.uniform(0, 2 * np.pi), rng.uniform(0, 0.45) * (rng.random() < 0.85)
    start = rng.uniform(0.1, 0.9, 2) * side_um - 0.8 * side_um * _towards(heading)
    growing = [(start, heading, radius_um, 1.9 * side_um)]
    tubes: list[Tube] = []
    while growing and len(tubes) < 10:
        start, heading, radius, length = growing.pop(0)
        step = max(5 * pixel_um, radius / 2)
        count = 3 + int(length / step)
        headings = heading + winding * wave(rng, count, 9)
        points = start + np.cumsum(step * _towards(headings), axis=0) - step * _towards(headings[0])
        radii = (
            radius * np.linspace(1, rng.uniform(0.6, 1), count) * np.exp(0.2 * winding * wave(rng, count, 6))
        )
        tubes.append(Tube(points, radii, speed * (radius / radius_um) ** 0.4))
        for index in rng.integers(count, size=rng.poisson(1.4 * length / side_um)):
            branch = min(radii[index] * rng.uniform(0.25, 0.85), 30 * pixel_um)
            turn = rng.choice([-1, 1]) * rng.uniform(0.4, 1.5)
            if branch > 1.8 * pixel_um:
                growing.append(
                    (points[index], headings[index] + turn, branch, rng.uniform(0.3, 1.2) * side_um)
                )
    return tubes

"""What both channels of a simulated well share: the wall, the gel's surface, bubbles and the camera."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from wellscreen.simulate.chance import smooth_noise
from wellscreen.simulate.optics import Light, Microscope, expose, focus_on, illumination, joined

# The ring of plastic outside the inner wall, as a share of the well's radius.
_RIM_WIDTH = 0.12


@dataclass(frozen=True)
class Well:
    """A gel in a round well. Heights are in µm above the lowest plane."""

    seed: int = 0
    side_px: int = 576
    planes: int = 12
    pixel_size_um: float = 5.0
    z_step_um: float = 85.0
    # The inner wall's diameter as a share of the frame; at 1.6 and above, no wall is in view.
    diameter: float = 0.94
    # Rows and columns from the frame's centre to the well's, as a share of the frame.
    off_centre: tuple[float, float] = (-0.02, 0.035)
    # How far the gel climbs from the centre to the wall, and how far it tilts from wall to wall.
    meniscus_um: float = 120.0
    tilt_um: float = 40.0
    # From the gel's highest point up to the top plane.
    headroom_um: float = 100.0
    bubbles: int = 1
    # Specks of debris, much smaller than cells, that float in the medium.
    specks_per_mm2: float = 3.0
    autofluorescence: float = 5000.0
    microscope: Microscope = Microscope()

    def random(self, purpose: str) -> np.random.Generator:
        """A stream of its own for each purpose, so that changing one part of a well leaves the rest."""
        return np.random.default_rng([self.seed, *purpose.encode()])

    @property
    def radius_px(self) -> float:
        return self.diameter * self.side_px / 2

    @property
    def centre_px(self) -> np.ndarray:
        """Row and column."""
        return self.side_px * (0.5 + np.array(self.off_centre) + self.random("stage").normal(0, 0.002, 2))

    def surface_um(self, row: np.ndarray, column: np.ndarray) -> np.ndarray:
        """The height of the gel's surface."""
        reach_px = min(self.radius_px, 0.75 * self.side_px)
        y, x = (row - self.centre_px[0]) / reach_px, (column - self.centre_px[1]) / reach_px
        angle = self.random("tilt").uniform(0, 2 * np.pi)
        # A meniscus is flatter than a parabola in the middle, and steeper at the wall.
        bowl = self.meniscus_um * ((x**2 + y**2 + (x**2 + y**2) ** 2) / 2 - 1)
        tilt = self.tilt_um / 2 * (x * np.cos(angle) + y * np.sin(angle) - 1)
        return ((self.planes - 1) * self.z_step_um - self.headroom_um + bowl + tilt).astype(np.float32)

    def counted(self) -> np.ndarray:
        """The pixels inside the wall and outside the bubbles."""
        mask = _distance_px(self, self.centre_px) < self.radius_px
        for centre, radius_px in _bubbles(self):
            mask &= _distance_px(self, centre) > radius_px
        return mask


class Channel(NamedTuple):
    # Shape (planes, rows, columns), 16 bit, lowest plane first.
    stack: np.ndarray
    # The pixels that cells cover, seen from above.
    mask: np.ndarray
    # By the names of the metrics.
    truth: dict[str, float | None]


def photograph(well: Well, cells: Light, *, channel: str) -> np.ndarray:
    """The stack of one channel: its cells, with their reflections in the rim, bubbles, specks and glow."""
    rng = well.random(f"camera {channel}")
    light = joined([cells, _reflections(well, cells), _bubble_rings(well), _specks(well, rng)])
    order = np.argsort(light.height_um, kind="stable")
    light = Light(*(column[order] for column in light))
    glow = _glow(well)
    lamp = illumination(well.random("lamp"), well.side_px, well.microscope.unevenness)
    hot = well.random("hot pixels").integers(
        lamp.size, size=round(lamp.size * well.microscope.hot_pixel_share)
    )
    stack = np.empty((well.planes, *lamp.shape), np.uint16)
    for index in range(well.planes):
        image = focus_on(
            light,
            index * well.z_step_um,
            side_px=well.side_px,
            pixel_size_um=well.pixel_size_um,
            microscope=well.microscope,
        )
        image = (image + glow) * lamp
        image.flat[hot] += 30000
        stack[index] = expose(rng, image, well.microscope)
    return stack


def _distance_px(well: Well, centre: np.ndarray) -> np.ndarray:
    steps = np.arange(well.side_px, dtype=np.float32)
    return np.sqrt((steps[:, None] - float(centre[0])) ** 2 + (steps - float(centre[1])) ** 2)


def _bubbles(well: Well) -> list[tuple[np.ndarray, float]]:
    """Centres and radii in pixels. Bubbles gather near the wall."""
    rng, reach_px = well.random("bubbles"), min(well.radius_px, well.side_px / 2)
    bubbles = []
    for angle in rng.uniform(0, 2 * np.pi, well.bubbles):
        offset = reach_px * rng.uniform(0.65, 0.88) * np.array([np.sin(angle), np.cos(angle)])
        bubbles.append((well.centre_px + offset, reach_px * rng.uniform(0.06, 0.11)))
    return bubbles


def _glow(well: Well) -> np.ndarray:
    """Autofluorescence: the gel, a dark line at the wall, a mottled rim, and darkness outside."""
    rng = well.random("glow")
    beyond = _distance_px(well, well.centre_px) / np.float32(well.radius_px) - 1
    rim = 1.15 + 0.15 * smooth_noise(rng, well.side_px, well.side_px / 25)
    glow = np.where(beyond < 0, 1 + 0.02 * smooth_noise(rng, well.side_px, well.side_px / 5), rim)
    glow[(beyond >= 0) & (beyond < 0.012)] = 0.55
    glow *= np.clip((_RIM_WIDTH - beyond) / 0.03, 0.03, 1)
    for centre, radius_px in _bubbles(well):
        glow *= np.interp(_distance_px(well, centre) / radius_px, [0, 0.5, 0.85, 1], [0.9, 0.75, 0.5, 1])
    return cv2.GaussianBlur(glow * well.autofluorescence, (0, 0), 4 / well.pixel_size_um)


def _reflections(well: Well, cells: Light) -> Light:
    """The wall mirrors the cells beside it, smeared along the radius."""
    offset = np.stack([cells.row, cells.column]) - well.centre_px[:, None]
    distance = np.hypot(*offset)
    near = distance > well.radius_px * (1 - 0.7 * _RIM_WIDTH)
    smear = well.random("reflections").uniform(0.015, 0.04, near.sum()) * well.radius_px
    mirrored = offset[:, near] * (2 * well.radius_px - distance[near] + smear) / distance[near]
    row, column = np.rint(mirrored + well.centre_px[:, None]).astype(np.int32)
    seen = (np.minimum(row, column) >= 0) & (np.maximum(row, column) < well.side_px)
    reflected = Light(row, column, cells.height_um[near] + 60, 0.5 * cells.counts[near])
    return Light(*(values[seen] for values in reflected))


def _bubble_rings(well: Well) -> Light:
    rings = np.zeros((well.side_px, well.side_px), bool)
    for centre, radius_px in _bubbles(well):
        inside_um = (radius_px - _distance_px(well, centre)) * well.pixel_size_um
        rings |= (inside_um > 2) & (inside_um < 12)
    row, column = np.argwhere(rings).T.astype(np.int32)
    counts = np.full(len(row), 0.9 * well.autofluorescence, np.float32)
    return Light(row, column, well.surface_um(row, column) - 80, counts)


def _specks(well: Well, rng: np.random.Generator) -> Light:
    count = rng.poisson(well.specks_per_mm2 * (well.side_px * well.pixel_size_um / 1000) ** 2)
    row, column = rng.integers(well.side_px, size=(2, count), dtype=np.int32)
    height_um = well.surface_um(row, column) + rng.uniform(0, well.headroom_um + 100, count)
    counts = rng.uniform(5e4, 5e5, count) / well.pixel_size_um**2
    return Light(row, column, height_um.astype(np.float32), counts.astype(np.float32))

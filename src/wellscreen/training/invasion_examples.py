"""Planes to train the invasion classifier on: simulated ones, or a user's with their labels."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from wellscreen.errors import UserError
from wellscreen.invasion.classifier import IN_FOCUS_UM, is_invaded, network_input, working_plane
from wellscreen.invasion.settings import InvasionSettings
from wellscreen.plates.table import numbers, read_table
from wellscreen.simulate.cancer import Cancer, Cells, seed_cells
from wellscreen.simulate.chance import between
from wellscreen.simulate.optics import Microscope, joined
from wellscreen.simulate.well import Well, photograph
from wellscreen.training.labels import read_image

_ANSWERS = {"1": True, "yes": True, "true": True, "0": False, "no": False, "false": False}


@dataclass(frozen=True)
class Example:
    # As the network takes it, in float16.
    image: np.ndarray
    invaded: bool
    # Simulated only: for each pixel, from 0 to 255, how surely a cell in focus has its centre there.
    centres: np.ndarray | None = None


def simulated_examples(wells: int, rng: np.random.Generator, *, field_um: float = 960) -> list[Example]:
    examples = []
    for _ in range(wells):
        well = _random_well(rng, field_um)
        cancer = _random_cancer(rng, well)
        cells = seed_cells(well, cancer)
        # Bright clumps throw the rings that look most like cells in focus.
        heaps = Cancer(rng.choice([0, 0.3, 1.5]), 0, cell_diameter_um=rng.uniform(30, 70), brightness=1.5e5)
        clumps = seed_cells(well, heaps, purpose="clumps")
        light = joined([cells.light, clumps.light])
        for index, plane in enumerate(photograph(well, light, channel="cancer")):
            image = _prepared(plane, well.pixel_size_um, InvasionSettings.cell_diameter_um)
            height_um = index * well.z_step_um
            centres = np.maximum(
                *(_centres(kind, height_um, well.side_px, len(image)) for kind in (cells, clumps))
            )
            examples.append(Example(image, is_invaded(height_um, cells.height_um), centres))
    return examples


def _random_well(rng: np.random.Generator, field_um: float) -> Well:
    # At 5 µm the network sees the pixels as they are, with no interpolation to soften noise.
    pixel_size_um = 5.0 if rng.random() < 0.25 else between(rng, 2.8, 6.5)
    z_step_um = rng.choice([40, 70, 100, 100, 200])
    microscope = Microscope(
        numerical_aperture=rng.normal(0.13, 0.004),
        sharpest_blur_um=rng.choice([rng.uniform(1.5, 3), rng.uniform(1.5, 5)]),
        aberration=rng.choice([0, rng.uniform(0, 1), rng.uniform(0.7, 1.4)]),
        soft_defocus=bool(rng.random() < 0.25),
        exposure=between(rng, 0.4, 2.5),
        read_noise=between(rng, 20, 1200),
        counts_per_photon=between(rng, 1, 100),
        hot_pixel_share=rng.choice([0, 3e-4]),
    )
    diameter = rng.choice([1, 2, 2, 3])
    # Half the fields lie across the wall.
    off_centre = rng.choice([0, diameter / 2 - rng.uniform(0.1, 0.4)])
    angle = rng.uniform(0, np.pi / 2)
    return Well(
        seed=int(rng.integers(2**32)),
        side_px=round(field_um / pixel_size_um),
        planes=6,
        pixel_size_um=pixel_size_um,
        z_step_um=z_step_um,
        diameter=diameter,
        off_centre=(off_centre * np.sin(angle), off_centre * np.cos(angle)),
        meniscus_um=rng.uniform(0, 80) / (1 + 6 * off_centre**2),
        tilt_um=rng.uniform(0, 60),
        headroom_um=z_step_um * rng.uniform(0.5, 4.5),
        bubbles=int(rng.random() < 0.3),
        specks_per_mm2=rng.choice([0, 10, 60]),
        autofluorescence=between(rng, 1000, 15000),
        microscope=microscope,
    )


def _random_cancer(rng: np.random.Generator, well: Well) -> Cancer:
    return Cancer(
        coverage_pct=0 if rng.random() < 0.06 else rng.choice([between(rng, 0.2, 95), between(rng, 2, 20)]),
        invading_share=rng.choice([0, rng.random()]),
        reach_um=rng.uniform(0, 4 * well.z_step_um),
        cell_diameter_um=rng.uniform(10, 24),
        brightness=between(rng, 8000, 150000),
        brightness_spread=rng.uniform(0.1, 0.8),
    )


def _centres(cells: Cells, height_um: float, side_px: int, network_side_px: int) -> np.ndarray:
    sureness = np.interp(abs(cells.height_um - height_um) - IN_FOCUS_UM, [-8, 8], [255, 0]).astype(np.uint8)
    places = ((np.stack([cells.row, cells.column]) + 0.5) * network_side_px / side_px).astype(int)
    centres = np.zeros((network_side_px, network_side_px), np.uint8)
    np.maximum.at(centres, tuple(places), sureness)
    return centres


def by_block(centres: np.ndarray, side_px: int, *, margin_px: int = 0) -> np.ndarray:
    """From 0 to 1, whether a cell in focus has its centre in each square block, or within its margin."""
    window = np.ones((side_px + 2 * margin_px,) * 2, np.uint8)
    return cv2.dilate(centres, window, anchor=(margin_px, margin_px))[::side_px, ::side_px] / 255


def _prepared(plane: np.ndarray, pixel_size_um: float, cell_diameter_um: float) -> np.ndarray:
    image, factor = working_plane(plane, pixel_size_um=pixel_size_um, cell_diameter_um=cell_diameter_um)
    return network_input(image, cell_diameter_px=cell_diameter_um / pixel_size_um / factor).astype(np.float16)


def labelled_examples(labels: Path, *, pixel_size_um: float | None, cell_diameter_um: float) -> list[Example]:
    """Reads `file`, relative to the table, `invaded`, and for stacks `plane`, from 0 at the bottom."""
    table = read_table(labels, columns=["file", "invaded"])
    table["plane"] = numbers(table, "plane") if "plane" in table else np.nan
    examples = []
    for name, rows in table.groupby("file", sort=False):
        path = labels.parent / str(name)
        if not path.is_file():
            raise UserError(f"{labels}, row {rows.index[0]}: there is no file '{path}'. Correct its name.")
        planes, own_size_um, _ = read_image(path)
        if (size_um := pixel_size_um or own_size_um) is None:
            raise UserError(f"'{path}' does not say its pixel size. Give it with --pixel-size-um.")
        for row, answer, plane in zip(rows.index, rows["invaded"], rows["plane"], strict=True):
            if answer.lower() not in _ANSWERS:
                raise UserError(f"{labels}, row {row}: 'invaded' must be 1 or 0, not '{answer}'.")
            if len(planes) > 1 and plane not in range(len(planes)):
                raise UserError(
                    f"{labels}, row {row}: '{name}' is a stack. "
                    f"In a column 'plane', give a number from 0, the lowest, to {len(planes) - 1}."
                )
            image = _prepared(planes[int(plane) if len(planes) > 1 else 0], size_um, cell_diameter_um)
            examples.append(Example(image, _ANSWERS[answer.lower()]))
    return examples

"""Cancer cells that lie on the gel's surface or have invaded below it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wellscreen.simulate.chance import smooth_noise
from wellscreen.simulate.optics import Light
from wellscreen.simulate.well import Channel, Well, photograph

# How far cells that rest on the gel scatter about its surface.
_ROUGHNESS_UM = 4.0


@dataclass(frozen=True)
class Cancer:
    # Up to 95.
    coverage_pct: float = 10.0
    # The invading cells are spread evenly from the surface down to `reach_um`.
    invading_share: float = 0.6
    reach_um: float = 400.0
    # Moves every cell down, as when the whole population sinks between two reads.
    sunk_um: float = 0.0
    cell_diameter_um: float = 20.0
    brightness: float = 20000.0
    # The standard deviation of the cells' log brightness.
    brightness_spread: float = 0.35


class Cells(NamedTuple):
    row: np.ndarray
    column: np.ndarray
    depth_um: np.ndarray
    height_um: np.ndarray
    light: Light
    mask: np.ndarray


def simulate_cancer(well: Well, cancer: Cancer) -> Channel:
    cells = seed_cells(well, cancer)
    depths = cells.depth_um
    truth = {
        "coverage_pct": 100 * float(cells.mask[well.counted()].mean()),
        "invasion_depth_um": float(np.percentile(depths, 95)) if len(depths) else None,
        "invaded_fraction": float(np.mean(depths > max(50, well.z_step_um))) if len(depths) else None,
    }
    return Channel(photograph(well, cells.light, channel="cancer"), cells.mask, truth)


def seed_cells(well: Well, cancer: Cancer, *, purpose: str = "cancer") -> Cells:
    """Add cells one by one until they cover their share of the well."""
    rng, counted = well.random(purpose), well.counted()
    radius_px = cancer.cell_diameter_um / 2 / well.pixel_size_um
    wanted_px = round(cancer.coverage_pct / 100 * counted.sum())
    centres = _sites(rng, counted, radius_px)
    centres = centres[: int(len(centres) * cancer.coverage_pct / 80) + 10]
    cell, row, column, filled = _ellipses(rng, centres, radius_px, counted)

    first_cell = np.full(counted.shape, len(centres), np.int32)
    np.minimum.at(first_cell, (row[filled > 0.5], column[filled > 0.5]), cell[filled > 0.5])
    covered_px = np.bincount(first_cell.ravel(), minlength=len(centres) + 1)[:-1].cumsum()
    count = min(int(np.searchsorted(covered_px, wanted_px)) + 1, len(centres)) if wanted_px else 0

    rows, columns = centres[:count].T
    invading = rng.random(count) < cancer.invading_share
    depth_um = cancer.sunk_um + invading * rng.random(count) * cancer.reach_um
    height_um = well.surface_um(rows, columns) - depth_um + rng.normal(0, _ROUGHNESS_UM, count)
    brightness = cancer.brightness * rng.lognormal(0, cancer.brightness_spread, count)
    cell, row, column, filled = (values[cell < count] for values in (cell, row, column, filled))
    counts = (brightness[cell] * filled).astype(np.float32)
    light = Light(row, column, height_um[cell].astype(np.float32), counts)
    return Cells(rows, columns, depth_um, height_um, light, first_cell < count)


def _sites(rng: np.random.Generator, counted: np.ndarray, radius_px: float) -> np.ndarray:
    """Places for cells on a shaken honeycomb, in the order in which they fill: patchily."""
    side, spacing = len(counted), 1.55 * radius_px
    rows, columns = np.meshgrid(
        np.arange(0, side, spacing * 0.866), np.arange(0, side, spacing), indexing="ij"
    )
    columns[::2] += spacing / 2
    sites = np.stack([rows.ravel(), columns.ravel()], axis=1)
    sites = np.clip(sites + rng.normal(0, 0.12 * spacing, sites.shape), 0, side - 1)
    sites = sites[counted[tuple(sites.astype(int).T)]]
    patches = smooth_noise(rng, side, 25 * radius_px)[tuple(sites.astype(int).T)]
    return sites[np.argsort(0.3 * patches + rng.standard_normal(len(sites)))]


def _ellipses(
    rng: np.random.Generator, centres: np.ndarray, radius_px: float, counted: np.ndarray
) -> tuple[np.ndarray, ...]:
    """For every pixel of every cell: the cell's number, the row, the column and the share that it fills."""
    count, side = len(centres), len(counted)
    size, stretch = (
        rng.uniform(low, high, (count, 1)).astype(np.float32) for low, high in ((0.8, 1.2), (1.0, 1.25))
    )
    turn = np.exp(1j * rng.uniform(0, np.pi, (count, 1))).astype(np.complex64)
    reach = int(1.5 * radius_px + 1.5)
    steps = np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, 1, -1).astype(np.int32)
    row, column = np.rint(centres).astype(np.int32).T[:, :, None] + steps
    exact = centres.astype(np.float32)
    offset = (row.astype(np.float32) - exact[:, :1] + 1j * (column.astype(np.float32) - exact[:, 1:])) * turn
    filled = np.minimum(size * radius_px + 0.5 - np.hypot(offset.real / stretch, offset.imag * stretch), 1)
    lit = (filled > 0) & (np.minimum(row, column) >= 0) & (np.maximum(row, column) < side)
    lit[lit] = counted[row[lit], column[lit]]
    return np.nonzero(lit)[0].astype(np.int32), row[lit], column[lit], filled[lit]

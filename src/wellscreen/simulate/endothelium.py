"""An endothelial tube network on the gel's surface, with clumps and stray cells."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from wellscreen.simulate.chance import smooth_noise
from wellscreen.simulate.optics import Light
from wellscreen.simulate.tubes import Tube, grow_network, paint
from wellscreen.simulate.well import Channel, Well, photograph
from wellscreen.vessels.network import trace_network


@dataclass(frozen=True)
class Endothelium:
    # The share of the full network's tubes that live.
    health: float = 1.0
    tube_diameter_um: float = 25.0
    spacing_um: float = 220.0
    brightness: float = 30000.0
    # Wells with the same seed here get the same network. By default it is the well's own.
    seed: int | None = None


class Layout(NamedTuple):
    # Tubes, and the cells in and between them.
    shapes: list[Tube]
    mask: np.ndarray
    truth: dict[str, float | None]


def simulate_endothelium(well: Well, endothelium: Endothelium) -> Channel:
    layout = lay_out(well, endothelium)
    image = paint(layout.shapes, layout.mask.shape, pixel_size_um=well.pixel_size_um) * well.counted()
    row, column = np.argwhere(image).T.astype(np.int32)
    ripples_um = 15 * smooth_noise(well.random("ripples"), well.side_px, 300 / well.pixel_size_um)
    height_um = well.surface_um(row, column) - 30 + ripples_um[row, column]
    light = Light(row, column, height_um, image[row, column] * endothelium.brightness)
    return Channel(photograph(well, light, channel="endothelial"), layout.mask, layout.truth)


def lay_out(well: Well, endothelium: Endothelium) -> Layout:
    rng = (well if endothelium.seed is None else replace(well, seed=endothelium.seed)).random("endothelium")
    counted = well.counted()
    radius_um = well.radius_px * well.pixel_size_um
    network = grow_network(
        rng,
        size_um=(2 * radius_um, 2 * radius_um),
        health=endothelium.health,
        well_radius_um=radius_um,
        spacing_um=endothelium.spacing_um,
        diameter_um=endothelium.tube_diameter_um,
    )
    # Most dead cells lose their label or wash away.
    debris = [cell for cell in network.debris if rng.random() < 0.1 + 0.6 * endothelium.health]
    corner_um = well.centre_px * well.pixel_size_um - radius_um
    shapes = [
        replace(shape, points_um=shape.points_um + corner_um)
        for shape in (*network.tubes, *network.bodies, *debris)
    ]
    vessels, mask = (
        (paint(some, counted.shape, pixel_size_um=well.pixel_size_um, flat=True) >= 0.5) & counted
        for some in (shapes[: len(shapes) - len(debris)], shapes)
    )
    lengths = [_length_in_view(tube, counted, well.pixel_size_um) for tube in shapes[: len(network.tubes)]]
    # What a branch is depends on the tracing, so this alone is measured, on the true mask.
    branch_um = trace_network(vessels, pixel_size_um=well.pixel_size_um).metrics["mean_branch_length_um"]
    coverage_pct = 100 * float(mask[counted].mean())
    truth = {
        "coverage_pct": coverage_pct,
        "total_length_um": sum(lengths),
        "mean_branch_length_um": branch_um,
    }
    return Layout(shapes, mask, truth)


def _length_in_view(tube: Tube, counted: np.ndarray, pixel_size_um: float) -> float:
    middles = np.floor((tube.points_um[1:] + tube.points_um[:-1]) / 2 / pixel_size_um).astype(int)
    seen = ((middles >= 0) & (middles < len(counted))).all(axis=1)
    seen[seen] = counted[tuple(middles[seen].T)]
    return float(np.linalg.norm(np.diff(tube.points_um, axis=0), axis=1)[seen].sum())

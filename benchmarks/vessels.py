"""Vessel lengths and counts against geometry and real wells, and what tracing costs."""

import multiprocessing
import resource
from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np
from common import DATA, cpu_seconds, figure

from wellscreen.coverage.outline import find_outline
from wellscreen.images.read import read_planes
from wellscreen.images.scan import scan
from wellscreen.measure.vessels import network_reading
from wellscreen.projection.methods import project
from wellscreen.readings import Reading
from wellscreen.simulate.shapes import COUNTS, FLAT_SHAPES, SOLID_SHAPES
from wellscreen.training.labels import read_pairs
from wellscreen.vessels.analysis import analyse_vessels
from wellscreen.vessels.network import trace_network
from wellscreen.vessels.plate import barcode_distances
from wellscreen.vessels.settings import VesselSettings

IMAGES = DATA / "images"
WELL_PIXEL_UM = 2.36
UNET, SATO = VesselSettings(), VesselSettings(method="sato")


def read(name: str) -> np.ndarray:
    return cv2.imread(str(IMAGES / name), cv2.IMREAD_GRAYSCALE)


def length_mm(image: np.ndarray, pixel_size_um: float, settings: VesselSettings = UNET) -> float:
    inside = find_outline([image], pixel_size_um=pixel_size_um).mask(image.shape)
    network = analyse_vessels(image, pixel_size_um=pixel_size_um, settings=settings, inside=inside)
    return network.metrics["total_length_um"] / 1000


def shapes(settings: VesselSettings) -> None:
    for group, spacing, angles in (
        (FLAT_SHAPES, (2.5, 2.5), (0, 7, 22, 45, 63, 90, 131)),
        (SOLID_SHAPES, (10, 4, 4), (0, 33)),
    ):
        options = replace(settings, dimensions=len(spacing))
        for name, shape in group.items():
            images = (shape.turned(angle).photograph(spacing_um=spacing) for angle in angles)
            found = [
                analyse_vessels(
                    image, pixel_size_um=spacing[-1], z_step_um=spacing[0], settings=options
                ).metrics
                for image in images
            ]
            worst = max((100 * (one["total_length_um"] / shape.length_um - 1) for one in found), key=abs)
            right = sum(tuple(one[count] for count in COUNTS) == shape.counts for one in found)
            result = f"worst length error {worst:+.1f}%, counts right at {right} of {len(angles)} angles"
            figure(f"{settings.method}, {name}", result, "3%, all", real=False)


def real_wells() -> None:
    well = read("gel-vessels/images/well.png")
    traced = trace_network(read("gel-vessels/masks/well.png"), pixel_size_um=WELL_PIXEL_UM)
    figure("gel well's own mask, mm", traced.metrics["total_length_um"] / 1000, "45.0", real=True)
    length = length_mm(well, WELL_PIXEL_UM)
    figure("gel well, mm", length, "40.5 to 49.5", real=True)
    figure("gel well by Sato, mm", length_mm(well, WELL_PIXEL_UM, SATO), real=True)

    padded = np.pad(well, 200)
    turn = cv2.getRotationMatrix2D((len(padded) / 2,) * 2, 30, 1)
    for name, image, binning in (
        ("turned 90°", np.rot90(well), 1),
        ("turned 30°", cv2.warpAffine(padded, turn, padded.shape, flags=cv2.INTER_CUBIC), 1),
        ("flipped", well[::-1], 1),
        ("half as bright", well // 2, 1),
        ("binned 2×2", cv2.resize(well, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), 2),
    ):
        change = length_mm(image, binning * WELL_PIXEL_UM) / length - 1
        figure(f"gel well {name}, change in %", 100 * change, "under 5", real=True)

    reads = [read(f"regressing-well/C7_{time:03}.png") for time in (1, 4, 7, 10)]
    lengths = ", ".join(f"{length_mm(image, 4.3):.1f}" for image in reads)
    figure("regressing well, mm", lengths, "falls each time", real=True)


def real_stacks() -> None:
    options = {"pixel_size_um": 0.994, "z_step_um": 5, "settings": VesselSettings(6, dimensions=3)}
    for pair in read_pairs(IMAGES / "vesselnn/images", IMAGES / "vesselnn/masks"):
        found, marked = analyse_vessels(pair.planes, **options), trace_network(pair.mask, **options)
        ratio = found.metrics["total_length_um"] / marked.metrics["total_length_um"]
        figure(f"{pair.path.stem} in 3D, length over that of its own mask", ratio, real=True)


def no_vessels() -> None:
    noise = np.random.default_rng(0).normal(500, 50, (1000, 1000)).astype(np.uint16)
    (stack,) = scan([IMAGES / "cytation-stack"]).stacks
    planes = np.stack(list(read_planes(stack)))
    cells = project(planes, pixel_size_um=stack.pixel_size_um)
    inside = find_outline([cells], pixel_size_um=stack.pixel_size_um).mask(cells.shape)
    for settings in UNET, SATO:
        figure(f"{settings.method}, noise, mm", length_mm(noise, WELL_PIXEL_UM, settings), "0", real=False)
        network = analyse_vessels(planes, pixel_size_um=stack.pixel_size_um, settings=settings, inside=inside)
        length = network.metrics["total_length_um"] / 1000
        figure(f"{settings.method}, scattered cells, mm", length, "under 1", real=True)


def enlarged_well(kind: str, side: int) -> np.ndarray:
    """The real well, mirrored outwards to `side` pixels at 2.36 µm."""
    well = read(f"gel-vessels/{kind}/well.png")
    return np.pad(well, (0, side - len(well)), "symmetric").astype(np.uint16) * 257


def whole_analysis(side: int, settings: VesselSettings = UNET) -> Callable[[], object]:
    image = enlarged_well("images", side)
    return lambda: network_reading(
        analyse_vessels(image, pixel_size_um=WELL_PIXEL_UM, settings=settings), image, wants_files=True
    )


def peak_gb(side: int) -> float:
    whole_analysis(side)()
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def tracing_cost(name: str, mask: np.ndarray, pixel_size_um: float, target: str = "") -> None:
    zoom = pixel_size_um / 5
    probability = cv2.resize(
        (mask > 0).astype(np.float32), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA
    )

    def work() -> Reading:
        return network_reading(trace_network(probability, pixel_size_um=5), mask, wants_files=True)

    length = work().metrics["total_length_um"] / 1000
    figure(f"tracing and files, {name}, {length:.0f} mm, CPU-s", cpu_seconds(work), target, real=True)


def cost() -> None:
    mask = read("gel-vessels/masks/well.png")
    tracing_cost("1992²", np.pad(mask, 260), WELL_PIXEL_UM, "0.35")
    tracing_cost("6000²", enlarged_well("masks", 6000), WELL_PIXEL_UM)
    tracing_cost("dense 1992²", np.tile(mask[600:1000, 50:350], (5, 7))[:1992, :1992], WELL_PIXEL_UM)
    figure("1992² projection, CPU-s", cpu_seconds(whole_analysis(1992), 2), "1", real=True)
    figure("1992² projection by Sato, CPU-s", cpu_seconds(whole_analysis(1992, SATO)), real=True)
    figure("6000² projection, CPU-s", cpu_seconds(whole_analysis(6000)), real=True)

    bars = np.random.default_rng(0).exponential(200, (384, 1000)).tolist()
    wells = {str(well): [Reading(tables={"branches": {"length_um": row}})] for well, row in enumerate(bars)}
    seconds = cpu_seconds(lambda: barcode_distances(wells, list(wells)[:32]))
    figure("barcode distances of 384 wells of 1,000 bars, CPU-s", seconds, "1", real=False)


def memory() -> None:
    for side, target in (1992, "1"), (6000, ""):
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            figure(f"{side}² projection, peak GB", pool.apply(peak_gb, (side,)), target, real=True)


if __name__ == "__main__":
    # First, since a child's peak starts from its parent's.
    memory()
    shapes(UNET)
    shapes(SATO)
    real_wells()
    real_stacks()
    no_vessels()
    cost()

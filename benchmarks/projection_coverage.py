"""Accuracy and cost of projection, the well's outline and coverage."""

import tracemalloc

import cv2
import numpy as np
from common import DATA, cpu_seconds, figure

from wellscreen.coverage.area import measure_coverage
from wellscreen.coverage.outline import find_outline
from wellscreen.coverage.settings import CoverageSettings
from wellscreen.images.stack import Stack
from wellscreen.measure.coverage import measure
from wellscreen.measure.sample import Sample
from wellscreen.projection.methods import project
from wellscreen.projection.quality import project_and_check
from wellscreen.simulate.cancer import Cancer, simulate_cancer
from wellscreen.simulate.endothelium import Endothelium, simulate_endothelium
from wellscreen.simulate.well import Well


def grey(path):
    return cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)


def r_squared(truth, found):
    """Against the line of identity, so that a bias lowers it."""
    return 1 - np.mean((np.array(found) - truth) ** 2) / np.var(truth)


def nuclei():
    paths = sorted((DATA / "images/nuclei/images").iterdir())
    truth = np.array([100 * (grey(path.parents[1] / "masks" / path.name) > 0).mean() for path in paths])
    for method, well in (("adaptive", "auto"), ("adaptive", "none"), ("gmm", "none")):
        options = {"pixel_size_um": 1, "well": well, "settings": CoverageSettings(method)}
        found = [measure_coverage(grey(path), **options).coverage_pct for path in paths]
        what, is_default = f"nuclei, {method}, well {well}", method == "adaptive"
        figure(f"{what}: mean error, points", np.abs(found - truth).mean(), "≤ 1.3" * is_default, real=True)
        figure(f"{what}: R²", r_squared(truth, found), "≥ 0.95" * is_default, real=True)


def real_wells():
    reads = [grey(path) for path in sorted((DATA / "images/regressing-well").iterdir())]
    outline = find_outline(reads, pixel_size_um=4.3)
    found = [measure_coverage(read, pixel_size_um=4.3, well=outline).coverage_pct for read in reads]
    figure("regressing well, %", ", ".join(f"{value:.1f}" for value in found), "falls", real=True)
    # Rows and columns read off the pictures.
    counted = outline.mask(reads[0].shape)
    left_in = counted[430:470, 15:55].sum() + counted[60:105, 710:755].sum()
    figure("regressing well, pixels counted in a patch of rim and one of bubble", left_in, "0", real=True)
    image, tubes = (grey(DATA / "images/gel-vessels" / part / "well.png") for part in ("images", "masks"))
    gel = measure_coverage(image, pixel_size_um=2.36)
    drawn = 100 * (tubes[gel.counted] > 0).mean()
    figure("gel well, % found and % in its mask of tubes", f"{gel.coverage_pct:.1f}, {drawn:.1f}", real=True)


def simulated(well, coverage_pct, **options):
    channel = simulate_cancer(well, Cancer(coverage_pct=coverage_pct, **options))
    scale = {"pixel_size_um": well.pixel_size_um}
    found = measure_coverage(project(channel.stack, **scale), **scale)
    return channel.truth["coverage_pct"], found.coverage_pct, found.counted.sum() / well.counted().sum()


def simulated_wells():
    noise = np.random.default_rng(0).normal(0, 30, (600, 600))
    fields = {"noise": 1000 + noise, "noise on a gradient": np.linspace(500, 1500, 600) + noise}
    for name, image in fields.items():
        figure(f"{name}, %", measure_coverage(image, pixel_size_um=5).coverage_pct, "< 0.2", real=False)
    figure("an empty well with rim and bubble, %", simulated(Well(seed=200), 0)[1], "< 0.2", real=False)
    figure("a well of 0.3%, %", simulated(Well(seed=201), 0.3)[1], "seen", real=False)
    for invading in (0, 0.6):
        levels = enumerate((0, 1, 5, 10, 20, 30, 40, 50, 60, 70, 80, 90, 95), 210)
        wells = [simulated(Well(seed=seed), level, invading_share=invading) for seed, level in levels]
        truth, found, areas = np.array(wells).T
        what = f"0 to 95%, {invading:.0%} of cells invading"
        figure(f"{what}: R²", r_squared(truth, found), "≥ 0.99", real=False)
        figure(f"{what}: slope", np.polyfit(truth, found, 1)[0], "0.95 to 1.05", real=False)
        figure(f"{what}: largest error, points", np.abs(found - truth).max(), real=False)
        figure(f"{what}: largest error of the analysed area, %", 100 * np.abs(areas - 1).max(), real=False)


def varied_wells():
    """Small and large cells, on several pixel sizes, in as much haze as 90% of them invading gives."""
    rng = np.random.default_rng(2026)
    for spread in (0.2, 0.35, 0.7):
        errors = []
        for level in np.repeat((3, 10, 20, 30, 40, 50, 65, 80, 95), 6):
            well = Well(seed=int(rng.integers(2**32)), side_px=448, pixel_size_um=rng.uniform(2.5, 5))
            truth, found, _ = simulated(
                well,
                level,
                brightness_spread=spread,
                invading_share=rng.uniform(0, 0.9),
                reach_um=rng.uniform(150, 700),
                cell_diameter_um=rng.uniform(14, 24),
            )
            errors.append(abs(found - truth))
        what = f"{len(errors)} varied wells, SD of log brightness {spread}: mean and largest error, points"
        figure(what, f"{np.mean(errors):.1f}, {max(errors):.1f}", real=False)


def costs(what, stacks, pixel_size_um, targets=("", "")):
    def projected():
        return [project_and_check(stack, pixel_size_um=pixel_size_um)[0] for stack in stacks]

    def outlined():
        return find_outline(images, pixel_size_um=pixel_size_um)

    def covered():
        return [measure(sample, CoverageSettings()) for sample in samples]

    tracemalloc.start()
    images = projected()
    outline = outlined()
    samples = [Sample(Stack("A01", 1, "", 1, ()), pixel_size_um, image, outline) for image in images]
    covered()
    peak_mb = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    figure(f"{what}: projection with checks, CPU-s", cpu_seconds(projected, 2), targets[0], real=False)
    figure(f"{what}: outline, CPU-s", cpu_seconds(outlined, 3), real=False)
    figure(f"{what}: coverage with its files, CPU-s", cpu_seconds(covered, 3), targets[1], real=False)
    figure(f"{what}: peak memory beyond the planes, MB", peak_mb, real=False)


def speed():
    well = Well(side_px=1992, planes=21, pixel_size_um=1.744)
    stacks = [simulate_cancer(well, Cancer(25)).stack, simulate_endothelium(well, Endothelium()).stack]
    costs("reference well, both channels", stacks, 1.744, ("≤ 0.9", "≤ 0.3"))
    costs("6000² pixels, 4 planes", [[np.tile(plane, (3, 3)) for plane in stacks[0][-4:]]], 1.744)
    costs("996² pixels, 105 planes", [list(stacks[0][:, ::2, ::2].copy()) * 5], 3.488)


if __name__ == "__main__":
    if DATA.exists():
        nuclei()
        real_wells()
    simulated_wells()
    varied_wells()
    speed()

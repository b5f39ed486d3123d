"""Invasion on the real Cytation stack, on lowered copies of it and on simulated wells. About a minute."""

import itertools
import tracemalloc

import numpy as np
from common import DATA, cpu_seconds, figure

from wellscreen.images.read import read_planes
from wellscreen.images.scan import scan
from wellscreen.invasion.classifier import CUT_OFF, is_invaded
from wellscreen.invasion.depth import measure_invasion
from wellscreen.simulate.cancer import Cancer, seed_cells, simulate_cancer
from wellscreen.simulate.screen import standard_well
from wellscreen.simulate.well import Well


def real_stack():
    (found,) = scan([DATA / "images/cytation-stack"]).stacks
    stack = np.stack(list(read_planes(found)))

    def measure(planes):
        return measure_invasion(planes, pixel_size_um=found.pixel_size_um, z_step_um=found.z_step_um)

    invasion = measure(stack)
    metrics, probabilities = invasion.metrics, invasion.survey.probabilities
    figure("invasion_depth_um before invasion", metrics["invasion_depth_um"], "at most 60", real=True)
    figure("invaded_fraction before invasion", metrics["invaded_fraction"], "at most 0.05", real=True)
    figure("lowest probability of Z1 and Z2", probabilities[1:3].min(), "0.5 or more", real=True)
    figure("highest probability of Z8 to Z13", probabilities[8:].max(), "under 0.5", real=True)
    others = [measure(planes).metrics for planes in (stack[:9], [*stack, *[stack[-1]] * 6])]
    for name in ("invasion_depth_um", "invaded_fraction"):
        change = max(abs(other[name] - metrics[name]) for other in others)
        figure(f"change in {name} with 5 fewer or 6 more empty planes", change, "none", real=True)

    for planes_down in (1, 2, 4, 8):
        index = np.arange(len(stack) + planes_down)
        upper = stack[np.maximum(index - planes_down, 0)]
        lower = np.roll(stack[np.minimum(index, len(stack) - 1)], (-12, 8), axis=(1, 2))
        depth_um = measure(upper // 2 + lower // 2).metrics["invasion_depth_um"]
        figure(f"depth of a copy lowered by {100 * planes_down} µm", depth_um, "within 50", real=True)


def simulated_wells():
    rng = np.random.default_rng(2024)
    errors, right = {}, []
    for share, reach_um, coverage_pct in itertools.product(
        (0.3, 0.6, 0.9), (0, 100, 200, 400, 850), (1, 4, 12)
    ):
        well = Well(
            seed=int(rng.integers(2**32)),
            planes=21,
            meniscus_um=rng.uniform(100, 300),
            tilt_um=rng.uniform(0, 100),
            headroom_um=rng.uniform(100, 300),
        )
        cancer = Cancer(coverage_pct, share, reach_um, cell_diameter_um=rng.uniform(14, 22))
        channel, heights_um = simulate_cancer(well, cancer), seed_cells(well, cancer).height_um
        invasion = measure_invasion(channel.stack, pixel_size_um=well.pixel_size_um, z_step_um=well.z_step_um)
        error_um = invasion.metrics["invasion_depth_um"] - channel.truth["invasion_depth_um"]
        errors.setdefault(share, []).append(abs(error_um))
        for plane, probability in enumerate(invasion.survey.probabilities):
            right.append((probability >= CUT_OFF) == is_invaded(plane * well.z_step_um, heights_um))
    for share, sizes in errors.items():
        what = f"largest depth error from 0 to 800 µm, {share:.0%} invading, {len(sizes)} wells"
        figure(what, max(sizes), f"at most {Well.z_step_um / 2}", real=False)
    figure(f"plane accuracy in %, {len(right)} planes", 100 * np.mean(right), "at least 98", real=False)


def crowded_wells():
    rng = np.random.default_rng(2025)
    for coverages_pct in ((20, 35, 50), (80, 95)):
        errors = []
        for coverage_pct, share, reach_um in itertools.product(coverages_pct, (0.3, 0.6, 0.9), (200, 700)):
            well = Well(seed=int(rng.integers(2**32)), side_px=448, planes=16, headroom_um=150)
            cancer = Cancer(coverage_pct, share, reach_um, cell_diameter_um=rng.uniform(14, 22))
            stack, _, truth = simulate_cancer(well, cancer)
            found = measure_invasion(
                stack, pixel_size_um=well.pixel_size_um, z_step_um=well.z_step_um
            ).metrics
            errors.append([found[name] - truth[name] for name in ("invasion_depth_um", "invaded_fraction")])
        what = f"{coverages_pct[0]} to {coverages_pct[-1]}% covered: largest errors of depth and fraction"
        figure(what, "{:.0f} µm, {:.2f}".format(*np.abs(errors).max(axis=0)), real=False)


def speed():
    well = standard_well(side_px=1992, planes=21)
    stack = simulate_cancer(well, Cancer()).stack

    def measure(planes):
        measure_invasion(planes, pixel_size_um=well.pixel_size_um, z_step_um=well.z_step_um)

    figure("CPU-s for the reference stack", cpu_seconds(lambda: measure(stack), 3), "at most 0.6", real=False)
    for what, planes in (
        ("21 planes of 1992²", iter(stack)),
        ("105 planes of 1992²", itertools.chain(*[stack] * 5)),
        ("21 planes of 5976²", (np.tile(plane, (3, 3)) for plane in stack)),
    ):
        tracemalloc.start()
        seconds = cpu_seconds(lambda planes=planes: measure(planes))
        figure(
            what,
            f"{seconds:.2f} CPU-s, {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB of arrays",
            real=False,
        )
        tracemalloc.stop()


if __name__ == "__main__":
    real_stack()
    simulated_wells()
    crowded_wells()
    speed()

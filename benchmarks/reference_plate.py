"""Times six reference wells (2 channels × 21 planes × 1992²) through the whole workflow.

With `--tmat PATH`, the `tmat` command of an installed TMAT is timed on the same wells.
The same wells then stand in for a screen of 96, to compare one core with two at a plate's size. Linux only.
"""

import argparse
import os
import re
import shutil
import tempfile
from pathlib import Path

import yaml
from common import figure
from runs import Cost, cost_of, wellscreen

from wellscreen.images.scan import scan

SIDE_PX, WELLS, PLATE_WELLS = 1992, 6, 96
# CPU-seconds a well, measured earlier for TMAT 1.0.6 on two EPYC cores, start-up aside.
RECORDED_TMAT_S = {"default": 244.0, "Sato route": 40.0}


def from_nothing(project: Path, cores: int) -> Cost:
    for name in ("results", "logs", ".wellscreen", ".snakemake"):
        shutil.rmtree(project / name, ignore_errors=True)
    # Otherwise Snakemake's own threads would use the second core in a run on one.
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:cores])
    cost = wellscreen("run", "-d", project, "--cores", cores)
    os.sched_setaffinity(0, allowed)
    return cost


def on_one_core_and_two(project: Path, wells: int) -> Cost:
    one, two = from_nothing(project, 1), from_nothing(project, 2)
    for what, value, target in (
        ("CPU-s a well, all processes", one.cpu_s / wells, "at most 4"),
        ("the same on two cores; far less means an unsteady machine", two.cpu_s / wells, ""),
        ("largest process, MB", max(one.peak_mb, two.peak_mb), "at most 1000"),
        ("wall seconds on one core and on two", f"{one.wall_s:.1f}, {two.wall_s:.1f}", ""),
        ("throughput of two cores against one", one.wall_s / two.wall_s, "at least 1.8"),
    ):
        figure(f"{wells} wells: {what}", value, target, real=False)
    return one


def repeat_plate(project: Path, copies: int) -> None:
    """Every copy is scanned and measured anew, though from files that the system has cached."""
    path = project / "config" / "config.yaml"
    config = yaml.safe_load(path.read_text())
    (plate,) = config["plates"].values()
    path.write_text(yaml.safe_dump(config | {"plates": {f"copy{n}": dict(plate) for n in range(copies)}}))


def time_tmat(tmat: Path, project: Path) -> dict[str, float]:
    """CPU-seconds a well by each of its routes, less the start-up of each command."""
    work = project / "tmat"
    stacks = scan([project / "images"]).stacks
    # It wants one flat folder for each job, with the plane's number at the end of the name.
    for stack in stacks:
        kind = "vessels" if stack.channel == "GFP" else "cancer"
        for number, plane in enumerate(stack.planes):
            for folder in (kind, "both"):
                (work / folder).mkdir(parents=True, exist_ok=True)
                (work / folder / f"{stack.well}_{kind}_z{number}.tif").symlink_to(plane.path)

    def net_s(command: str, *words: object) -> float:
        cpu_s = cost_of(tmat, command, *words).cpu_s - cost_of(tmat, command, "--help").cpu_s
        figure(f"TMAT {command} on {Path(str(words[-2])).name}, CPU-s a well", cpu_s / WELLS, real=False)
        return cpu_s / WELLS

    shared_s = net_s("compute_zproj", "--method", "fs", work / "both", work / "projections")
    shared_s += net_s("compute_cell_area", "--detect-well", work / "projections", work / "area")
    shared_s += net_s("compute_inv_depth", work / "cancer", work / "depth")
    (work / "vessel_projections").mkdir()
    for path in (work / "projections").glob("*vessels*"):
        path.rename(work / "vessel_projections" / re.sub(r"_z\d+", "", path.name))
    width = ("--image-width-microns", SIDE_PX * (stacks[0].pixel_size_um or 0))
    return {
        "default": shared_s + net_s("compute_branches", *width, work / "vessel_projections", work / "unet"),
        "Sato route": shared_s + net_s("compute_branches", *width, work / "vessels", work / "sato"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tmat", type=Path, metavar="PATH")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder)
        wellscreen("example", project, "--wells", WELLS, "--side-px", SIDE_PX, "--planes", 21)
        own_s = on_one_core_and_two(project, WELLS).cpu_s / WELLS
        figure("`wellscreen --help`, s", wellscreen("--help").wall_s, "at most 0.3", real=False)
        repeat_plate(project, PLATE_WELLS // WELLS)
        on_one_core_and_two(project, PLATE_WELLS)
        peer = time_tmat(arguments.tmat, project) if arguments.tmat else RECORDED_TMAT_S
    source = "timed in this run" if arguments.tmat else "not run here: a recorded figure"
    for (route, cpu_s), target in zip(peer.items(), (60, 10), strict=True):
        what = f"times faster than TMAT's {route} ({cpu_s:.0f} CPU-s, {source})"
        figure(what, cpu_s / own_s, f"at least {target}", real=False)


if __name__ == "__main__":
    main()

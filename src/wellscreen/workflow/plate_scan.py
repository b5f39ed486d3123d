"""Turns a plate's export into one manifest for each well: its stacks and the checksums of their files."""

import os
import sys
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any, TypedDict

from wellscreen.config import Channel, Plate
from wellscreen.errors import UserError
from wellscreen.files import write_file
from wellscreen.images.found import grouped
from wellscreen.images.instruments import harmony
from wellscreen.images.instruments.sidecars import in_folder
from wellscreen.images.stack import Stack, pixel_files
from wellscreen.measure.scale import ImageSettings
from wellscreen.schema import keyed_fields
from wellscreen.workflow.checksums import WellChecksums, listing
from wellscreen.workflow.code_version import code_digest
from wellscreen.workflow.manifest import root_file, unsettled_marks
from wellscreen.workflow.plate_stacks import plate_stacks
from wellscreen.workflow.store import MANIFEST, RESULTS, STATE, file_name, keep, remembered


class ScannedWell(TypedDict):
    name: str
    folder: str
    # The digest of its manifest.
    images: str


class ScannedPlate(TypedDict):
    wells: list[ScannedWell]
    fields: dict[str, list[int]]
    # One entry for each read.
    elapsed_h: list[float | None]
    # Well, time, channel, field and message.
    warnings: list[tuple[str, int | None, str, int | None, str]]
    # A message for each of the config's channels that the plate lacks.
    absent: dict[str, str]
    pixel_sizes_um: list[float]
    z_steps_um: list[float]


def scanned_plate(name: str, plate: Plate, channels: Mapping[str, Channel]) -> ScannedPlate:
    """Headers and pixels are read only when a file or a setting has changed since the last time."""
    images = Path(plate.images).expanduser()
    if not images.exists():
        raise UserError(
            f"The images of plate '{name}' are not at '{plate.images}'. "
            f"Correct 'plates.{name}.images'; a relative path starts at {Path.cwd()}."
        )
    folder = file_name(name)
    own_folders = [RESULTS, STATE, Path(".snakemake"), Path("logs")]
    depends_on = [
        {str(path): listing(path, skip=own_folders) for path in _watched(images)},
        [getattr(plate, key) for key in (*keyed_fields(ImageSettings), "images", "images_plate")],
        plate.vessels.dimensions,
        channels,
        unsettled_marks(folder),
        code_digest("workflow.plate_scan", "images"),
    ]
    return remembered(
        STATE / "plates" / folder / "scan.json", depends_on, lambda: _scan(name, plate, images, channels)
    )


def _watched(images: Path) -> list[Path]:
    """The files and folders that a scan of `images` may read."""
    if images.is_dir():
        return [images, *harmony.indexes_near(str(images))]
    if harmony.INDEX.fullmatch(images.name):
        return _watched(images.parent)
    # A lone file may have an index beside it, or the rest of its OME set.
    beside = [path for path in in_folder(str(images.parent), ".*") if path.is_file()]
    return [images, *beside, *harmony.indexes_near(str(images.parent))]


def _scan(name: str, plate: Plate, images: Path, channels: Mapping[str, Channel]) -> ScannedPlate:
    from wellscreen.images.scan import scan

    print(f"Looking at the images of plate '{name}'.", file=sys.stderr)
    found = scan([images], pattern=plate.pattern)
    if not found.stacks:
        why = "".join(f" {path}: {reason}." for path, reason in found.left_out[:1])
        raise UserError(
            f"Plate '{name}' has no images that can be read in '{plate.images}'.{why} "
            "Correct its 'images', or say how the files are named with 'pattern'."
        )
    for note in found.notes:
        print(note, file=sys.stderr)
    stacks, absent = plate_stacks(found.stacks, name, plate, channels)
    fields = {channel: {s.field or 0 for s in stacks if s.channel == channel} for channel in channels}
    return ScannedPlate(
        wells=_write_manifests(stacks, file_name(name), images if images.is_dir() else images.parent, plate),
        fields={channel: sorted(numbers) for channel, numbers in fields.items()},
        elapsed_h=_elapsed_h(stacks),
        warnings=[(s.well, s.time, s.channel, s.field, s.warning) for s in stacks if s.warning],
        absent=absent,
        pixel_sizes_um=sorted({float(f"{s.pixel_size_um:.4g}") for s in stacks if s.pixel_size_um}),
        z_steps_um=sorted({float(f"{s.z_step_um:.3g}") for s in stacks if s.z_step_um}),
    )


def _elapsed_h(stacks: list[Stack]) -> list[float | None]:
    """From the start of the first read to the start of each."""
    starts: dict[int | None, float] = {}
    for stack in stacks:
        if stack.clock_s is not None:
            starts[stack.time] = min(stack.clock_s, starts.get(stack.time, stack.clock_s))
    reads = range(1, max(stack.time or 1 for stack in stacks) + 1)
    return [
        round((starts[read] - starts[1]) / 3600, 3) if {1, read} <= set(starts) else None for read in reads
    ]


def _write_manifests(stacks: list[Stack], plate_folder: str, root: Path, plate: Plate) -> list[ScannedWell]:
    write_file(root_file(plate_folder), os.fsencode(root))
    prefix = "" if root == Path() else f"{root}{os.sep}"
    wells = grouped(stacks, lambda stack: stack.well)
    known: dict[tuple[str, str], str] = {}
    marks = unsettled_marks(plate_folder)

    def write(well: str) -> ScannedWell:
        folder = file_name(well)
        names = sorted({path.removeprefix(prefix) for stack in wells[well] for path in pixel_files(stack)})
        manifest: dict[str, Any] = {
            "stacks": [_relative(stack, prefix) for stack in wells[well]],
            "files": WellChecksums(plate_folder, folder, known).of(root, names),
            "in_well": plate.well == "auto",
            "unsettled": marks.get(folder),
        }
        key = keep(manifest, lambda key: MANIFEST.format(plate=plate_folder, well=folder, images=key))
        return ScannedWell(name=well, folder=folder, images=key)

    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(write, sorted(wells)))


def _relative(stack: Stack, prefix: str) -> Stack:
    """Without what may change while the well's pixels don't: the export's place, and the plate's clock."""
    return replace(
        stack,
        planes=tuple(replace(plane, path=plane.path.removeprefix(prefix)) for plane in stack.planes),
        problem=stack.problem and stack.problem.replace(prefix, ""),
        clock_s=None,
        warning=None,
        plate=None,
        time_series=None,
    )

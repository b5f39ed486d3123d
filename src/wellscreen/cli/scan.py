"""`wellscreen scan`: lists the stacks in files or folders."""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

from wellscreen.csv_cells import write_row
from wellscreen.errors import UserError
from wellscreen.images.found import grouped
from wellscreen.images.scan import Scan, scan
from wellscreen.images.stack import Stack
from wellscreen.plates.wells import is_well

COLUMNS = "path well field channel time planes height width pixel_size_um z_step_um".split()  # noqa: SIM905
_SHOWN = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="image files or folders")
    parser.add_argument("--pattern", help="how the files are named, such as '{well}_z{plane}_{channel}.tif'")
    parser.add_argument(
        "--all", action="store_true", help=f"name every file concerned, not just {_SHOWN} of a kind"
    )


def run(arguments: argparse.Namespace) -> None:
    found = scan(arguments.paths, pattern=arguments.pattern)
    for message in _messages(found, None if arguments.all else _SHOWN):
        print(message, file=sys.stderr)
    if not found.stacks:
        raise UserError(
            f"Found no images in {', '.join(map(str, arguments.paths))}. "
            "wellscreen reads TIFF, PNG, JPEG, BMP, ND2, LIF, CZI and OME-Zarr."
        )
    for cells in (COLUMNS, *map(row, found.stacks)):
        write_row(cells)


def row(stack: Stack) -> tuple[object, ...]:
    return (
        stack.source,
        stack.well if is_well(stack.well) else None,
        stack.field_name or stack.field,
        stack.channel,
        stack.time_name or stack.time,
        len(stack.planes),
        stack.height,
        stack.width,
        stack.pixel_size_um,
        stack.z_step_um,
    )


def _messages(found: Scan, limit: int | None) -> Iterator[str]:
    kinds = [
        [f"left out: {path}: {why}" for path, why in files]
        for files in grouped(found.left_out, lambda file: file[1]).values()
    ]
    warned = grouped((stack for stack in found.stacks if stack.warning), lambda stack: stack.warning)
    kinds += [
        list(dict.fromkeys(f"warning: {s.source}: {s.warning}" for s in alike)) for alike in warned.values()
    ]
    kinds.append(list(dict.fromkeys(f"problem: {stack.problem}" for stack in found.stacks if stack.problem)))
    for lines in kinds:
        yield from lines[:limit]
        if limit and len(lines) > limit:
            yield f"... and {len(lines) - limit} more like this; --all names them."
    if samples := list(dict.fromkeys(stack.well for stack in found.stacks if not is_well(stack.well))):
        more = f", and {len(samples) - limit} more" if limit and len(samples) > limit else ""
        yield f"note: Samples that are in no well go by these names: {', '.join(samples[:limit])}{more}."
    yield from (f"note: {note}" for note in found.notes)

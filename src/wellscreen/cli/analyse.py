"""`wellscreen project|coverage|invasion|vessels|speckle`: one analysis on files, with no project."""

import argparse
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from wellscreen.cli.options import add_scale_options, add_set_option, overrides, scale_overrides
from wellscreen.config import Measuring
from wellscreen.csv_cells import columns_csv, write_row
from wellscreen.errors import UserError
from wellscreen.files import write_file
from wellscreen.images.found import grouped
from wellscreen.images.stack import Stack, pixel_files
from wellscreen.measure.analyses import ON_PROJECTIONS, metrics_of
from wellscreen.measure.scale import calibrated, matching_channels, missing_scale, needs_depth
from wellscreen.plates.wells import is_well
from wellscreen.readings import UNREADABLE, Reading
from wellscreen.schema import parse

Results = Iterator[tuple[Stack, Reading]]
_PROJECTION_COLUMNS = ("planes", "height", "width", "pixel_size_um")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="image files or folders")
    parser.add_argument("--out", type=Path, metavar="DIR", help="also write pictures and masks here")
    parser.add_argument("--channel", metavar="NAME", help="only this channel (default: all)")
    add_scale_options(parser)
    add_set_option(parser)
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu", help="where networks run")


def run(arguments: argparse.Namespace) -> None:
    command = arguments.command
    settings = parse(Measuring, overrides(arguments) | scale_overrides(arguments))
    every_stack = _find_stacks(arguments, settings)
    stacks = _chosen(every_stack, arguments.channel)
    stems = _stems(stacks)
    sources = {Path(path).resolve() for stack in every_stack for path in pixel_files(stack)}
    columns = _PROJECTION_COLUMNS if command == "project" else [metric.name for metric in metrics_of(command)]
    results = _readings(stacks, arguments, settings)
    if arguments.out:
        results = _saved(results, arguments.out, stems, sources)
    if command == "coverage":
        results = _with_shared_outlines(results, arguments.paths)
    failures = 0
    for count, (stack, reading) in enumerate(results):
        if count == 0:
            write_row(["source", *columns, "well", "field", "channel", "time"])
        metrics = map(reading.metrics.get, columns)
        write_row([stack.source, *metrics, stack.well, stack.field, stack.channel, stack.time])
        for finding in reading.findings:
            print(f"{stack.source}: {finding.level}: {finding.message}", file=sys.stderr)
        failures += any(finding.check == UNREADABLE for finding in reading.findings)
    if failures:
        sys.exit(1)
    if command == "project" and not arguments.out:
        print("Nothing was saved. Add --out DIR to write the projections.", file=sys.stderr)


def _find_stacks(arguments: argparse.Namespace, settings: Measuring) -> list[Stack]:
    from wellscreen.images.scan import as_frames, scan

    found = scan(arguments.paths, pattern=settings.pattern)
    named = {str(path) for path in arguments.paths}
    if refused := [f"{path}: {why}" for path, why in found.left_out if path in named]:
        raise UserError(refused[0])
    if not found.stacks:
        raise UserError(
            f"No images were found. `wellscreen scan {arguments.paths[0]}` says what was left out."
        )
    stacks = calibrated(as_frames(found.stacks) if arguments.command == "speckle" else found.stacks, settings)
    in_depth = needs_depth(arguments.command, getattr(settings, arguments.command, None))
    for stack in _chosen(stacks, arguments.channel):
        if key := missing_scale(stack, in_depth=in_depth):
            option = "--" + key.replace("_", "-")
            raise UserError(f"The scale of '{stack.source}' is unknown. Give {option}, in µm.")
        if stack.warning:
            print(f"{stack.source}: warning: {stack.warning}", file=sys.stderr)
    return stacks


def _chosen(stacks: list[Stack], channel: str | None) -> list[Stack]:
    if channel is None:
        return stacks
    present = sorted({stack.channel for stack in stacks})
    if not (matches := matching_channels([channel], present)):
        raise UserError(f"There is no channel '{channel}'. The images have {', '.join(map(repr, present))}.")
    return [stack for stack in stacks if stack.channel in matches]


def _readings(chosen: list[Stack], arguments: argparse.Namespace, settings: Measuring) -> Results:
    from wellscreen.measure.field import by_field, measure_field
    from wellscreen.measure.projection import project_field

    command, in_well = arguments.command, settings.well == "auto"
    for stacks in by_field(chosen):
        if command == "project":
            yield from ((stack, _projection(stack, settings)) for stack in stacks)
            continue
        projections = None
        if command in ON_PROJECTIONS:
            projections = project_field(stacks, settings.projection, in_well=in_well)
        readings = measure_field(
            command,
            stacks,
            getattr(settings, command),
            projections=projections,
            in_well=in_well,
            device=arguments.device,
            wants_files=arguments.out is not None,
        )
        for index, (stack, reading) in enumerate(zip(stacks, readings, strict=True)):
            if projections and projections[index].image is not None:
                reading.findings[:0] = projections[index].reading.findings
            yield stack, reading


def _projection(stack: Stack, settings: Measuring) -> Reading:
    from wellscreen.measure.projection import project_field, projection_tiff

    [projected] = project_field([stack], settings.projection, in_well=False)
    if projected.image is None:
        return projected.reading
    sizes: tuple[Any, ...] = (len(stack.planes), *projected.image.shape, stack.pixel_size_um)
    metrics = dict(zip(_PROJECTION_COLUMNS, sizes, strict=True))
    return Reading(
        metrics, projected.reading.findings, files={".tif": projection_tiff(stack, projected.image)}
    )


def _stems(stacks: list[Stack]) -> dict[Stack, str]:
    """A distinct name for each stack's files: that of its own file where it has one to itself."""
    uses = Counter(stack.source for stack in stacks)
    stems, taken = {}, set()
    for stack in stacks:
        paths = {plane.path for plane in stack.planes}
        path = Path(stack.source)
        stem = path.stem
        if len(paths) > 1 or uses[stack.source] > 1:
            numbers = [f"{tag}{n}" for tag, n in (("f", stack.field), ("t", stack.time)) if n is not None]
            stem = "_".join(filter(None, [stack.well, stack.channel, *numbers]))
            stem = "".join("_" if letter in '/\\:*?"<>|' else letter for letter in stem)
        candidates = (stem if count == 1 else f"{stem}_{count}" for count in range(1, len(stacks) + 2))
        stems[stack] = next(name for name in candidates if name.casefold() not in taken)
        taken.add(stems[stack].casefold())
    return stems


def _saved(results: Results, folder: Path, stems: dict[Stack, str], sources: set[Path]) -> Results:
    for stack, reading in results:
        tables = {f"{name}.csv": columns_csv(columns).encode() for name, columns in reading.tables.items()}
        for ending, content in (reading.files | tables).items():
            path = folder / (stems[stack] + ("" if ending.startswith(".") else "_") + ending)
            if path.resolve() in sources:
                raise UserError(
                    f"Writing '{path}' would replace one of your images. Give --out another folder."
                )
            write_file(path, content)
        yield stack, replace(reading, files={})


def _with_shared_outlines(results: Results, paths: list[Path]) -> Results:
    """The wells in one folder are a plate, whose geometry helps those with a faint wall."""
    from wellscreen.coverage.plate import share_outline

    listed = list(results)
    if len(paths) == 1 and paths[0].is_dir():
        wells = [(stack, reading) for stack, reading in listed if is_well(stack.well)]
        for alike in grouped(wells, lambda result: (result[0].plate, result[0].field)).values():
            share_outline([reading for _, reading in alike])
    return iter(listed)

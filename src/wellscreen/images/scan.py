"""Finds the stacks in files and folders, from names and headers alone."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from wellscreen.errors import UserError
from wellscreen.images import pattern as patterns
from wellscreen.images import plain
from wellscreen.images.assemble import assemble
from wellscreen.images.describe import describe_all
from wellscreen.images.folders import sort_into_plates
from wellscreen.images.formats.choose import is_image
from wellscreen.images.found import Found, grouped, natural
from wellscreen.images.instruments import evos, gen5, harmony, imagexpress, incell, incucyte, yokogawa
from wellscreen.images.stack import Stack
from wellscreen.images.walk import is_zarr, walk
from wellscreen.plates.wells import is_well

# The first whose NAME matches a file labels it.
INSTRUMENTS = (incucyte, gen5, harmony, yokogawa, evos, incell, imagexpress)


@dataclass(frozen=True)
class Scan:
    stacks: list[Stack]
    # (path, why)
    left_out: list[tuple[str, str]]
    # How the folders and names were understood, where the user may have meant otherwise.
    notes: list[str] = field(default_factory=list)


def scan(paths: Sequence[Path | str] | Path | str, *, pattern: str | None = None) -> Scan:
    """The stacks in these files and, recursively, folders.

    Files named one by one are separate samples, unless a `pattern` such as `{well}_z{plane}.tif` joins them.
    A damaged file doesn't stop the scan: its stack has a `problem`.
    """
    paths = [paths] if isinstance(paths, Path | str) else paths
    users = patterns.Pattern(pattern) if pattern else None
    left_out: list[tuple[str, str]] = []
    root_of = _list_images([Path(path) for path in paths], left_out)
    parts_of = _match(users, root_of, left_out) if users else {}
    planes = describe_all(parts_of if users else root_of)
    is_lone = grouped(planes, lambda plane: not users and root_of.get(plane.named_by) == "")
    lone, planes = is_lone[True], is_lone[False]

    _recognise(planes)
    if users:
        patterns.label(planes, parts_of)
    left_out += {(plane.path, plane.left_out) for plane in planes if plane.left_out}
    planes = [plane for plane in planes if not plane.left_out]
    unnamed = [plane for plane in planes if plane.well is None]
    notes = plain.label(unnamed, root_of, {plane.well for plane in planes if plane.well})
    for alike in grouped(planes, lambda plane: is_well(plane.well or "")).values():
        notes += sort_into_plates(alike)
    _label_lone_files(lone, {plane.well for plane in planes if plane.well})
    return Scan(sorted(assemble(planes + lone), key=_order), sorted(left_out), notes)


def as_frames(stacks: Sequence[Stack]) -> list[Stack]:
    """Join the time points of each single-plane series in one file into a stack of frames."""

    def series(stack: Stack) -> object:
        is_frame = stack.time_series and len(stack.planes) == 1
        return (stack.time_series, stack.well, stack.field, stack.channel) if is_frame else id(stack)

    joined = []
    for frames in grouped(stacks, series).values():
        frames.sort(key=lambda frame: frame.time or 0)
        if len(frames) == 1:
            joined += frames
            continue
        planes = tuple(frame.planes[0] for frame in frames)
        problem = next((frame.problem for frame in frames if frame.problem), None)
        # A series that starts at 0 is its sample's only read.
        time = frames[0].time or None
        joined.append(replace(frames[0], planes=planes, time=time, first_plane=None, problem=problem))
    return joined


def _order(stack: Stack) -> tuple[Any, ...]:
    name = natural(stack.plate or ""), natural(stack.well), stack.well
    return *name, stack.field or 0, natural(stack.channel), stack.time or 0, stack.source


def _list_images(paths: list[Path], left_out: list[tuple[str, str]]) -> dict[str, str]:
    """Each image with the given folder that it lies under; empty for a file that was named itself."""
    root_of: dict[str, str] = {}
    seen: set[tuple[int, int]] = set()
    for path in paths:
        if not path.exists():
            raise UserError(f"{path} doesn't exist. Check the path to the images.")
        root = str(path) if path.is_dir() else ""
        files = list(walk(root, seen, left_out)) if root else [str(path)]
        images = {file for file in files if is_image(file) or is_zarr(file)}
        for file in files:
            name = file.rpartition(os.sep)[2]
            if yokogawa.CORRECTION.fullmatch(name) and root:
                left_out.append((file, "a correction image"))
            elif file in images:
                root_of.setdefault(file, root)
            elif harmony.INDEX.fullmatch(name) and not images:
                root_of |= dict.fromkeys(harmony.listed_images(file), root or str(path.parent))
            else:
                left_out.append((file, "not an image in a format that wellscreen reads"))
    return root_of


def _match(
    pattern: patterns.Pattern, root_of: dict[str, str], left_out: list[tuple[str, str]]
) -> dict[str, dict[str, str]]:
    parts_of = {}
    for path, root in root_of.items():
        if (parts := pattern.match(path, root)) is None:
            left_out.append((path, "doesn't match the pattern"))
        else:
            parts_of[path] = parts
    if root_of and not parts_of:
        raise UserError(
            f"The pattern {pattern.text} matches no image, such as {next(iter(root_of))}. "
            "It must describe the whole name; write * for text that doesn't matter."
        )
    return parts_of


def _recognise(planes: list[Found]) -> None:
    for instrument in INSTRUMENTS:
        names = [instrument.NAME.fullmatch(plane.named_by.rpartition(os.sep)[2]) for plane in planes]
        instrument.label([(plane, name) for plane, name in zip(planes, names, strict=True) if name])
        planes = [plane for plane, name in zip(planes, names, strict=True) if not name]


def _label_lone_files(planes: list[Found], taken: set[str]) -> None:
    """Each keeps its wells if no other file has one of them, and else goes by its name."""
    _recognise(planes)
    files = grouped(planes, lambda plane: plane.named_by)
    for path, in_file in files.items():
        well = plain.well_in(path)
        for plane in in_file:
            plane.plate = plane.left_out = None
            plane.fill(well=None if plane.series else well)
    claims = Counter([*taken, *(well for in_file in files.values() for well in {p.well for p in in_file})])
    identities = [
        (*Path(path).absolute().parent.parts[1:], plain.stem_of(path), Path(path).suffix) for path in files
    ]
    kept = {well for well, count in claims.items() if well and count == 1}
    for in_file, name in zip(files.values(), plain.unique_names(identities, taken | kept), strict=True):
        has_wells = len({plane.well for plane in in_file}) > 1
        for plane in in_file:
            if plane.well not in kept:
                plane.well = "_".join(
                    filter(None, (name, plane.series or (plane.well if has_wells else None)))
                )

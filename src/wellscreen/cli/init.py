"""`wellscreen init`: looks at a plate's files and writes a config that runs as it stands."""

import argparse
import os
import re
import shlex
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml

from wellscreen.cli.layout import add_layout_options, layout_values
from wellscreen.cli.options import add_scale_options, add_set_option, overrides, scale_overrides
from wellscreen.config import CONFIG_FILE, parse_config
from wellscreen.errors import UserError
from wellscreen.files import write_file
from wellscreen.images.stack import Stack
from wellscreen.measure.scale import ImageSettings, calibrated, missing_scale
from wellscreen.plates.settings import LayoutSettings
from wellscreen.schema import keyed_fields, parse
from wellscreen.workflow.plate_stacks import UNNAMED, without_strays
from wellscreen.yaml_text import load_yaml, merged

_TRANSMITTED = re.compile(r"bright|phase|transm|\b(bf|tl|dic|trans)\b", re.IGNORECASE)
_GREEN = re.compile(r"gfp|fitc|green|488|calcein", re.IGNORECASE)
_COMMENTS = {
    "plates": "Relative paths start at the project's folder. Any further key of a plate becomes a column.",
    "channels": "Your name for each channel, the instrument's, and what to measure:\n"
    "# coverage, invasion, vessels or speckle. These are first guesses, so check them.",
    "dose_response": "`compare` names the plate map's column whose values get Welch's test.",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("directory", type=Path, metavar="DIR", help="the project's folder, made if need be")
    parser.add_argument("--images", type=Path, required=True, metavar="PATH", help="the instrument's export")
    parser.add_argument("--layout", type=Path, metavar="FILE", help="the plate map")
    add_scale_options(parser)
    add_layout_options(parser)
    add_set_option(parser)


def run(arguments: argparse.Namespace) -> None:
    config_file = arguments.directory / CONFIG_FILE
    if config_file.exists():
        raise UserError(f"{config_file} exists already. Edit it to add a plate, or choose another folder.")
    changes = scale_overrides(arguments) | overrides(arguments)
    layout_options = layout_values(arguments, changes.pop("layout_options", None))
    scale = {key: value for key, value in changes.items() if key in keyed_fields(ImageSettings)}
    stacks = _look(arguments.images, parse(ImageSettings, scale))
    plates, columns = _plates(stacks, arguments, layout_options)
    config: dict[str, Any] = {"plates": plates, "channels": _channels(stacks), **scale}
    if "cell_line" in columns:
        config["dose_response"] = {"compare": "cell_line"}
    text = "\n".join(_section(key, value) for key, value in merged(config, changes).items())
    parse_config(load_yaml(text, "The new config"))
    write_file(config_file, text)
    folder = shlex.quote(str(arguments.directory))
    _say(f"Wrote {config_file}. Check its channels, then: wellscreen run -d {folder}")


def _say(message: str) -> None:
    print(message, file=sys.stderr)


def _look(images: Path, settings: ImageSettings) -> list[Stack]:
    from wellscreen.images.scan import scan

    found = scan([images], pattern=settings.pattern)
    stacks = calibrated(without_strays(found.stacks), settings)
    if not stacks:
        raise UserError(
            f"No images were found in '{images}'. `wellscreen scan` says what it left out and why."
        )
    wells = sorted({stack.well for stack in stacks})
    _say(f"Found in {images}:")
    _say(f"  wells       {len(wells)} ({wells[0]}{f' to {wells[-1]}' if len(wells) > 1 else ''})")
    _say(f"  channels    {_listed(stack.channel or UNNAMED for stack in stacks)}")
    _say(f"  fields      {len({stack.field for stack in stacks})}")
    _say(f"  planes      {_listed(len(stack.planes) for stack in stacks)}")
    _say(f"  times       {len({stack.time for stack in stacks})}")
    _say(f"  pixel size  {_listed(f'{s.pixel_size_um:.4g} µm' for s in stacks if s.pixel_size_um)}")
    _say(f"  Z step      {_listed(f'{s.z_step_um:.3g} µm' for s in stacks if s.z_step_um)}")
    for note in found.notes:
        _say(f"  {note}")
    if faulty := [stack.problem for stack in stacks if stack.problem]:
        _say(f"  {len(faulty)} stack(s) can't be measured as they are. The first: {faulty[0]}")
    if found.left_out:
        _say(f"  {len(found.left_out)} other file(s) are left out; `wellscreen scan` says why.")
    if any(missing_scale(stack, in_depth=False) for stack in stacks):
        raise UserError("The scale is unknown: the files don't give their pixel size. Add --pixel-size-um.")
    return stacks


def _listed(values: Iterable[Any]) -> str:
    return ", ".join(map(str, sorted(set(values)))) or "unknown"


def _plates(
    stacks: list[Stack], arguments: argparse.Namespace, layout_options: dict[str, Any]
) -> tuple[dict[str, Any], set[str]]:
    """The config's plates, and the columns of their map."""
    names = sorted({stack.plate for stack in stacks if stack.plate}) or [arguments.images.resolve().stem]
    plate: dict[str, Any] = {"images": _from_project(arguments.images, arguments.directory)}
    columns: set[str] = set()
    if arguments.layout:
        from wellscreen.tables.plate_map import read_plate_map

        options = parse(LayoutSettings, layout_options, "layout_options")
        for name in names:
            layout = read_plate_map(arguments.layout, name, options, {})
            columns.update(layout)
            mapped = set(layout["well"])
            imaged = {stack.well for stack in stacks if len(names) == 1 or stack.plate == name}
            _say(f"Plate '{name}': its map has {len(mapped)} wells, and {len(imaged & mapped)} have images.")
        plate["layout"] = _from_project(arguments.layout, arguments.directory)
        if options.source_plate:
            layout_options["source_plate"] = _from_project(Path(options.source_plate), arguments.directory)
        plate |= {"layout_options": layout_options} if layout_options else {}
    return {name: dict(plate) for name in names}, columns


def _from_project(path: Path, project: Path) -> str:
    """What lies inside the project moves with it. Anything else stays where it is."""
    path, project = path.resolve(), project.resolve()
    return os.path.relpath(path, project) if path.is_relative_to(project) else str(path)


def _channels(stacks: list[Stack]) -> dict[str, Any]:
    present = sorted({stack.channel for stack in stacks if stack.channel or not stack.problem})
    # The analyses look for bright cells on a dark ground.
    fluorescent = [name for name in present if not _TRANSMITTED.search(name)]
    channels: dict[str, Any] = {}
    for number, name in enumerate(fluorescent or present, start=1):
        own = [stack for stack in stacks if stack.channel == name and not stack.problem]
        has_depth = bool(own) and all(len(stack.planes) >= 3 and stack.z_step_um for stack in own)
        second = ["vessels"] if _GREEN.search(name) else ["invasion"] if has_depth else []
        own_name = re.sub(r"\W+", "_", re.sub(r" \d{3},\d{3}$", "", name).lower()).strip("_") or "cells"
        own_name = f"channel_{own_name}" if own_name.isdecimal() else own_name
        own_name = f"{own_name}_{number}" if own_name in channels else own_name
        channels[own_name] = {"name": name or UNNAMED, "measure": ["coverage", *second]}
    if not fluorescent:
        _say("These look like transmitted-light images. wellscreen expects bright cells on a dark ground.")
    elif skipped := [name for name in present if name not in fluorescent]:
        _say(f"Not measured, as transmitted light: {', '.join(skipped)}.")
    return channels


def _section(key: str, value: Any) -> str:
    comment = f"# {_COMMENTS[key]}\n" if key in _COMMENTS else ""
    style = None if key == "channels" else False
    return comment + yaml.safe_dump(
        {key: value}, sort_keys=False, allow_unicode=True, default_flow_style=style
    )

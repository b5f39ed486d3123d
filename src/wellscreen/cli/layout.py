"""`wellscreen layout`: print any plate map as the simple table."""

import argparse
import sys
from pathlib import Path
from typing import Any

from wellscreen.cli.options import add_set_option, overrides
from wellscreen.errors import UserError
from wellscreen.plates.settings import LayoutSettings
from wellscreen.schema import as_mapping, keyed_fields, parse

_PLAIN = ("dose_unit", "plate", "sheet", "decimal", "assay_volume_ul", "source_plate")
_PAIRS = {"stock": ("stocks", "COMPOUND=CONCENTRATION"), "column": ("columns", "MEANING=HEADER")}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="a table, a grid, or a D300, Incucyte or Echo file")
    add_layout_options(parser)
    add_set_option(parser)


def add_layout_options(parser: argparse.ArgumentParser) -> None:
    meanings = {name: field.metadata["meaning"] for name, field in keyed_fields(LayoutSettings).items()}
    for name in _PLAIN:
        parser.add_argument(f"--{name.replace('_', '-')}", help=meanings[name])
    for option, (name, form) in _PAIRS.items():
        parser.add_argument(f"--{option}", action="append", default=[], metavar=form, help=meanings[name])
    parser.add_argument("--vehicle", action="append", metavar="NAME", help=meanings["vehicles"])


def run(arguments: argparse.Namespace) -> None:
    from wellscreen.plates.layout import read_layout
    from wellscreen.tables.output import csv_text

    changes = overrides(arguments)
    changes |= as_mapping(changes.pop("layout_options", None), "layout_options")
    settings = parse(LayoutSettings, layout_values(arguments, changes), "layout_options")
    sys.stdout.write(csv_text(read_layout(arguments.file, settings)))


def layout_values(arguments: argparse.Namespace, changes: object) -> dict[str, Any]:
    """The `layout_options` that these options give, laid over those from `--set`."""
    values = as_mapping(changes, "layout_options")
    values |= {name: value for name in _PLAIN if (value := getattr(arguments, name)) is not None}
    if arguments.vehicle:
        values["vehicles"] = arguments.vehicle
    for option, (name, form) in _PAIRS.items():
        for pair in getattr(arguments, option):
            key, equals, value = pair.rpartition("=")
            if not equals:
                raise UserError(f"Write --{option} as {form}, not '{pair}'.")
            values[name] = {**as_mapping(values.get(name), name), key: value}
    return values

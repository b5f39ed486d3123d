"""A project's `config/config.yaml`."""

from dataclasses import dataclass, is_dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from wellscreen.coverage.settings import CoverageSettings
from wellscreen.dose_response.settings import DoseResponseSettings
from wellscreen.errors import UserError
from wellscreen.invasion.settings import InvasionSettings
from wellscreen.measure.analyses import Analysis
from wellscreen.measure.scale import ImageSettings
from wellscreen.plates.settings import LayoutSettings
from wellscreen.projection.settings import ProjectionSettings
from wellscreen.report.settings import ReportSettings
from wellscreen.schema import REQUIRED, Device, as_mapping, keyed_fields, parse, setting
from wellscreen.speckle.settings import SpeckleSettings
from wellscreen.vessels.settings import VesselSettings
from wellscreen.yaml_text import load_yaml, merged

CONFIG_FILE = Path("config/config.yaml")
NO_CONFIG = (
    f"There is no {CONFIG_FILE} here yet.\n"
    "  To try a simulated plate:  wellscreen example demo && wellscreen run -d demo   (or: make demo)\n"
    "  To use your own:           wellscreen init . --images FOLDER --layout MAP"
)


@dataclass(frozen=True, kw_only=True)
class Measuring(ImageSettings):
    """What may be set for all plates or for one."""

    projection: ProjectionSettings = setting(ProjectionSettings(), "How a stack becomes one image.")
    coverage: CoverageSettings = setting(CoverageSettings(), "How coverage is measured.")
    invasion: InvasionSettings = setting(InvasionSettings(), "How invasion is measured.")
    vessels: VesselSettings = setting(VesselSettings(), "How vessels are measured.")
    speckle: SpeckleSettings = setting(SpeckleSettings(), "How laser speckle is measured.")


@dataclass(frozen=True, kw_only=True)
class Plate(Measuring):
    images: str = setting(REQUIRED, "The instrument's export, as it is: a folder, or one container file.")
    images_plate: str | None = setting(
        None, "Which plate of an export that holds several. By default, the one named as in the config."
    )
    layout: str | None = setting(None, "The plate map. Without it there are measurements and no fits.")
    layout_options: LayoutSettings = setting(LayoutSettings(), "What the plate map leaves unsaid.")
    experiment: str | None = setting(
        None, "The independent experiment that the plate belongs to. Tests are made across these."
    )
    columns: dict[str, str] = setting(
        {},
        "Columns to add to the plate's rows. Any other key of a plate is one too, unless it looks mistyped.",
    )


@dataclass(frozen=True)
class Channel:
    name: tuple[str, ...] = setting(
        (), "The instrument's name for it, or a list if plates name it differently. By default, your name."
    )
    measure: tuple[Analysis, ...] = setting(("coverage", "invasion"), "What to measure.")


@dataclass(frozen=True)
class Slurm:
    account: str | None = setting(None, "The account to charge. By default, yours.")
    partition: str | None = setting(None, "The partition for CPU jobs. By default, the cluster's.")
    gpu_partition: str = setting("gpu", "The partition for jobs that run a network with `device: gpu`.")


@dataclass(frozen=True)
class Training:
    vessels: tuple[str, ...] = setting((), "Options for `wellscreen train vessels`, word by word.")
    invasion: tuple[str, ...] = setting((), "Options for `wellscreen train invasion`, word by word.")
    speckle: tuple[str, ...] = setting((), "Options for `wellscreen train speckle`, word by word.")


@dataclass(frozen=True, kw_only=True)
class Config(Measuring):
    plates: dict[str, Plate] = setting(REQUIRED, "Each plate under your name for it, with its `images`.")
    channels: dict[str, Channel] = setting(REQUIRED, "Each channel to measure, under your name for it.")
    dose_response: DoseResponseSettings = setting(DoseResponseSettings(), "Which curves to fit and compare.")
    report: ReportSettings = setting(ReportSettings(), "The report.")
    device: Device = setting("cpu", "`gpu` sends the rules that run a network to GPUs.")
    slurm: Slurm = setting(Slurm(), "Where cluster jobs go.")
    training: Training = setting(Training(), "What the `train` rule passes on.")

    def __post_init__(self) -> None:
        for section, entries in (("plates", self.plates), ("channels", self.channels)):
            if not entries:
                raise UserError(f"'{section}' is empty. `wellscreen init` writes a config to start from.")
            # Their folders and files would be one and the same on macOS and Windows.
            if len({name.casefold() for name in entries}) < len(entries):
                raise UserError(f"Two names under '{section}' differ only in letter case. Rename one.")
        for name, channel in self.channels.items():
            if {"vessels", "speckle"} <= set(channel.measure):
                raise UserError(
                    f"'channels.{name}.measure' has both vessels and speckle. Speckle measures the vessels "
                    "that it finds, so keep it alone for raw speckle frames."
                )
        if not any(channel.measure for channel in self.channels.values()):
            raise UserError("No channel has anything under 'measure'. Add, say, measure: [coverage].")


def read_config(path: Path = CONFIG_FILE, changes: dict[str, Any] | None = None) -> Config:
    return parse_config(merged(as_mapping(load_yaml(path.read_bytes(), str(path)), ""), changes or {}))


def parse_config(values: dict[str, Any]) -> Config:
    """The config, in which each plate holds the settings that really apply to it."""
    values = dict(values)
    shared = {key: value for key, value in values.items() if key in keyed_fields(Measuring)}
    # Parsed alone first, so that a mistake is reported where it was made and not under some plate.
    parse(Measuring, shared)
    if "plates" in values:
        values["plates"] = {
            name: merged(shared, _with_columns(as_mapping(plate, f"plates.{name}"), name))
            for name, plate in as_mapping(values["plates"], "plates").items()
        }
    if "channels" in values:
        values["channels"] = {
            name: {"name": channel} if isinstance(channel, str) else channel
            for name, channel in as_mapping(values["channels"], "channels").items()
        }
    return parse(Config, values)


def _with_columns(plate: dict[str, Any], name: str) -> dict[str, Any]:
    """Move a plate's own keys under `columns`, after making sure that none is a mistyped setting."""
    known = keyed_fields(Plate)
    columns = {key: value for key, value in plate.items() if key not in known}
    for key in columns:
        if key in keyed_fields(Config):
            raise UserError(f"'{key}' stands under the plate '{name}'. It belongs at the start of a line.")
        if section := _section_of(key, plate):
            raise UserError(
                f"'plates.{name}.{key}' belongs under '{section}'. Write '{section}: {{{key}: ...}}', "
                f"or for a column of that name, 'columns: {{{key}: ...}}'."
            )
        # Such as `experimenter` and `layout_author`.
        extends_a_key = any(key.startswith(other) and len(key) > len(other) + 1 for other in known)
        close = get_close_matches(key.lower(), known, n=1, cutoff=0.9 if extends_a_key else 0.7)
        if close and not key.startswith("experimenter"):
            raise UserError(
                f"Unknown setting 'plates.{name}.{key}'. Did you mean '{close[0]}'? "
                f"For a column of that name, write 'columns: {{{key}: ...}}'."
            )
    columns |= as_mapping(plate.get("columns"), f"plates.{name}.columns")
    return {key: value for key, value in plate.items() if key in known} | {"columns": columns}


def _section_of(key: str, plate: dict[str, Any]) -> str | None:
    """Where a wrongly indented setting belongs. A plain word such as `model` may well be a column."""
    for section, field in keyed_fields(Plate).items():
        has_key = is_dataclass(field.default) and key in keyed_fields(field.default)
        if has_key and ("_" in key or plate.get(section) == ""):
            return section
    return None

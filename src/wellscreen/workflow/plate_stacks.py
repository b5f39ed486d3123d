"""Picks a plate's stacks out of a scan, and gives them the config's names, numbers and scale."""

from collections.abc import Mapping
from dataclasses import replace

from wellscreen.config import Channel, Plate
from wellscreen.errors import UserError
from wellscreen.images.stack import Stack
from wellscreen.measure.scale import calibrated, matching_channels, missing_scale, needs_depth
from wellscreen.plates.wells import is_well

# What the config calls a channel to which the files give no name.
UNNAMED = "(unnamed)"


def plate_stacks(
    found: list[Stack], name: str, plate: Plate, channels: Mapping[str, Channel]
) -> tuple[list[Stack], dict[str, str]]:
    """The stacks, and a message for each of the config's channels that this plate lacks."""
    stacks = calibrated(_one_plate(without_strays(found), name, plate), plate)
    stacks, absent = _named_channels(stacks, name, channels)
    _check_scale(stacks, name, plate, channels)
    return _numbered(stacks), absent


def without_strays(stacks: list[Stack]) -> list[Stack]:
    """Beside wells with named channels, a picture with neither is a screenshot or the like."""
    if any(stack.channel and is_well(stack.well) for stack in stacks):
        return [stack for stack in stacks if stack.channel or is_well(stack.well)]
    return stacks


def _one_plate(stacks: list[Stack], name: str, plate: Plate) -> list[Stack]:
    present = sorted({stack.plate for stack in stacks if stack.plate})
    if not present and plate.images_plate:
        raise UserError(f"'{plate.images}' holds just one plate. Remove 'plates.{name}.images_plate'.")
    if not present:
        return stacks
    wanted = plate.images_plate or name
    if wanted not in present:
        raise UserError(
            f"'{plate.images}' holds the plates {', '.join(map(repr, present))}, and not '{wanted}'. "
            f"Say which one is meant with 'plates.{name}.images_plate'."
        )
    return [stack for stack in stacks if stack.plate == wanted]


def _named_channels(
    stacks: list[Stack], plate_name: str, channels: Mapping[str, Channel]
) -> tuple[list[Stack], dict[str, str]]:
    from wellscreen.images.scan import as_frames

    # A damaged container doesn't say which channels it held, so it fails them all.
    unknown = [stack for stack in stacks if stack.problem and not stack.channel]
    stacks = [stack for stack in stacks if stack.channel or not stack.problem]
    if not stacks:
        raise UserError(f"No well of plate '{plate_name}' can be measured. {unknown[0].problem}")
    present = sorted({stack.channel or UNNAMED for stack in stacks})
    named: list[Stack] = []
    absent = {}
    for own_name, channel in channels.items():
        wanted = channel.name or (own_name,)
        is_the_only_one = not channel.name and len(present) == len(channels) == 1
        matches = present if is_the_only_one else matching_channels(wanted, present)
        if len(matches) == 1:
            own = [stack for stack in stacks if (stack.channel or UNNAMED) == matches[0]] + unknown
            own = [replace(stack, channel=own_name) for stack in own]
            named += as_frames(own) if "speckle" in channel.measure else own
            continue
        absent[own_name] = (
            f"Plate '{plate_name}' has {'several channels' if matches else 'no channel'} named "
            f"'{wanted[0]}'. Its channels are {', '.join(map(repr, present))}. "
            f"Give the right one as 'channels.{own_name}.name'."
        )
        if matches or len(absent) == len(channels):
            raise UserError(absent[own_name])
    return named, absent


def _numbered(stacks: list[Stack]) -> list[Stack]:
    """Reads count from 1 within the plate. A stack with no time or field is of the plate's first."""
    times = sorted({stack.time for stack in stacks if stack.time is not None})
    reads = {None: 1} | {time: number for number, time in enumerate(times, start=1)}
    first_field = min((stack.field for stack in stacks if stack.field is not None), default=1)
    numbered: dict[tuple[object, ...], Stack] = {}
    for stack in stacks:
        stack = replace(
            stack, time=reads[stack.time], field=first_field if stack.field is None else stack.field
        )
        key = stack.well, stack.field, stack.channel, stack.time
        if twin := numbered.get(key):
            both = f"{twin.source} and {stack.source} claim one well, field, channel and read. Remove one."
            stack = replace(stack, problem=twin.problem or stack.problem or both)
        numbered[key] = stack
    return list(numbered.values())


def _check_scale(stacks: list[Stack], name: str, plate: Plate, channels: Mapping[str, Channel]) -> None:
    in_depth = {
        own_name: any(needs_depth(analysis, getattr(plate, analysis)) for analysis in channel.measure)
        for own_name, channel in channels.items()
    }
    for stack in stacks:
        if key := missing_scale(stack, in_depth=in_depth[stack.channel]):
            what = "the pixel size" if key == "pixel_size_um" else "the Z step"
            raise UserError(
                f"The scale of plate '{name}' is unknown: '{stack.source}' does not give {what}. "
                f"Set '{key}', in µm, in the config, at the top or under 'plates.{name}'."
            )

"""BioTek and Agilent Gen5: Cytation and Lionheart."""

import functools
import re
from datetime import UTC, datetime

from wellscreen.images.found import Found, Matched, grouped, number, positive, whole
from wellscreen.plates.wells import parse_well

NAME = re.compile(
    r"(?P<well>[A-Z]{1,2}\d{1,2})(?:ROI(?P<roi>\d+))?_(?:"
    r"(?P<step>-?\d+)_(?P<number>\d+)_(?P<tile>\d+)(?:Z(?P<z>\d+))?_(?P<channel>.+)_(?P<time>\d{3,})|"
    r"(?P<old_tile>\d+)(?:Z(?P<old_z>\d+))?_(?P<old_channel>.+)_(?P<old_number>\d+)_(?P<old_time>\d{3,})_"
    r"(?P<old_step>-?\d*))"
    r"(?: ?\(\d+\)| - Copy| copy)?\.(?i:tiff?|png|jpg)"
)
_ELEMENTS = re.compile(
    r"<(Experiment|Plate|Date|Time|Daylight|SaturationLevel|PixelWidth|ImageWidthMicrons|FocalHeightMicrons|"
    r"ZStack(?:StepSizeMicrons|Total)|(?:Horizontal|Vertical)(?:Index|Total|OffsetMicrons))>([^<]*)"
)
_FIELDS_TO_A_REGION = 1000


def read_description(plane: Found, xml: str) -> None:
    said = dict(_ELEMENTS.findall(xml))
    width_um, width = positive(said.get("ImageWidthMicrons")), positive(said.get("PixelWidth"))
    plane.pixel_size_um = width_um / width if width_um and width else None
    if width and width != plane.width:
        plane.warning = (
            f"The image is {plane.width} pixels wide, and its header says {width:.0f}. "
            "If it was resized rather than cropped, set pixel_size_um."
        )
    plane.z_step_um = positive(said.get("ZStackStepSizeMicrons"))
    plane.z_um = number(said.get("FocalHeightMicrons"))
    plane.planes_taken = whole(said.get("ZStackTotal"))
    plane.saturation = positive(said.get("SaturationLevel"))
    plane.clock_s = _clock_s(said.get("Date", ""), said.get("Time", ""), said.get("Daylight") == "TRUE")
    if "Plate" in said:
        # Experiments that were never saved all have the same name.
        experiment = said.get("Experiment", "").rpartition("\\")[2]
        plane.plate = f"{experiment.removesuffix('.xpt')} {said['Plate']}".strip()
        plane.plate_is_certain = experiment.endswith(".xpt")
    if (whole(said.get("HorizontalTotal")) or 1) * (whole(said.get("VerticalTotal")) or 1) > 1:
        plane.tile = (whole(said.get("VerticalIndex")) or 1, whole(said.get("HorizontalIndex")) or 1)
        # From the well's middle, upwards and to the right.
        up_um = number(said.get("VerticalOffsetMicrons"))
        plane.set_centre(up_um and -up_um, number(said.get("HorizontalOffsetMicrons")))


@functools.lru_cache(64)
def _clock_s(date: str, time: str, is_summer_time: bool) -> float | None:
    try:
        month, day, year = map(int, date.split("/"))
        hour, minute, second = map(int, time.split(":"))
        moment = datetime(2000 + year % 100, month, day, hour, minute, second, tzinfo=UTC)
    except ValueError:
        return None
    return moment.timestamp() - 3600 * is_summer_time


def label(matched: Matched) -> None:
    for plane, name in matched:
        prefix = "" if name["tile"] else "old_"
        step, order, tile, z, channel, time = name.group(
            *(prefix + part for part in ("step", "number", "tile", "z", "channel", "time"))
        )
        plane.fill(
            well=parse_well(name["well"]), field=int(tile), z=whole(z), channel=channel, time=int(time)
        )
        if name["roi"]:
            plane.field = int(name["roi"]) * _FIELDS_TO_A_REGION + int(tile)
            plane.field_name = f"ROI{name['roi']}-{tile}"
        if "[" in channel and z is None:
            plane.planes_taken = None
        if "Stitched[" in channel:
            plane.tile = plane.centre_um = None
        plane.step = f"{step}_{order}"
    for planes in grouped((plane for plane, _ in matched), lambda plane: (plane.folder, plane.well)).values():
        _choose_among_copies(planes)


@functools.cache
def _innermost(channel: str) -> str:
    return channel.rpartition("[")[2].partition("]")[0]


@functools.cache
def _filter_name(channel: str) -> str:
    """`ZProj[Read 1_GFP 469,525]` was made from `GFP`."""
    return re.sub(r"^Read \d+_| \d+,\d+$", "", _innermost(channel))


def _processing(channel: str) -> tuple[bool, int, bool]:
    """Sorts the least processed first: planes before projections, and tiles before their stitched image."""
    return "ZProj[" in channel, channel.count("[") - ("Stitched[" in channel), "Stitched[" in channel


def _choose_among_copies(well: list[Found]) -> None:
    """Keep the least processed version of each image. Filtered ones stay too, under their whole name."""
    for planes in grouped(well, lambda plane: (_filter_name(plane.channel or ""), plane.time)).values():
        best = min(map(_processing, {plane.channel or "" for plane in planes}))
        for plane in planes:
            channel = plane.channel or ""
            if _processing(channel) == best:
                plane.channel_name = _innermost(channel)
            elif "ZProj[" in channel or "Stitched[" in channel:
                plane.left_out = "a projection or stitched copy of images that are here too"
    for plane in well:
        plane.channel, plane.channel_name = plane.channel_name or plane.channel, None

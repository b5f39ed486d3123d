"""Revvity and PerkinElmer Harmony: Operetta and Opera Phenix. The scale is only in the index."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, iterparse

from wellscreen.images.found import Found, Matched, clock_seconds, microns, positive, whole
from wellscreen.images.instruments.sidecars import by_index, in_folder, reading
from wellscreen.plates.wells import well_at

NAME = re.compile(
    r"r(?P<row>\d+)c(?P<column>\d+)f(?P<field>\d+)p(?P<z>\d+)-ch(?P<channel>\d+)"
    r"(?:(?:sk|t)(?P<time>\d+))?(?:fk\d+)?(?:fl\d+)?\.(?i:tiff?)"
)
INDEX = re.compile(r"Index(\.idx|\.ref)?\.xml", re.I)


def label(matched: Matched) -> None:
    for plane, name in matched:
        plane.fill(well=well_at(int(name["row"]) - 1, int(name["column"]) - 1), field=int(name["field"]))
        plane.fill(z=int(name["z"]), channel=f"ch{int(name['channel'])}", time=whole(name["time"]))
    for index, planes in by_index(matched, lambda folder: indexes_near(folder)[:1]):
        with reading(index, planes):
            _read_index(index, planes)


def listed_images(index: str) -> list[str]:
    """Where the index says that its images are."""
    paths = []
    with reading(Path(index), []):
        paths = [str(Path(index).parent / record["URL"]) for record in _records(Path(index))]
    return paths


def indexes_near(folder: str) -> list[Path]:
    """Nearest first. Newer exports have a folder for each well, and may keep the index beside the images."""
    above = os.path.normpath(Path(folder, ".."))
    places = (folder, above, f"{above}/index", f"{above}/../index")
    return [index for place in places for index in in_folder(place, INDEX.pattern)]


def _texts(element: Element) -> dict[str, str]:
    return {child.tag.rpartition("}")[2]: child.text or "" for child in element}


def _records(index: Path) -> Iterator[dict[str, str]]:
    """What the index says of each image, with what it says once of the plate and of each channel."""
    plate: dict[str, str] = {}
    channels: dict[str | None, dict[str, str]] = {}
    with index.open("rb") as file:
        for _, element in iterparse(file):
            if not len(element):
                continue
            kind = element.tag.rpartition("}")[2]
            if kind == "Plate":
                plate = {"PlateID": _texts(element).get("PlateID", "")}
            elif kind == "Entry":
                channels.setdefault(element.get("ChannelID"), {}).update(_texts(element))
            elif kind == "Image":
                record = _texts(element)
                element.clear()
                if record.get("URL"):
                    yield plate | channels.get(record.get("ChannelID"), {}) | record


def _read_index(index: Path, planes: list[Found]) -> None:
    by_name = {Path(plane.path).name: plane for plane in planes}
    taken: Counter[tuple[str | None, ...]] = Counter()
    stack_of = []
    for record in _records(index):
        stack = tuple(record.get(key) for key in ("Row", "Col", "FieldID", "TimepointID", "ChannelID"))
        taken[stack] += 1
        if plane := by_name.get(re.split(r"[/\\]", record["URL"])[-1]):
            _take(plane, record)
            stack_of.append((plane, stack))
    for plane, stack in stack_of:
        plane.planes_taken, plane.folder = taken[stack], str(index.parent)


def _take(plane: Found, record: dict[str, str]) -> None:
    plane.plate, plane.plate_is_certain = record.get("PlateID") or None, bool(record.get("PlateID"))
    plane.channel_name = record.get("ChannelName")
    plane.fill(height=whole(record.get("ImageSizeY")), width=whole(record.get("ImageSizeX")))
    plane.set_pixel_size(*(microns(record.get(f"ImageResolution{axis}"), "m") for axis in "XY"))
    x_um, y_um, plane.z_um = (microns(record.get(f"Position{axis}"), "m") for axis in "XYZ")
    plane.set_centre(y_um and -y_um, x_um)
    plane.clock_s = clock_seconds(record.get("AbsTime"))
    if ceiling := positive(record.get("MaxIntensity")):
        plane.saturation = min(ceiling, 65535)

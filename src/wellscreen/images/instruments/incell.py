"""GE and Cytiva IN Cell Analyzer. The scale is only in the `.xdce` file beside the images."""

import re
from collections import Counter
from pathlib import Path
from xml.etree.ElementTree import Element, parse

from wellscreen.images.found import Found, Matched, microns, number, positive, whole
from wellscreen.images.instruments.sidecars import by_index, in_folder, reading
from wellscreen.plates.wells import parse_well

NAME = re.compile(
    r"(?:(?P<plate>.+)[ _])??(?P<well>[A-Z]{1,2}(?: - |_)\d{1,2})(?:"
    r"\((?=fld|wv|z |time)(?:fld (?P<field>\d+))? ?(?:wv (?P<channel>.+?))? ?(?:\bz (?P<z>\d+))? ?"
    r"(?:time (?P<time>\d+)(?: - (?P<ms>\d+) ?ms)?)?\)|"
    r"_f(?P<new_field>\d+)_c\d+_x(?P<excitation>.+?)_m(?P<emission>.+?)(?:_z(?P<new_z>\d+))?(?:_t(?P<new_time>\d+))?"
    r")(?P<thumb>_thumb)?\.(?i:tiff?)"
)


def label(matched: Matched) -> None:
    for plane, name in matched:
        plane.plate = name["plate"]
        channel = f"{name['excitation']} - {name['emission']}" if name["excitation"] else name["channel"]
        plane.fill(well=parse_well(name["well"]), channel=channel)
        plane.fill(**{part: whole(name[part] or name[f"new_{part}"]) for part in ("field", "z", "time")})
        if name["ms"]:
            plane.clock_s = int(name["ms"]) / 1000
        if name["thumb"]:
            plane.left_out = "a thumbnail"
    for index, planes in by_index(matched, lambda folder: in_folder(folder, r".*\.xdce")):
        with reading(index, planes):
            _read_index(index, planes)


def _attributes(parent: Element, tag: str) -> dict[str, str]:
    return next(parent.iter(tag), Element(tag)).attrib


def _read_index(index: Path, planes: list[Found]) -> None:
    def stack(image: Element) -> str:
        return re.sub(r"[ _]z ?\d+", "", image.get("filename", ""))

    root = parse(index).getroot()
    scale = _attributes(root, "ObjectiveCalibration")
    sizes_um = [microns(scale.get(f"pixel_{side}"), scale.get("unit", "um")) for side in ("width", "height")]
    steps = {wave.get("index"): wave.get("z_step") for wave in root.iter("Wavelength")}
    offsets = {point.get("index"): point for point in root.iter("offset_point")}
    images = {image.get("filename"): image for image in root.iter("Image")}
    taken = Counter(map(stack, images.values()))
    for plane in planes:
        image = images.get(Path(plane.path).name)
        # A folder may hold the index of another run too.
        if image is not None or plane.pixel_size_um is None:
            plane.set_pixel_size(*sizes_um)
        if image is None:
            continue
        place = _attributes(image, "Identifier")
        plane.z_step_um = positive(steps.get(place.get("wave_index")))
        plane.z_um = number(_attributes(image, "FocusPosition").get("z"))
        plane.clock_s = number(image.get("timestamp_sec", plane.clock_s))
        plane.planes_taken = taken[stack(image)]
        if (offset := offsets.get(place.get("field_index"))) is not None:
            y_um = number(offset.get("y"))
            plane.set_centre(y_um and -y_um, number(offset.get("x")))

"""The first directory of a TIFF file, read directly, since a plate has thousands of files."""

import struct
from typing import BinaryIO, NamedTuple

_WIDTH, _HEIGHT, _BITS, _PHOTOMETRIC = 256, 257, 258, 262
_DESCRIPTION, _SAMPLES, _SAMPLE_FORMAT = 270, 277, 339
_NUMBERS = {_WIDTH, _HEIGHT, _BITS, _PHOTOMETRIC, _SAMPLES, _SAMPLE_FORMAT}
_INTEGERS = {1: "B", 3: "H", 4: "I", 16: "Q"}
_KINDS = {1: "uint", 2: "int", 3: "float"}


class Header(NamedTuple):
    height: int
    width: int
    pixel_type: str
    samples: int
    is_grey: bool
    description: str
    has_more_pages: bool


def read_header(path: str) -> Header:
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123
        size = file.seek(0, 2)
        if not size:
            raise ValueError("it is empty")
        return _parse(file, size)


def _parse(file: BinaryIO, size: int) -> Header:
    def take(offset: int, length: int) -> bytes:
        if offset + length > size:
            raise ValueError("it is cut short")
        file.seek(offset)
        return file.read(length)

    start = take(0, min(size, 16))
    if start[:4] not in (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"):
        raise ValueError("it is not a TIFF file")
    order = "<" if start[:2] == b"II" else ">"
    counter, pointer, step = ("Q", "Q", 8) if b"+" in start[2:4] else ("H", "I", 4)
    (directory,) = struct.unpack_from(order + pointer, start, step)
    counter_size = struct.calcsize(counter)
    (tags,) = struct.unpack(order + counter, take(directory, counter_size))
    entries = take(directory + counter_size, min(tags, 4096) * (4 + 2 * step) + step)

    def content(field: bytes, length: int) -> bytes:
        return field[:length] if length <= step else take(struct.unpack(order + pointer, field)[0], length)

    numbers, description = {}, b""
    for tag, kind, count, field in struct.iter_unpack(f"{order}HH{pointer}{step}s", entries[:-step]):
        if tag in _NUMBERS and kind in _INTEGERS:
            code = order + _INTEGERS[kind]
            numbers[tag] = struct.unpack_from(code, content(field, min(count, 9) * struct.calcsize(code)))[0]
        elif tag == _DESCRIPTION and not description:
            description = content(field, count)
    return Header(
        height=numbers.get(_HEIGHT, 0),
        width=numbers.get(_WIDTH, 0),
        pixel_type=f"{_KINDS.get(numbers.get(_SAMPLE_FORMAT, 1), 'other')}{numbers.get(_BITS, 1)}",
        samples=numbers.get(_SAMPLES, 1),
        is_grey=numbers.get(_PHOTOMETRIC, 1) < 2,
        description=description.rstrip(b"\0").decode(errors="replace"),
        has_more_pages=any(entries[-step:]),
    )

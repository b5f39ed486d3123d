"""Plain and ImageJ TIFF files, and the pixels of every TIFF. An address is (page,) or (page, sample)."""

import itertools
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from wellscreen.images.faults import MAX_PLANE_PIXELS, check_size
from wellscreen.images.formats import ome
from wellscreen.images.formats.axes import planes_along, unclear_axes
from wellscreen.images.formats.tiff_header import read_header
from wellscreen.images.found import Found, microns, seconds
from wellscreen.images.instruments import gen5, imagexpress

if TYPE_CHECKING:
    import numpy as np
    import tifffile

Layout = tuple[list[tuple[str, int]], Iterable[tuple[int, ...]]]

_IMAGEJ_AXES = {"T": "frames", "Z": "slices", "C": "channels"}
_SLICES_IN_TIME = (
    "The file calls its images slices, and they were taken as planes, but it has a frame interval and no "
    "Z step. If they are time points, relabel them in ImageJ under Image > Properties."
)
_PLANES_AS_COLOURS = (
    "The file stores its 3 or 4 leading layers as colours, as tifffile does with any short stack. "
    "They were taken as planes."
)


def describe(path: str) -> list[Found]:
    header = read_header(path)
    check_size(path, header.height, header.width)
    image = Found(path, height=header.height, width=header.width, pixel_type=header.pixel_type)
    text = header.description
    if re.search(r"<(\w+:)?OME[\s>]", text[:2000]):
        return ome.describe(image, text, samples=header.samples)
    if "<BTIImageMetaData" in text:
        gen5.read_description(image, text)
    elif text.startswith("<MetaData>"):
        imagexpress.read_description(image, text)
    if header.is_grey and header.samples > 2 and not text.startswith('{"shape"'):
        raise unclear_axes(path, f"{header.samples} values to a pixel that are not colours")
    if header.has_more_pages or text.startswith(("ImageJ=", '{"shape"')):
        return _describe_pages(image)
    return [image]


def _describe_pages(image: Found) -> list[Found]:
    import tifffile

    with tifffile.TiffFile(image.path) as file:
        imagej = file.imagej_metadata or {}
        if imagej:
            _read_imagej_scale(image, file, imagej)
        axes, addresses = _layout(file, image)
    interval_s = seconds(imagej.get("finterval"), imagej.get("tunit", "sec"))
    if interval_s and "slices" in imagej and not {"frames", "spacing"} & set(imagej):
        image.warning = _SLICES_IN_TIME
    planes = []
    for (plane, place), address in zip(planes_along(image, axes), addresses, strict=False):
        plane.address = address
        if interval_s and "T" in place:
            plane.clock_s = place["T"] * interval_s
        planes.append(plane)
    return planes


def _layout(file: "tifffile.TiffFile", image: Found) -> Layout:
    """The axes that the planes run along, and the address of each."""
    if imagej := file.imagej_metadata:
        axes = [(letter, imagej.get(key, 1)) for letter, key in _IMAGEJ_AXES.items()]
        count = math.prod(size for _, size in axes)
        if count == 1:
            axes = [("Z", count := imagej.get("images", len(file.pages)))]
        if count != imagej.get("images", count):
            raise ValueError("its header contradicts itself on the number of images")
        return axes, zip(itertools.count())
    if (file.is_stk or file.is_shaped) and set(file.series[0].axes.removesuffix("S")) - set("YX"):
        return _stated_layout(file, image)
    pages = _full_size_pages(file)
    return [("Z", len(pages))], zip(pages)


def _stated_layout(file: "tifffile.TiffFile", image: Found) -> Layout:
    """As tifffile and MetaMorph record it."""
    series, page = file.series[0], file.pages.first
    if series.kind == "generic":
        raise ValueError("it lacks pages that its header lists")
    if len(file.series) > 1:
        raise unclear_axes(image.path, f"{len(file.series)} separate stacks")
    axes = [
        (letter, size) for letter, size in zip(series.axes, series.shape, strict=True) if letter not in "YX"
    ]
    is_labelled = file.is_stk or "axes" in (file.shaped_metadata or [{}])[0]
    if series.axes.endswith("S") or (is_labelled and "S" in series.axes):
        axes, layers = [axis for axis in axes if axis[0] != "S"], 1
    else:
        layers = page.samplesperpixel
        image.warning = _PLANES_AS_COLOURS if layers > 1 and not is_labelled else None
    axes = [("Z" if letter in "QIS" else letter, size) for letter, size in axes]
    return axes, (divmod(index, layers) if layers > 1 else (index,) for index in itertools.count())


def _full_size_pages(file: "tifffile.TiffFile") -> list[int]:
    """Previews and masks are marked as such."""
    pages: list[Any] = [page.aspage() for page in file.pages]
    file.filehandle.seek(file.pages.next_page_offset or 0)
    if file.filehandle.read(file.tiff.offsetsize) != bytes(file.tiff.offsetsize):
        raise ValueError("it is cut short")
    kept = [index for index, page in enumerate(pages) if not (page.is_reduced or page.is_mask)] or [0]
    if len({(pages[index].shape, pages[index].dtype) for index in kept}) > 1:
        raise ValueError("its pages differ in size or type")
    return kept


def _read_imagej_scale(image: Found, file: "tifffile.TiffFile", imagej: dict[str, Any]) -> None:
    unit, tags = imagej.get("unit"), file.pages.first.tags
    x_um, y_um = (
        microns(ratio[1] / ratio[0], axis_unit) if (ratio := tags.valueof(name)) and ratio[0] else None
        for name, axis_unit in (("XResolution", unit), ("YResolution", imagej.get("yunit", unit)))
    )
    # ImageJ takes a printer's resolution, such as 300 dots to the inch, for a calibration in centimetres.
    if unit == "cm" and x_um and x_um > 40:
        return
    image.set_pixel_size(x_um, y_um)
    image.z_step_um = abs(microns(imagej.get("spacing"), imagej.get("zunit", unit)) or 0) or None


def read(path: str, addresses: Sequence[tuple[Any, ...]]) -> Iterator["np.ndarray"]:
    import tifffile

    # Other parts of an OME set are read under their own paths.
    with tifffile.TiffFile(path, is_ome=False) as file:
        first = file.pages.first
        # ImageJ beyond 4 GB and MetaMorph keep one directory for all the planes, which follow each other.
        is_one_block = any(addresses) and first.is_final and len(file.pages) == 1
        for address in addresses:
            index, *sample = address or (0,)
            if not is_one_block and index >= len(file.pages):
                raise ValueError("it is cut short")
            page = first if is_one_block or not index else file.pages[index].aspage()
            check_size(path, page.imagelength, page.imagewidth)
            pixels = _from_block(file, index) if is_one_block and index else _decode(page)
            if page.axes[0] == "S":
                pixels = pixels.transpose(1, 2, 0)
            yield pixels[..., sample[0]] if sample else pixels


def _from_block(file: "tifffile.TiffFile", index: int) -> "np.ndarray":
    first = file.pages.first
    start = first.dataoffsets[0] + index * first.nbytes
    if not (file.is_imagej or file.is_stk or file.is_shaped) or start + first.nbytes > file.filehandle.size:
        raise ValueError("it is cut short")
    file.filehandle.seek(start)
    assert first.dtype is not None
    return file.filehandle.read_array(file.byteorder + first.dtype.char, first.size).reshape(first.shape)


def _decode(page: "tifffile.TiffPage") -> "np.ndarray":
    # tifffile would fill absent strips with zeros.
    size, parts = page.parent.filehandle.size, list(zip(page.dataoffsets, page.databytecounts, strict=True))
    if len(parts) < math.prod(page.chunked) or not all(0 < start < start + n <= size for start, n in parts):
        raise ValueError("part of its pixel data is missing")
    if math.prod(page.chunks) > max(page.size, MAX_PLANE_PIXELS):
        raise ValueError("its tiles are far larger than the image")
    return page.asarray(maxworkers=1)

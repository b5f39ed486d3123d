"""A plate is scanned again when any file that its scan reads has changed, wherever that lies."""

from pathlib import Path

import numpy as np
import pytest
import tifffile

from wellscreen.config import Channel, Plate
from wellscreen.workflow.plate_scan import scanned_plate

IMAGE = "r02c03f01p01-ch1sk1fk1fl1.tiff"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def scanned(images, **settings):
    return scanned_plate("p", Plate(images=images, **settings), {"cells": Channel()})


def write_image(path, value=1, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    tifffile.imwrite(path, np.full((6, 8), value, "u2"), **options)


def write_index(path, pixel_size_um, url=IMAGE):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(
        f"<Data><Image><URL>{url}</URL><ImageResolutionX>{pixel_size_um}E-06</ImageResolutionX></Image></Data>"
    )


@pytest.mark.parametrize(
    ("images", "index"),
    [
        ("export/images", "export/Index.xml"),
        ("export/images", "export/index/Index.xml"),
        ("export/images", "index/Index.xml"),
        (f"export/images/{IMAGE}", "export/images/Index.idx.xml"),
    ],
)
def test_an_index_outside_the_images_is_watched(images, index):
    write_image(f"export/images/{IMAGE}")
    for pixel_size_um in (2, 1.25):
        write_index(index, pixel_size_um)
        assert scanned(images)["pixel_sizes_um"] == [pixel_size_um]


def test_an_index_that_arrives_later_is_noticed():
    write_image(f"export/images/{IMAGE}")
    assert not scanned("export/images", pixel_size_um=2)["warnings"]
    Path("export/Index.xml").write_text("<Data><Ima")
    assert scanned("export/images", pixel_size_um=2)["warnings"]


def test_the_images_that_a_named_index_lists_are_watched():
    write_image(f"export/r02c03/{IMAGE}")
    write_index("export/Index.xml", 2, f"r02c03/{IMAGE}")
    before = scanned("export/Index.xml")["wells"]
    write_image(f"export/r02c03/{IMAGE}", 2, description="another size")
    assert scanned("export/Index.xml")["wells"] != before


def test_the_rest_of_a_named_ome_set_is_watched():
    parts = "".join(
        f'<TiffData FirstZ="{z}" IFD="0"><UUID FileName="{z}.ome.tif">{z}</UUID></TiffData>' for z in (0, 1)
    )
    xml = f'<OME UUID="0"><Image><Pixels SizeX="8" SizeY="6" SizeZ="2">{parts}</Pixels></Image></OME>'
    write_image("export/0.ome.tif", description=xml, metadata=None)
    write_image("export/1.ome.tif")
    before = scanned("export/0.ome.tif", pixel_size_um=2, z_step_um=5)["wells"]
    write_image("export/1.ome.tif", 2, description="another size")
    assert scanned("export/0.ome.tif", pixel_size_um=2, z_step_um=5)["wells"] != before

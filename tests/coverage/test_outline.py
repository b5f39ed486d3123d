import dataclasses
import json

import cv2
import numpy as np
import pytest
from drawn_wells import blobs, distance, draw
from hypothesis import given, settings
from hypothesis import strategies as st
from support import shared_data

from wellscreen.coverage.outline import Outline, find_outline
from wellscreen.errors import ImageError
from wellscreen.images.scan import scan
from wellscreen.measure.projection import project_field
from wellscreen.projection.settings import ProjectionSettings


def outline_of(*images, pixel_size_um=5):
    return find_outline(images, pixel_size_um=pixel_size_um)


def assert_matches(outline, counted):
    mask = outline.mask(counted.shape)
    assert (mask & ~counted).sum() < 0.005 * counted.sum()
    assert (mask & counted).sum() > 0.97 * counted.sum()


@pytest.mark.parametrize("share", [0, 0.3, 0.92])
@pytest.mark.parametrize("rim", ["edge", "bright", "ring", "soft", "dark", "double"])
def test_the_inner_wall_is_found_at_every_dose(rim, share):
    scene = draw(share, rim=rim, gradient=0.2)
    outline = outline_of(scene.image)
    assert_matches(outline, scene.counted)
    assert not outline.is_doubtful


@settings(max_examples=20)
@given(st.floats(0.35, 0.65), st.floats(0.35, 0.65), st.floats(0.36, 0.6))
def test_wells_off_centre_or_cut_by_the_frame(x, y, radius):
    scene = draw(0.1, side=360, rim="bright", centre=(x, y), radius=radius)
    assert_matches(outline_of(scene.image), scene.counted)


@pytest.mark.parametrize(
    "shape", [{"exponent": 4}, {"exponent": 8}, {"aspect": 1.08}, {"centre": (1, 1), "radius": 0.9}]
)
def test_square_oval_and_quartered_wells(shape):
    scene = draw(0.2, rim="bright", **{"radius": 0.42, **shape})
    assert_matches(outline_of(scene.image), scene.counted)


@pytest.mark.parametrize(
    "options",
    [
        {"share": 0},
        {"share": 0, "vignette": 0.9, "noise": 0, "exposure": 0.1, "dtype": np.uint8},
        {"share": 0.95, "vignette": 0.7},
        {"share": 0.5, "shapes": blobs, "radii": (1, 50)},
    ],
)
def test_a_field_with_no_wall_counts_whole(options):
    assert outline_of(draw(**options).image).wall is None


@pytest.mark.parametrize("bubble", ["dark", "bright", "both", "line"])
@pytest.mark.parametrize("share", [0, 0.2])
def test_bubbles_are_left_out(bubble, share):
    scene = draw(share, rim="double", bubble=bubble)
    assert_matches(outline_of(scene.image), scene.counted)


@pytest.mark.parametrize(
    "scene",
    [
        {"share": 0.75, "rim": "edge", "brightness": (400, 6000), "radii": (3, 6), "blur": 2},
        {"share": 0.4, "rim": "edge", "brightness": (400, 1600), "radii": (3, 6), "background": 200},
        {"share": 0.95, "rim": "bright", "brightness": (900, 1800, 2700), "background": 200},
        {"share": 0.9, "rim": "bright", "brightness": (400, 1600), "background": 200},
    ],
)
def test_bright_cells_that_crowd_against_a_dim_wall_leave_its_area(scene):
    for seed in range(3):
        image, _, counted = draw(seed=seed, side=320, **scene)
        area = find_outline([image], pixel_size_um=5).mask(image.shape).sum()
        assert area == pytest.approx(counted.sum(), rel=0.04)


def test_a_round_clump_is_no_bubble():
    image = cv2.circle(draw(0.05, rim="bright").image, (200, 260), 35, 4000, -1)
    assert outline_of(image).bubbles == []


def test_a_wall_seen_in_one_channel_serves_all():
    scene, bare = draw(0.1, rim="double"), draw(0, seed=1).image
    outer_only = draw(0, seed=2, rim="edge", radius=0.49).image
    assert_matches(outline_of(bare, outer_only, scene.image), scene.counted)


def test_the_outline_clears_the_rim_of_reads_that_moved():
    reads = [draw(0.1, rim="bright", centre=(x, 0.5)) for x in (0.49, 0.51)]
    mask = outline_of(*(read.image for read in reads)).mask((480, 480))
    assert all((mask & ~read.counted).sum() < 0.002 * mask.sum() for read in reads)


def test_an_outline_survives_json_and_scales():
    outline = outline_of(draw(0, rim="bright", bubble="dark").image)
    assert Outline(**json.loads(json.dumps(dataclasses.asdict(outline)))) == outline
    assert_matches(outline, (distance(1200, (0.5, 0.5)) < 528) & (distance(1200, (0.66, 0.4)) > 84))


def test_a_mask_has_its_circles_area():
    assert Outline(300, 400, [200, 150, 100, 100, 2, 0]).mask((300, 400)).sum() == pytest.approx(
        np.pi * 1e4, rel=0.005
    )


def test_images_of_different_sizes_are_refused():
    with pytest.raises(ImageError, match="one size"):
        outline_of(np.zeros((60, 60)), np.zeros((60, 61)))


@pytest.mark.parametrize("name", ["nuclei", "vessmap/train", "vessmap/val"])
def test_real_fields_with_no_wall_count_whole(name):
    for path in sorted(shared_data(f"images/{name}/images").iterdir()):
        image = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
        assert outline_of(image, pixel_size_um=1).mask(image.shape).all(), path.name


@pytest.mark.parametrize("padding", [0, 200])
def test_a_real_outline_holds_the_tubes_and_not_the_rim(padding):
    folder = shared_data("images/gel-vessels")
    image, tubes = (
        np.pad(cv2.imread(str(folder / part / "well.png"), 0), padding) for part in ("images", "masks")
    )
    outline = dataclasses.replace(outline_of(image, pixel_size_um=2.36), bubbles=[])
    assert outline.mask(image.shape)[tubes > 0].mean() > 0.98
    # In the picture, the faint inner line is about 3.5 mm across and the rim's outer edge 4 mm.
    assert 2 * outline.wall[2] * 2.36 == pytest.approx(3500, rel=0.02)


def test_a_real_stack_has_one_area_however_it_is_projected():
    stacks = scan([shared_data("images/cytation-stack")]).stacks
    focus, brightest = (
        project_field(stacks, ProjectionSettings(method), in_well=True)[0] for method in ("focus", "max")
    )
    assert brightest.outline == focus.outline
    assert (brightest.image >= focus.image).all() and (brightest.image > focus.image).any()

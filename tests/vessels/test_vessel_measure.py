import io
import json
from dataclasses import asdict, replace

import cv2
import networkx as nx
import numpy as np
import pytest
import tifffile
from support import shared_data

from wellscreen.coverage.outline import find_outline
from wellscreen.errors import ImageError, UserError
from wellscreen.images.scan import scan
from wellscreen.measure.sample import Sample
from wellscreen.measure.vessels import measure
from wellscreen.simulate.shapes import COUNTS, FLAT_SHAPES, SOLID_SHAPES
from wellscreen.vessels.analysis import analyse_vessels
from wellscreen.vessels.metrics import METRICS
from wellscreen.vessels.network import trace_network
from wellscreen.vessels.settings import VesselSettings

METHODS = pytest.mark.parametrize("method", ["unet", "sato"])


@pytest.fixture
def measured(tmp_path):
    def run(image, pixel_size_um=2.5, z_step_um=None, **changes):
        planes = image.reshape(-1, *image.shape[-2:])
        tifffile.imwrite(tmp_path / "stack.tif", planes, imagej=True, metadata={"axes": "ZYX"})
        (stack,) = scan([tmp_path / "stack.tif"]).stacks
        stack = replace(stack, z_step_um=z_step_um)
        return measure(Sample(stack, pixel_size_um, planes.max(axis=0)), VesselSettings(**changes))

    return run


def assert_is(shape, metrics):
    assert tuple(metrics[name] for name in COUNTS) == shape.counts
    assert metrics["total_length_um"] == pytest.approx(shape.length_um, rel=0.03)


@METHODS
@pytest.mark.parametrize("name", FLAT_SHAPES)
def test_images_of_flat_shapes(measured, name, method):
    shape = FLAT_SHAPES[name].turned(22)
    assert_is(shape, measured(shape.photograph(spacing_um=(2.5, 2.5)), method=method).metrics)


@METHODS
@pytest.mark.parametrize("name", ["helix", "tubes at two depths"])
def test_stacks_of_solid_shapes(measured, name, method):
    stack = SOLID_SHAPES[name].photograph(spacing_um=(10, 4, 4))
    reading = measured(stack, pixel_size_um=4, z_step_um=10, dimensions=3, method=method)
    assert_is(SOLID_SHAPES[name], reading.metrics)
    assert tifffile.imread(io.BytesIO(reading.files["mask.tif"])).shape == stack.shape
    assert not reading.findings


@METHODS
def test_a_wide_vessel_has_one_centreline(measured, method):
    image = FLAT_SHAPES["line"].turned(30).photograph(spacing_um=(2.5, 2.5), diameter_um=55)
    metrics = measured(image, method=method).metrics
    assert tuple(metrics[name] for name in COUNTS) == FLAT_SHAPES["line"].counts


def test_a_wide_upright_vessel_is_not_taken_for_haze(measured):
    tripod = SOLID_SHAPES["tripod"]
    shape = replace(tripod, centrelines=tuple(1.6 * line for line in tripod.centrelines))
    stack = shape.photograph(spacing_um=(25, 5, 5), diameter_um=160)
    assert_is(shape, measured(stack, pixel_size_um=5, z_step_um=25, dimensions=3).metrics)


@METHODS
def test_a_stack_in_2d_is_seen_from_above(method):
    stack = SOLID_SHAPES["tubes at two depths"].photograph(spacing_um=(25, 4, 4))
    metrics = analyse_vessels(stack, pixel_size_um=4, settings=VesselSettings(method=method)).metrics
    assert tuple(metrics[name] for name in COUNTS) == FLAT_SHAPES["X"].counts


def test_the_reading_is_whole_and_repeatable(measured):
    image = FLAT_SHAPES["H"].photograph(spacing_um=(2.5, 2.5))
    reading = measured(image)
    assert reading == measured(image)
    assert list(reading.metrics) == [metric.name for metric in METRICS]
    json.dumps(asdict(reading) | {"files": None}, allow_nan=False)
    assert list(reading.tables["branches"]) == [
        "length_um",
        "diameter_um",
        "tortuosity",
        "birth_um",
        "death_um",
    ]
    assert set(reading.files) == {"mask.png", "overlay.jpg", "barcode.jpg", "graph.graphml"}

    mask, tubes = cv2.imdecode(np.frombuffer(reading.files["mask.png"], np.uint8), 0) > 0, image > 1200
    assert 2 * (mask & tubes).sum() / (mask.sum() + tubes.sum()) > 0.85
    graph = nx.parse_graphml(reading.files["graph.graphml"])
    assert sorted(length for *_, length in graph.edges(data="length_um")) == pytest.approx(
        [250, 250, 250, 250, 300], abs=15
    )


@METHODS
@pytest.mark.parametrize(
    "image",
    [
        np.random.default_rng(0).normal(500, 50, (500, 600)).astype(np.uint16),
        np.random.default_rng(0).poisson(0.3, (300, 300)).astype(np.uint8),
        np.zeros((60, 80), np.uint8),
        np.full((90, 90), 65535, np.uint16),
        np.full((50, 50), np.nan, np.float32),
        np.ones((1, 1), np.uint8),
        np.arange(300, dtype=np.uint16)[None],
    ],
    ids=["noise", "photons", "black", "saturated", "nan", "one pixel", "one row"],
)
def test_images_without_vessels_give_zeros(measured, image, method):
    reading = measured(image, method=method)
    assert reading.metrics["total_length_um"] == reading.metrics["vessel_area_um2"] == 0
    assert reading.tables["branches"]["length_um"] == []


@METHODS
def test_3d_needs_a_stack_and_its_step(measured, method):
    with pytest.raises(ImageError, match="single plane"):
        measured(np.zeros((40, 40), np.uint8), dimensions=3, method=method)
    with pytest.raises(UserError, match="z_step_um"):
        measured(np.zeros((3, 40, 40), np.uint8), dimensions=3, method=method)


@METHODS
def test_vessels_narrower_than_a_pixel_are_refused(measured, method):
    with pytest.raises(UserError, match="can't be seen"):
        measured(np.zeros((40, 40), np.uint8), pixel_size_um=2500, method=method)


def test_planes_too_far_apart_for_3d_get_a_warning(measured):
    reading = measured(np.zeros((3, 40, 40), np.uint8), z_step_um=100, dimensions=3)
    assert [finding.check for finding in reading.findings] == ["vessel_z_step"]


def test_a_model_is_refused_where_it_would_be_ignored():
    with pytest.raises(UserError, match="method: unet"):
        VesselSettings(method="sato", model="mine.onnx")


def real_length_um(image, pixel_size_um):
    inside = find_outline([image], pixel_size_um=pixel_size_um).mask(image.shape)
    return analyse_vessels(image, pixel_size_um=pixel_size_um, inside=inside).metrics["total_length_um"]


def test_a_real_wells_length_is_right_however_it_was_imaged():
    well = cv2.imread(str(shared_data("images/gel-vessels/images/well.png")), cv2.IMREAD_GRAYSCALE)
    length = real_length_um(well, 2.36)
    assert length == pytest.approx(45_000, rel=0.1)
    assert real_length_um(well.T // 2, 2.36) == pytest.approx(length, rel=0.05)
    binned = cv2.resize(well, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    assert real_length_um(binned, 4.72) == pytest.approx(length, rel=0.05)


def test_haze_adds_less_than_half_to_the_length_of_a_real_stacks_mask():
    folder = shared_data("images/vesselnn")
    options = {"pixel_size_um": 0.994, "z_step_um": 5, "settings": VesselSettings(6, dimensions=3)}
    for name in ("burgess2014_bbbDisruption.tif", "burgess2014_noisySparseVessels.tif"):
        found = analyse_vessels(tifffile.imread(folder / "images" / name), **options).metrics
        marked = trace_network(tifffile.imread(folder / "masks" / name), **options).metrics
        assert found["total_length_um"] == pytest.approx(marked["total_length_um"], rel=0.5)


def test_a_real_regressing_network_gets_shorter():
    paths = sorted(shared_data("images/regressing-well").glob("*.png"))
    lengths = [real_length_um(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE), 4.3) for path in paths]
    assert len(lengths) == 4
    assert (np.diff(lengths) < 0).all()

import cv2
import networkx as nx
import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from skimage.measure import euler_number
from support import shared_data

from wellscreen.errors import UserError
from wellscreen.simulate.shapes import COUNTS, FLAT_SHAPES, SOLID_SHAPES, Shape
from wellscreen.vessels import morse, regions
from wellscreen.vessels.metrics import METRICS
from wellscreen.vessels.network import trace_network
from wellscreen.vessels.settings import VesselSettings

LINE = (1, 0, 2, 0, 1)
NOTHING = (0, 0, 0, 0, 0)


def trace(probability, z_step_um=None, inside=None, **changes):
    return trace_network(
        probability, pixel_size_um=5, z_step_um=z_step_um, inside=inside, settings=VesselSettings(**changes)
    )


def counts(network):
    metrics = network.metrics
    return tuple(metrics[name] for name in COUNTS)


def drawn(*lines, diameter_um=25):
    shape = Shape(tuple(np.array(line, float) for line in lines), NOTHING)
    return shape.draw(spacing_um=(5, 5), diameter_um=diameter_um)


@pytest.mark.parametrize("name", FLAT_SHAPES)
@settings(max_examples=12)
@given(degrees=st.floats(0, 180), diameter_um=st.floats(14, 80))
def test_flat_shapes_of_any_angle_and_width_measure_as_geometry_says(name, degrees, diameter_um):
    shape = FLAT_SHAPES[name].turned(degrees)
    network = trace(shape.draw(spacing_um=(5, 5), diameter_um=diameter_um))
    assert counts(network) == shape.counts
    assert network.metrics["total_length_um"] == pytest.approx(shape.length_um, rel=0.03)
    assert network.metrics["mean_diameter_um"] == pytest.approx(diameter_um, rel=0.1)
    assert network.metrics["tortuosity"] == pytest.approx(np.pi / 2 if name == "ring" else 1, abs=0.03)


@pytest.mark.parametrize("name", SOLID_SHAPES)
@pytest.mark.parametrize("z_step_um", [5, 15])
def test_solid_shapes_measure_as_geometry_says(name, z_step_um):
    shape = SOLID_SHAPES[name].turned(33)
    network = trace(shape.draw(spacing_um=(z_step_um, 5, 5)), z_step_um)
    assert counts(network) == shape.counts
    assert network.metrics["total_length_um"] == pytest.approx(shape.length_um, rel=0.03)


def test_tubes_at_two_depths_cross_only_when_seen_from_above():
    volume = SOLID_SHAPES["tubes at two depths"].draw(spacing_um=(10, 5, 5))
    assert counts(trace(volume.max(axis=0))) == FLAT_SHAPES["X"].counts


@pytest.mark.parametrize("name", ["Y", "ring", "grid"])
def test_a_rough_network_stretched_along_z_has_one_centreline(name):
    shape = FLAT_SHAPES[name].turned(20)
    tubes = Shape(tuple(np.pad(line, ((0, 0), (1, 0))) for line in shape.centrelines), shape.counts)
    volume = ndimage.gaussian_filter(tubes.draw(spacing_um=(3, 5, 5)), 0.7)
    volume += ndimage.gaussian_filter(np.random.default_rng(0).normal(0, 0.3, volume.shape), 1)
    network = trace(volume, z_step_um=9)
    assert counts(network) == shape.counts
    assert network.metrics["total_length_um"] == pytest.approx(shape.length_um, rel=0.03)


def test_bars_are_counted_from_the_centre():
    # The longest way is 600 + 400, so the centre lies 100 along the 600 arm, and the 200 arm ends there.
    network = trace(drawn([(0, 0), (0, 600)], [(0, 0), (-320, -240)], [(0, 0), (160, -120)]))
    assert network.branches["birth_um"] == pytest.approx([-500, -500, -300], abs=10)
    assert network.branches["death_um"] == pytest.approx([0, 0, -100], abs=10)
    assert network.branches["length_um"] == pytest.approx([500, 500, 200], abs=10)
    assert network.branches["diameter_um"] == pytest.approx([25] * 3, abs=1.5)
    assert network.metrics["mean_branch_length_um"] == pytest.approx(400, rel=0.02)


@pytest.mark.parametrize(("name", "bars"), [("line", 2), ("Y", 3), ("H", 4), ("ring", 2), ("grid", 16)])
@pytest.mark.parametrize("degrees", [0, 7, 22, 45, 63])
def test_branch_counts(name, bars, degrees):
    assert trace(FLAT_SHAPES[name].turned(degrees).draw(spacing_um=(5, 5))).metrics["branch_count"] == bars


def test_a_vessel_that_leaves_the_view_is_measured_to_the_frame():
    band = np.zeros((60, 100), bool)
    band[20:36] = True
    metrics = trace(band).metrics
    assert metrics["total_length_um"] == pytest.approx(500, rel=0.01)
    assert metrics["vessel_area_um2"] == 500 * 80
    assert metrics["vessel_area_pct"] == pytest.approx(100 * 16 / 60)
    assert metrics["length_density_mm_per_mm2"] == pytest.approx(0.5 / 0.15, rel=0.01)


@pytest.mark.parametrize("degrees", [10, 30, 45])
def test_a_slanting_vessel_is_measured_from_frame_to_frame(degrees):
    row, column = np.mgrid[:160, :160] - 79.5
    angle = np.radians(degrees)
    network = trace(np.clip(5 - np.abs(row * np.cos(angle) - column * np.sin(angle)), 0, 1))
    assert counts(network) == LINE
    assert network.metrics["total_length_um"] == pytest.approx(800 / np.cos(angle), rel=0.01)


def test_only_the_inside_counts():
    band = np.zeros((60, 400), bool)
    band[20:25] = True
    left_half = np.zeros((180, 1200), bool)
    left_half[:, :600] = True
    network = trace(band, inside=left_half)
    assert network.metrics["total_length_um"] == pytest.approx(1000, rel=0.02)
    assert network.metrics["searched_area_mm2"] == pytest.approx(0.3)
    assert not network.mask(left_half.shape)[:, 602:].any()


def test_a_wide_rough_vessel_with_pinholes_is_one_line():
    rng = np.random.default_rng(1)
    vessel = ndimage.gaussian_filter(drawn([(0, 0), (300, 1000)], diameter_um=120), 2)
    vessel += ndimage.gaussian_filter(rng.normal(0, 0.3, vessel.shape), 1)
    vessel[rng.random(vessel.shape) < 0.01] = 0
    assert counts(trace(vessel)) == LINE


@pytest.mark.parametrize(("saddle", "pieces"), [(0.3, 1), (0.1, 2)])
def test_a_dim_gap_is_bridged_and_a_dark_one_is_not(saddle, pieces):
    line = drawn([(0, 0), (0, 800)])
    line[:, 80:95] *= saddle
    network = trace(line)
    assert network.metrics["component_count"] == pieces
    assert ndimage.label(network.mask(line.shape), np.ones((3, 3)))[1] == pieces
    assert trace(line, bridge_probability=0.5).metrics["component_count"] == 2


@pytest.mark.parametrize(("pit", "loops"), [(0.35, 0), (0.05, 1)])
def test_only_a_deep_hole_makes_a_loop(pit, loops):
    vessel = drawn([(0, 0), (0, 800)], diameter_um=90)
    vessel[15:23, 80:100] = pit
    assert trace(vessel).metrics["loop_count"] == loops


def test_a_haze_with_specks_in_it_adds_nothing_to_a_vessel():
    line = np.pad(drawn([(0, 0), (0, 800)]), 40)
    haze = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=line.shape), 1.5)
    network = trace(np.maximum(line, 0.25 + 0.1 * haze / haze.std()))
    assert network.metrics["loop_count"] == 0
    assert network.metrics["total_length_um"] == pytest.approx(800, rel=0.05)


def test_a_dim_ridge_that_leads_nowhere_is_not_traced():
    line = drawn([(0, 0), (0, 800)])
    line[:, 92:] *= 0.4
    assert trace(line).metrics["total_length_um"] == pytest.approx(400, abs=20)


def test_haze_does_not_join_vessels_side_by_side():
    pair = drawn([(0, 0), (0, 600)], [(40, 0), (40, 600)])
    pair[12:20, 30:110] = np.maximum(pair[12:20, 30:110], 0.3)
    assert counts(trace(pair)) == (2, 0, 4, 0, 2)


@pytest.mark.parametrize(("twig_um", "min_twig_um", "segments"), [(6, 10, 1), (40, 10, 3), (40, 60, 1)])
def test_twigs_are_pruned_by_how_far_they_stand_out(twig_um, min_twig_um, segments):
    network = trace(drawn([(0, 0), (0, 600)], [(0, 300), (twig_um, 300)]), min_twig_um=min_twig_um)
    assert network.metrics["segment_count"] == segments


def test_specks_and_clumps_are_dropped_from_graph_and_mask():
    for speck in drawn([(0, 0), (30, 40)]), drawn([(0, 0), (0, 90)], diameter_um=200):
        network = trace(speck)
        assert counts(network) == NOTHING
        assert not network.mask(speck.shape).any()
    assert counts(trace(drawn([(0, 0), (60, 80)]))) == LINE


def test_a_short_piece_that_the_frame_cuts_is_kept():
    assert counts(trace(drawn([(0, 0), (0, 300)])[:, :23])) == LINE


def test_the_papers_rule_drops_every_unbranched_piece():
    image = drawn([(0, 0), (0, 600)], [(0, 300), (200, 300)], [(400, 0), (400, 600)])
    assert counts(trace(image, drop_unbranched=True)) == FLAT_SHAPES["Y"].counts


@pytest.mark.parametrize("shape", [(1, 1), (1, 50), (40, 30), (3, 20, 20)])
def test_no_vessels_give_zeros(shape):
    metrics = trace(np.full(shape, np.nan), z_step_um=5).metrics
    assert list(metrics) == [metric.name for metric in METRICS]
    assert [name for name, value in metrics.items() if value is None] == ["mean_diameter_um", "tortuosity"]
    assert [name for name, value in metrics.items() if value] == ["searched_area_mm2"]


def test_a_volume_needs_its_z_step():
    with pytest.raises(UserError, match="z_step_um"):
        trace(np.zeros((3, 9, 9)))


def blobs(seed, shape):
    rng = np.random.default_rng(seed)
    field = ndimage.gaussian_filter(rng.normal(size=shape), rng.uniform(0.3, 2))
    return np.clip(rng.uniform(0, 1) + 0.4 * field / (field.std() + 1e-9), 0, 1)


SHAPES = st.tuples(st.integers(1, 70), st.integers(1, 70)) | st.tuples(*[st.integers(1, 18)] * 3)


@settings(max_examples=40)
@given(st.integers(0, 10**6), SHAPES)
def test_the_skeleton_has_the_masks_topology(seed, shape):
    mask = blobs(seed, shape) > 0.5
    if mask.ndim == 3:
        mask = ndimage.binary_fill_holes(mask)
    skeleton = np.zeros_like(mask)
    pixels = morse.ridges(mask * np.uint8(255), mask, mask, regions.wall_distance_px(mask))
    skeleton[tuple(pixels.T)] = True
    everywhere = np.ones((3,) * mask.ndim)
    assert not (skeleton & ~mask).any()
    assert ndimage.label(skeleton, everywhere)[1] == ndimage.label(mask, everywhere)[1]
    assert euler_number(skeleton, mask.ndim) == euler_number(mask, mask.ndim)


@settings(max_examples=80)
@given(st.integers(0, 10**6), SHAPES)
def test_any_landscape_gives_a_consistent_graph(seed, shape):
    network = trace(blobs(seed, shape), z_step_um=8, diameter_um=10, min_twig_um=0)
    metrics, graph = network.metrics, network.graph
    assert all(np.isfinite(value) for value in metrics.values() if value is not None)
    assert all(graph.has_edge(node, node) for node, degree in graph.degree if degree in (0, 2))
    assert metrics["component_count"] == nx.number_connected_components(graph)
    # Bars cover the whole graph, but for stubs within a junction where a loop is cut.
    uncovered = metrics["total_length_um"] - sum(network.branches["length_um"])
    widest = max((radius for _, radius in graph.nodes(data="radius")), default=0)
    assert -0.1 < uncovered <= (2 * metrics["loop_count"] + metrics["end_point_count"]) * (widest + 5) + 0.1


@settings(max_examples=60)
@given(st.integers(0, 10**6), SHAPES, st.floats(0.5, 4))
def test_a_mask_of_any_size_has_no_more_pieces_than_its_graph(seed, shape, zoom):
    network = trace(blobs(seed, shape), z_step_um=8, diameter_um=10)
    mask = network.mask([round(zoom * side) + 1 for side in shape])
    pieces, traced = ndimage.label(mask, np.ones((3,) * mask.ndim))[1], network.metrics["component_count"]
    assert min(traced, 1) <= pieces <= traced


def test_the_real_wells_mask_has_its_published_length():
    mask = cv2.imread(str(shared_data("images/gel-vessels/masks/well.png")), cv2.IMREAD_GRAYSCALE)
    length = trace_network(mask, pixel_size_um=2.36).metrics["total_length_um"]
    assert length == pytest.approx(45_000, rel=0.05)


@pytest.mark.parametrize(
    ("pattern", "pixel_size_um", "diameter_um"),
    [
        ("gel-vessels/masks/p*", 2.56, 25),
        ("vessmap/val/masks/*", 1, 6),
        ("vesselnn/masks/*Disruption*", 1, 6),
    ],
)
def test_cleaning_keeps_real_masks(pattern, pixel_size_um, diameter_um):
    shared = both = 0
    for path in shared_data("images").glob(pattern):
        mask = (tifffile.imread(path) if path.suffix == ".tif" else cv2.imread(str(path), 0)) > 0
        options = VesselSettings(diameter_um=diameter_um)
        cleaned = trace_network(mask, pixel_size_um=pixel_size_um, z_step_um=5, settings=options).mask(
            mask.shape
        )
        shared, both = shared + (mask & cleaned).sum(), both + mask.sum() + cleaned.sum()
    assert 2 * shared / both > 0.99

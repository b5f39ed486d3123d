"""Vessels, flow and findings, on speckle that is drawn here without the training simulator."""

import csv
import io

import cv2
import numpy as np
import pytest
import tifffile
from support import shared_data, wellscreen

from wellscreen.errors import UserError
from wellscreen.images.scan import scan
from wellscreen.measure.sample import Sample
from wellscreen.measure.speckle import measure
from wellscreen.readings import Reading
from wellscreen.simulate.speckle_scenes import mesh, phantom
from wellscreen.speckle.analysis import analyse_speckle
from wellscreen.speckle.metrics import METRICS
from wellscreen.speckle.models import SHIPPED, Variant
from wellscreen.speckle.settings import SpeckleSettings

SIDE = 320
ROWS, COLUMNS = np.mgrid[:SIDE, :SIDE]
# A trunk 30 pixels wide across the view, and a branch of 12 from it to the top edge.
TEE = ((ROWS >= 200) & (ROWS < 230)) | ((COLUMNS >= 150) & (COLUMNS < 162) & (ROWS < 200))
RADIUS = np.hypot(ROWS - 160, COLUMNS - 140)
LIGHTS = {
    "even": 1.0,
    "beam": np.exp(-(RADIUS**2) / (2 * 90**2)),
    "disc": RADIUS < 130,
    "ramp": 0.15 + COLUMNS / SIDE,
    "hair": 1 - 0.6 * (abs(ROWS - COLUMNS) < 15),
}


def speckle(*, patterns=1, grain=0.0, seed=0):
    """The mean of independent patterns, whose contrast is 1 / √patterns."""
    rng, total = np.random.default_rng([seed, patterns]), 0
    for _ in range(patterns):
        field = rng.standard_normal((SIDE, SIDE, 2), np.float32)
        total += ((cv2.GaussianBlur(field, (0, 0), grain) if grain else field) ** 2).sum(axis=2)
    return total / total.mean()


def tee(seed=0):
    return np.uint16(2000 * np.where(TEE, speckle(patterns=25, seed=seed), speckle(patterns=4, seed=seed)))


def iou(found, truth):
    return (found & truth).sum() / (found | truth).sum()


@pytest.fixture
def read(tmp_path):
    def reading(frames, **settings):
        tifffile.imwrite(tmp_path / "raw.tif", frames, photometric="minisblack")
        return measure(Sample(scan([tmp_path / "raw.tif"]).stacks[0], 2.0), SpeckleSettings(**settings))

    return reading


def checks(reading):
    return {finding.check: finding.level for finding in reading.findings}


@pytest.mark.parametrize("frames", [1, 10])
def test_a_tee_gives_its_geometry_and_contrasts(frames):
    found = analyse_speckle(
        (tee(seed) for seed in range(frames)), pixel_size_um=2, settings=SpeckleSettings(window=9)
    )
    assert iou(found.vessels, TEE) > 0.9
    assert [found.metrics[f"{name}_count"] for name in ("component", "junction", "segment")] == [1, 1, 3]
    assert found.metrics["total_length_um"] == pytest.approx(2 * (320 + 215), rel=0.05)
    assert found.metrics["vessel_area_um2"] == pytest.approx(4 * TEE.sum(), rel=0.08)
    assert found.metrics["vessel_contrast"] == pytest.approx(1 / 5, rel=0.04)
    assert found.metrics["tissue_contrast"] == pytest.approx(1 / 2, rel=0.04)
    assert found.metrics["vessel_flow_index"] == pytest.approx(25, rel=0.08)
    assert found.metrics["tissue_flow_index"] == pytest.approx(4, rel=0.08)


def test_scale_changes_lengths_and_not_the_mask():
    small, large = (analyse_speckle(tee(), pixel_size_um=size) for size in (1, 37.3))
    assert np.array_equal(small.vessels, large.vessels)
    assert large.metrics["total_length_um"] == pytest.approx(
        37.3 * small.metrics["total_length_um"], rel=1e-3
    )


@pytest.mark.parametrize("grain", [0, 1, 2.5, 5])
@pytest.mark.parametrize("patterns", [1, 20])
def test_static_speckle_and_uniform_flow_give_no_vessels_under_any_light(grain, patterns):
    pattern = speckle(patterns=patterns, grain=grain)
    for name, light in LIGHTS.items():
        found = analyse_speckle(np.uint16(2000 * pattern * light + 100), pixel_size_um=1)
        assert not found.vessels.any(), name
        assert found.metrics["total_length_um"] == found.metrics["vessel_area_um2"] == 0
        assert found.metrics["vessel_contrast"] is None


@pytest.mark.parametrize("method", ["threshold", "kmeans", "morphological", "features"])
def test_classical_methods_find_a_clear_vessel(method):
    found = analyse_speckle(tee(), pixel_size_um=1, settings=SpeckleSettings(method=method, window=7))
    assert iou(found.vessels, TEE) > 0.7


@pytest.mark.parametrize(("scene", "count", "least"), [(phantom, 20, 0.95), (mesh, 4, 0.85)])
def test_simulated_scenes_are_segmented(scene, count, least):
    rng = np.random.default_rng(101)
    recordings = [scene(rng) for _ in range(count)]
    assert (
        np.mean([iou(analyse_speckle(one.frames, pixel_size_um=8).vessels, one.mask) for one in recordings])
        >= least
    )


def test_phantom_model_reads_depth():
    rng, pairs = np.random.default_rng(102), []
    for recording in (phantom(rng) for _ in range(25)):
        optics = recording.optics
        settings = SpeckleSettings(model="phantom", exposure_ms=optics.exposure_ms, f_number=optics.f_number)
        found = analyse_speckle(recording.frames, pixel_size_um=8, settings=settings)
        pairs.append((found.metrics["vessel_depth_um"], np.nanmean(recording.depth_um)))
    found, truth = np.transpose(pairs)
    assert 1 - np.mean((found - truth) ** 2) / truth.var() >= 0.95


def test_depth_is_reported_only_with_a_named_model(read):
    plain, named = read(tee()), read(tee(), model="phantom")
    assert list(plain.metrics) == [metric.name for metric in METRICS]
    assert plain.metrics["vessel_depth_um"] is None and not plain.findings
    assert {"contrast.tif", "contrast.jpg", "mask.png", "overlay.jpg"} <= set(plain.files)
    assert set(named.files) - set(plain.files) == {"depth.tif", "depth.jpg"}
    depth = tifffile.imread(io.BytesIO(named.files["depth.tif"]))
    assert np.nanmean(depth) == pytest.approx(named.metrics["vessel_depth_um"], rel=1e-4)


@pytest.mark.parametrize(
    ("value", "check", "metric"),
    [(0, "dark", "dark_pct"), (np.nan, "dark", "dark_pct"), (65535, "saturation", "saturated_pct")],
)
def test_dark_and_saturated_parts_are_masked_reported_and_not_vessels(read, value, check, metric):
    frame = np.float32(tee())
    frame[60:100] = value
    reading = read(frame if np.isnan(value) else np.uint16(frame))
    contrast = tifffile.imread(io.BytesIO(reading.files["contrast.tif"]))
    assert np.isnan(contrast[58:102]).all() and np.isfinite(contrast[115:]).all()
    assert checks(reading) == {check: "warning"}
    assert 12.5 <= reading.metrics[metric] < 18
    assert reading.metrics["vessel_area_um2"] < 4 * 1.05 * TEE.sum()
    assert reading.metrics["tissue_contrast"] == pytest.approx(0.5, rel=0.06)


def test_scattered_missing_pixels_do_not_slow_the_flow():
    frame = np.where(np.random.default_rng(0).random(TEE.shape) < 0.01, np.nan, tee())
    holed, whole = (analyse_speckle(image, pixel_size_um=1).metrics for image in (frame, tee()))
    assert holed["vessel_flow_index"] == pytest.approx(whole["vessel_flow_index"], rel=0.02)


def test_clipping_of_a_12_bit_camera_is_seen_in_a_16_bit_file(read):
    assert checks(read(np.minimum(tee(), 4095)))["saturation"] == "warning"


def test_a_camera_offset_is_pointed_out_and_can_be_subtracted(read):
    frame = tee() * (COLUMNS > 60) + np.uint16(500)
    assert "dark_level" in checks(read(frame))
    corrected = read(frame, dark_level=500, window=9)
    assert "dark_level" not in checks(corrected)
    assert corrected.metrics["tissue_contrast"] == pytest.approx(0.5, rel=0.04)


def test_a_window_smaller_than_the_speckle_is_pointed_out(read):
    assert checks(read(np.uint16(2000 * speckle(grain=3)))) == {"speckle_size": "warning"}


@pytest.mark.parametrize("method", ["unet", "threshold", "kmeans", "morphological", "features"])
@pytest.mark.parametrize("value", [0, 90, 255])
def test_blank_frames_fail_with_no_numbers(read, method, value):
    reading = read(np.full((40, 50), value, np.uint8), method=method)
    assert checks(reading)["speckle"] == "failed"
    assert reading.metrics["total_length_um"] is None


@pytest.mark.parametrize("shape", [(1, 1), (2, 7), (5, 300), (33, 17)])
def test_tiny_frames_hold_no_vessels(read, shape):
    frame = np.uint16(2000 * speckle(patterns=4))[: shape[0], : shape[1]]
    assert not read(frame, model="phantom").metrics["total_length_um"]


def test_mistaken_settings_and_models_are_explained(read, tmp_path):
    (tmp_path / "other.onnx").write_bytes(SHIPPED.read_bytes())
    for settings, message in [
        ({"window": 4}, "must be odd"),
        ({"method": "kmeans", "model": "phantom"}, "uses no model"),
        ({"model": "phantom", "exposure_ms": 5}, "or neither"),
        ({"model": "absent.onnx"}, "does not exist"),
        ({"model": str(tmp_path / "other.onnx")}, "other.json' is missing"),
        ({"model": str(Variant(acquisition=True).beside(SHIPPED))}, "speckle.exposure_ms"),
    ]:
        with pytest.raises(UserError, match=message):
            read(tee(), **settings)


def test_fields_pool_by_the_area_that_each_metric_was_measured_on():
    fields = [
        Reading(
            {
                "searched_area_mm2": 1,
                "vessel_area_um2": area,
                "vessel_contrast": value,
                "tissue_contrast": value,
            }
        )
        for area, value in ((250_000, 0.2), (750_000, 0.6))
    ]
    pooled = {metric.name: metric.pool(metric.name, fields) for metric in METRICS}
    assert (pooled["vessel_contrast"], pooled["tissue_contrast"]) == pytest.approx((0.5, 0.3))
    assert (pooled["vessel_flow_index"], pooled["tissue_flow_index"]) == pytest.approx((0.5**-2, 0.3**-2))


def test_a_dark_field_counts_in_full_towards_its_wells_dark_share():
    fields = [Reading({"searched_area_mm2": 1 - share, "dark_pct": 100 * share}) for share in (0, 0.8)]
    [metric] = (metric for metric in METRICS if metric.name == "dark_pct")
    assert metric.pool("dark_pct", fields) == pytest.approx(40)


def test_command_writes_the_temporal_contrast_of_a_real_series(tmp_path):
    path = shared_data("images/speckle/finger.tif")
    done = wellscreen(
        "speckle", path, "--pixel-size-um", 1, "--set", "speckle.contrast=temporal", "--out", tmp_path
    )
    frames = tifffile.imread(path)
    np.testing.assert_allclose(
        tifffile.imread(tmp_path / "finger_contrast.tif"), frames.std(0) / frames.mean(0), rtol=1e-5
    )
    [row] = csv.DictReader(io.StringIO(done.stdout))
    assert row["vessel_depth_um"] == ""


def test_real_cortex_is_one_tree_without_specks():
    found = analyse_speckle(tifffile.imread(shared_data("images/speckle/rat-cortex.tif")), pixel_size_um=1)
    areas = cv2.connectedComponentsWithStats(found.vessels.view(np.uint8))[2][1:, cv2.CC_STAT_AREA]
    assert len(areas) == found.metrics["component_count"] == 1
    # The data's description counts about ten branches on one trunk.
    assert found.metrics["end_point_count"] >= 12
    assert found.metrics["vessel_flow_index"] > 2 * found.metrics["tissue_flow_index"]

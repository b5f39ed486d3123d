import json

import numpy as np
import onnx
import pytest
from invasion_scenes import PIXEL_UM, invading, spread_evenly
from support import wellscreen

from wellscreen.errors import UserError
from wellscreen.images.scan import scan
from wellscreen.images.write import tiff_bytes
from wellscreen.invasion.metrics import DEPTH_COUNTS, METRICS, depth_counts
from wellscreen.invasion.settings import InvasionSettings
from wellscreen.measure.invasion import measure
from wellscreen.measure.sample import Sample
from wellscreen.readings import Reading
from wellscreen.simulate.cytation import write_stack

STILL = np.zeros(150)
SPREAD = spread_evenly(150, 0.6, 250)
SPREAD_DEPTH = np.percentile(SPREAD, 95)


def read(folder, stack, *, bottom_um=None, baseline=None, **settings):
    """Through files that give the stage's height, or through one that doesn't."""
    folder.mkdir(exist_ok=True)
    scale = {"pixel_size_um": PIXEL_UM, "z_step_um": 60}
    if bottom_um is None:
        (folder / "gel.tif").write_bytes(tiff_bytes(stack, **scale))
    else:
        write_stack(folder, stack, well="A01", channel="RFP", channel_number=1, bottom_um=bottom_um, **scale)
    (found,) = scan([folder]).stacks
    return measure(Sample(found, PIXEL_UM, baseline=baseline), InvasionSettings(**settings))


@pytest.mark.parametrize(
    ("depths", "surface_um", "bottoms_um", "expected_um", "checks"),
    [
        pytest.param(STILL + 200, 520, (None, None), 200, ["all_cells_lower"], id="all sink"),
        pytest.param(np.linspace(100, 300, 150), 520, (None, None), 290, ["all_cells_lower"], id="all leave"),
        pytest.param(SPREAD, 520, (None, None), SPREAD_DEPTH, [], id="some invade"),
        pytest.param(STILL, 490, (None, None), 0, [], id="drift"),
        pytest.param(STILL, 620, (None, None), 0, ["z_offset"], id="higher"),
        pytest.param(SPREAD, 370, (None, None), SPREAD_DEPTH, ["z_offset"], id="lower, with invaders"),
        pytest.param(STILL, 320, (1000, 1200), 0, [], id="the stage moved"),
        pytest.param(STILL + 200, 720, (1000, 800), 200, ["all_cells_lower"], id="the stage followed them"),
    ],
)
def test_a_later_read_is_measured_from_the_first_surface(
    tmp_path, depths, surface_um, bottoms_um, expected_um, checks
):
    first = read(tmp_path / "1", invading(STILL, seed=1), bottom_um=bottoms_um[0])
    stack = invading(depths, surface_um=surface_um, planes=16, seed=2)
    later = read(tmp_path / "2", stack, bottom_um=bottoms_um[1], baseline=json.loads(json.dumps(first.carry)))
    assert later.metrics["invasion_depth_um"] == pytest.approx(expected_um, abs=25)
    assert [finding.check for finding in later.findings] == checks


def test_each_read_can_have_its_own_surface(tmp_path):
    first = read(tmp_path / "1", invading(STILL))
    later = read(tmp_path / "2", invading(STILL + 200), baseline=first.carry, surface="each_read")
    assert later.metrics["invasion_depth_um"] < 15


def test_a_reading_has_its_tables_and_is_plain(tmp_path):
    reading = read(tmp_path, invading(SPREAD))
    assert list(reading.metrics) == [metric.name for metric in METRICS]
    planes = reading.tables["invasion_planes"]
    assert list(planes) == ["plane", "z_um", "probability", "invaded"]
    assert planes["z_um"] == list(range(0, 14 * 60, 60))
    assert len(reading.files["cells.csv"].splitlines()) == reading.metrics["cell_count"] + 1
    assert reading.files["overlay.jpg"].startswith(b"\xff\xd8")
    json.dumps([reading.metrics, reading.tables, reading.carry], allow_nan=False)


def test_an_empty_read_is_no_baseline(tmp_path):
    assert read(tmp_path, invading(STILL, brightness=0)).carry == {}


def test_a_missing_step_says_what_to_set(tmp_path):
    (tmp_path / "gel.tif").write_bytes(tiff_bytes(invading(STILL), pixel_size_um=PIXEL_UM))
    done = wellscreen("invasion", tmp_path / "gel.tif", check=False)
    assert done.returncode != 0
    assert "--z-step-um" in done.stderr


def test_a_model_of_another_kind_is_refused(tmp_path):
    header = '<ir_version: 8, opset_import: ["" : 17]>'
    graph = "copy (float[n, h, w, 1] plane) => (float[n, h, w, 1] same) { same = Identity(plane) }"
    onnx.save(onnx.parser.parse_model(header + graph), tmp_path / "copy.onnx")
    with pytest.raises(UserError, match="one probability"):
        read(tmp_path / "images", invading(STILL), model=str(tmp_path / "copy.onnx"))


def test_fields_pool_their_cells_not_their_percentiles():
    fields = [np.zeros(900), np.linspace(0, 500, 100)]
    readings = [
        Reading(
            {"cell_count": len(depths), "invaded_fraction": np.mean(depths > 50)},
            carry={DEPTH_COUNTS: depth_counts(depths.tolist(), [1] * len(depths))},
        )
        for depths in fields
    ]
    readings.append(Reading({"cell_count": 0, "invaded_fraction": None}))
    pooled = {metric.name: metric.pool(metric.name, readings) for metric in METRICS}
    assert pooled["invasion_depth_um"] == pytest.approx(np.percentile(np.concatenate(fields), 95), abs=0.5)
    assert pooled["invaded_fraction"] == pytest.approx(0.09)
    assert (pooled["median_depth_um"], pooled["cell_count"]) == (0, 1000)

import cv2
import numpy as np
import pytest
from invasion_scenes import PIXEL_UM, draw, invading, scatter_cells, spread_evenly

from wellscreen.invasion.depth import measure_invasion
from wellscreen.invasion.quality import check, lower_bounds
from wellscreen.invasion.settings import InvasionSettings
from wellscreen.simulate.cancer import Cancer, simulate_cancer
from wellscreen.simulate.optics import Microscope
from wellscreen.simulate.well import Well


def measure(stack, z_step_um=60, pixel_size_um=PIXEL_UM, **options):
    return measure_invasion(stack, pixel_size_um=pixel_size_um, z_step_um=z_step_um, **options)


def checks(invasion):
    return [finding.check for finding in check(invasion)]


def depth(invasion):
    return invasion.metrics["invasion_depth_um"]


@pytest.mark.parametrize(
    ("share", "reach_um", "z_step_um"),
    [(0, 0, 100), (0.3, 800, 100), (0.6, 300, 50), (0.9, 100, 30), (0.9, 800, 85)],
)
def test_depth_is_within_half_a_plane_under_a_curved_surface(share, reach_um, z_step_um):
    depths = spread_evenly(250, share, reach_um)
    planes = int((reach_um + 440) / z_step_um)
    invasion = measure(
        invading(depths, z_step_um=z_step_um, surface_um=reach_um + 110, planes=planes), z_step_um
    )
    assert depth(invasion) == pytest.approx(np.percentile(depths, 95), abs=z_step_um / 2)
    assert invasion.metrics["invaded_fraction"] == pytest.approx(
        np.mean(depths > max(50, z_step_um)), abs=0.08
    )
    assert checks(invasion) == lower_bounds(invasion) == []


@pytest.mark.parametrize("count", [1200, 2500, 5000])
def test_cells_that_touch_on_a_crowded_surface_still_count(count):
    depths = spread_evenly(count, 0.3, 450)
    brightness = 6000 * np.random.default_rng(1).lognormal(0, 0.4, count)
    metrics = measure(invading(depths, brightness=brightness, seed=1)).metrics
    assert metrics["invasion_depth_um"] == pytest.approx(np.percentile(depths, 95), abs=30)
    assert metrics["invaded_fraction"] == pytest.approx(np.mean(depths > 60), abs=0.05)


@pytest.mark.parametrize(("share", "expected"), [(0, []), (0.2, ["crowded_surface"])])
def test_a_sheet_is_too_crowded_to_count_if_cells_have_left_it(share, expected):
    well = Well(seed=3, side_px=256)
    stack = simulate_cancer(well, Cancer(90, share)).stack
    assert checks(measure(stack, well.z_step_um, well.pixel_size_um)) == expected


def test_a_tenth_of_the_cells_marks_the_surface_over_a_sheet_of_invaders():
    invasion = measure(invading([0] * 25 + [300] * 225))
    assert depth(invasion) == pytest.approx(300, abs=20)
    assert invasion.metrics["invaded_fraction"] == pytest.approx(0.9, abs=0.03)


def test_cells_are_placed_between_planes():
    rows, columns = np.mgrid[40:300:40, 40:300:40].reshape(2, -1)
    heights = np.linspace(200, 400, len(rows))
    cells = measure(draw(rows, columns, heights, planes=7, z_step_um=100), 100).survey.cells
    order = np.lexsort((cells.x_um, cells.y_um))
    assert cells.z_um[order] == pytest.approx(heights, abs=15)
    assert cells.x_um[order] == pytest.approx((columns + 0.5) * PIXEL_UM)


def test_a_cell_right_under_another_is_found():
    rows, columns, heights = scatter_cells(60)
    both = np.tile(rows, 2), np.tile(columns, 2), np.append(heights + 500, heights + 140)
    assert measure(draw(*both, planes=14, z_step_um=60)).metrics["invaded_fraction"] == pytest.approx(
        0.5, abs=0.05
    )


def test_dim_invaders_count_beside_bright_cells():
    depths = np.repeat([0, 360], [100, 50])
    invasion = measure(invading(depths, brightness=np.where(depths, 4000, 30000)))
    assert depth(invasion) == pytest.approx(360, abs=20)


@pytest.mark.parametrize("speck_um", [-250, 450])
def test_one_bright_speck_moves_nothing(speck_um):
    depths = np.append(np.zeros(40), speck_um)
    invasion = measure(invading(depths, planes=17, brightness=np.where(depths, 60000, 8000)))
    clean = measure(invading(depths, planes=17, brightness=np.where(depths, 0, 8000)))
    assert depth(invasion) < 15
    assert invasion.metrics["deepest_plane_um"] == clean.metrics["deepest_plane_um"]


@pytest.mark.parametrize(
    "convert",
    [lambda stack: (stack // 64).astype(np.uint8), lambda stack: stack / 1e7 - 1e-3],
    ids=["8 bit", "float"],
)
def test_the_type_and_the_exposure_do_not_matter(convert):
    stack = invading(spread_evenly(150, 0.5, 300)).clip(0, 16000)
    assert measure(convert(stack)).metrics == pytest.approx(measure(stack).metrics, rel=0.03, abs=2)


def test_depth_scales_with_the_step_and_not_with_the_pixels():
    stack = invading([0] * 70 + [300] * 70)
    finer = [cv2.resize(plane, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST) for plane in stack]
    assert measure(finer, pixel_size_um=PIXEL_UM / 2).metrics == measure(stack).metrics
    assert depth(measure(stack, z_step_um=120)) == pytest.approx(600, abs=25)


def test_the_threshold_can_be_set():
    stack = invading([0] * 50 + [150] * 50 + [350] * 50)
    fraction = measure(stack, settings=InvasionSettings(threshold_um=250)).metrics["invaded_fraction"]
    assert fraction == pytest.approx(1 / 3, abs=0.04)


def test_the_papers_depth_starts_at_the_top_plane():
    stack = invading(np.zeros(100), z_step_um=150, surface_um=300, planes=7, bowl_um=0, tilt_um=0)
    assert measure(stack, 150).metrics["deepest_plane_um"] == 600
    assert measure(stack[:5], 150).metrics["deepest_plane_um"] == 300


@pytest.mark.parametrize(
    "depths",
    [spread_evenly(200, 0.6, 600), [0] * 140 + [550] * 60],
    ids=["through the end", "wholly under it"],
)
def test_cells_past_the_lowest_plane_make_the_depth_a_lower_bound(depths):
    invasion = measure(invading(depths, surface_um=380, planes=11, bowl_um=30, tilt_um=20))
    assert "stack_too_shallow" in checks(invasion)
    assert "invasion_depth_um" in lower_bounds(invasion)
    assert depth(invasion) < np.percentile(depths, 95)


def test_a_surface_over_the_top_plane_makes_the_depth_a_lower_bound():
    invasion = measure(invading(spread_evenly(200, 0.6, 400), planes=9, bowl_um=0, tilt_um=0))
    assert "surface_above_stack" in checks(invasion)
    assert "invasion_depth_um" in lower_bounds(invasion)


def test_a_surface_that_few_cells_mark_is_doubted():
    assert "few_cells" in checks(measure(invading(np.zeros(8))))


def test_cells_far_larger_than_the_setting_have_a_depth_and_a_doubted_plane():
    stack = invading([0] * 40 + [300] * 40, size_um=12)
    invasion = measure(stack)
    assert depth(invasion) == pytest.approx(300, abs=30)
    assert checks(invasion) == ["doubtful_planes"]
    assert checks(measure(stack, settings=InvasionSettings(cell_diameter_um=30))) == []


def noise(shape=(8, 200, 260)):
    return np.random.default_rng(0).normal(2000, 100, shape).astype(np.float32)


def with_hot_pixels():
    stack = noise()
    stack[:, 10::23, 10::29] += 30000
    for plane in range(len(stack)):
        stack[plane, 5 + 20 * plane, 20::40] += 30000
    return stack


EMPTY = {
    "noise": noise,
    "smooth noise": lambda: [cv2.GaussianBlur(plane, (0, 0), 1.5) for plane in noise()],
    "hot pixels and cosmic rays": with_hot_pixels,
    "zeros": lambda: np.zeros((5, 90, 70), np.uint8),
    "saturated": lambda: np.full((5, 90, 70), 65535, np.uint16),
    "not a number": lambda: np.full((5, 90, 70), np.nan),
    "one pixel": lambda: noise((4, 1, 1)),
    "one row": lambda: noise((4, 1, 50)),
    "dust in every plane": lambda: (
        noise((6, 320, 320)) + invading(np.zeros(30), surface_um=0, planes=1, bowl_um=0, tilt_um=0, noise=0)
    ),
    "rim, bubbles and specks": lambda: (
        simulate_cancer(Well(pixel_size_um=PIXEL_UM, bubbles=3, specks_per_mm2=8), Cancer(0)).stack
    ),
}


@pytest.mark.parametrize("scene", EMPTY)
def test_no_cells_gives_no_depth(scene):
    invasion = measure(EMPTY[scene]())
    assert depth(invasion) is None
    assert invasion.metrics["invaded_fraction"] is None
    assert checks(invasion) == ["no_cells"]


@pytest.mark.parametrize("planes", [1, 2])
def test_too_few_planes_give_no_depth(planes):
    invasion = measure(invading(np.zeros(50), surface_um=0, planes=planes))
    assert depth(invasion) is invasion.metrics["cell_count"] is None
    assert checks(invasion) == ["too_few_planes"]


def test_a_blank_frame_makes_no_cells():
    stack = invading([0] * 70 + [300] * 70, bowl_um=0, tilt_um=0)
    stack[2] = 0
    invasion = measure(np.asfortranarray(stack))
    assert depth(invasion) == pytest.approx(300, abs=20)
    assert checks(invasion) == ["blank_plane"]


def test_missing_pixels_are_passed_over():
    stack = invading([0] * 70 + [300] * 70).astype(np.float32)
    stack[:, :40] = np.nan
    stack[3, 100, 100] = np.inf
    assert depth(measure(stack)) == pytest.approx(300, abs=20)


@pytest.mark.parametrize(
    ("coverage_pct", "share", "exposure"), [(1, 0.3, 0.3), (10, 0.9, 1), (40, 0.6, 3), (95, 0, 1)]
)
def test_simulated_wells(coverage_pct, share, exposure):
    well = Well(seed=coverage_pct, side_px=400, meniscus_um=200, microscope=Microscope(exposure=exposure))
    channel = simulate_cancer(well, Cancer(coverage_pct, share, reach_um=450))
    invasion = measure(channel.stack, well.z_step_um, well.pixel_size_um)
    assert depth(invasion) == pytest.approx(channel.truth["invasion_depth_um"], abs=well.z_step_um / 2)
    assert checks(invasion) == []

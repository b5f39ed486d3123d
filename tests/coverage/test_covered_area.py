import cv2
import numpy as np
import pytest
from drawn_wells import blobs, distance, draw
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from support import shared_data

from wellscreen.coverage.area import measure_coverage
from wellscreen.coverage.settings import CoverageSettings
from wellscreen.errors import UserError
from wellscreen.projection.methods import project
from wellscreen.simulate.cancer import Cancer, simulate_cancer
from wellscreen.simulate.well import Well

SIDE = 320
SCENES = {
    "discs": {},
    "blobs": {"shapes": blobs, "radii": (1, 6)},
    "sheets under a gradient": {"shapes": blobs, "radii": (1, 25), "gradient": 0.3},
    "dim beside bright": {"brightness": (400, 1600), "gradient": 0.2},
    "every brightness": {"brightness": np.linspace(500, 3000, 20), "rim": "soft"},
    "weak": {"brightness": (120,)},
    "vignette": {"vignette": 0.6, "brightness": (500,), "photons": 1, "noise": 5},
    "noise-free": {"noise": 0, "blur": 0, "gradient": 0.3},
    "8 bit": {"exposure": 0.02, "noise": 1, "dtype": np.uint8, "rim": "bright"},
    "tiny floats": {"exposure": 1e-7, "noise": 3e-6, "dtype": np.float32, "rim": "double", "bubble": "dark"},
}


def percent(image, pixel_size_um=3.5, **options):
    return measure_coverage(image, pixel_size_um=pixel_size_um, **options).coverage_pct


def noise(sigma=30, side=SIDE):
    return np.random.default_rng(0).normal(0, sigma, (side, side))


def shadowed():
    image = cv2.line(np.full((SIDE, SIDE), 1000.0), (30, 100), (200, 180), 500, 3)
    image[40::60, 40::60] = 0
    return cv2.GaussianBlur(image, (0, 0), 1) + noise()


EMPTY = {
    "resampled noise": lambda: 1000 + cv2.resize(noise(60, SIDE // 4), (SIDE, SIDE)),
    "noise cut at zero": lambda: noise(5).clip(0).round(),
    "a few photons": lambda: np.random.default_rng(0).poisson(0.5, (SIDE, SIDE)) * 16,
    "a steep ramp": lambda: np.linspace(0, 60000, SIDE) + noise(100),
    "a spotlight": lambda: 50 + 3000 * np.exp(-0.5 * (distance(SIDE, (0.5, 0.5)) / 100) ** 2) + noise(),
    "stitched tiles": lambda: 1000 + np.kron([[0, 90], [-70, 40]], np.ones((SIDE // 2,) * 2)) + noise(20),
    "a hair and dust": shadowed,
}


@pytest.mark.parametrize("name", SCENES)
def test_coverage_holds_from_empty_to_crowded(name):
    for share in (0, 0.003, 0.1, 0.4, 0.75, 0.95):
        scene = draw(share, seed=100, side=SIDE, **SCENES[name])
        assert percent(scene.image) == pytest.approx(scene.coverage_pct, abs=0.1, rel=0.08)


@pytest.mark.parametrize("name", EMPTY)
@pytest.mark.parametrize("pixel_size_um", [1, 3.5])
def test_empty_fields_read_as_empty(name, pixel_size_um):
    assert percent(EMPTY[name](), pixel_size_um) < 0.2


def test_cells_a_tenth_as_bright_as_their_neighbours_are_found():
    scene = draw(0.3, side=SIDE, brightness=(300, 3000))
    dim = scene.cells & (scene.image < 1200)
    assert measure_coverage(scene.image, pixel_size_um=3.5).cells[dim].mean() > 0.9


@pytest.mark.parametrize("share", [0.25, 0.6, 0.85])
@pytest.mark.parametrize(
    "light",
    [
        {"brightness": (400, 1600), "noise": 60, "photons": 1, "gradient": 0.3},
        {"brightness": (400, 6000), "noise": 60, "background": 1500, "radii": (8, 18)},
        {"brightness": (300, 3000), "noise": 10, "photons": 1, "vignette": 0.4, "radii": (6, 12)},
    ],
)
def test_a_dim_population_near_the_noise_counts_at_every_dose(light, share):
    scene = draw(share, seed=7, side=400, **light)
    assert percent(scene.image) == pytest.approx(scene.coverage_pct, rel=0.08)


def test_crowded_sharp_edges_do_not_pass_for_noise():
    scene = draw(0.9, side=SIDE, brightness=range(500, 3000, 100), radii=(3, 6), blur=0, background=1500)
    assert percent(scene.image) == pytest.approx(scene.coverage_pct, rel=0.08)


@pytest.mark.parametrize(("share", "seed"), [(0.9, 121), (0.95, 100)])
def test_a_sheet_whose_only_holes_are_on_its_bright_side(share, seed):
    scene = draw(share, seed=seed, side=SIDE, shapes=blobs, radii=(1, 25), gradient=0.3)
    assert percent(scene.image, 3) == pytest.approx(scene.coverage_pct, abs=1)


def test_dust_on_a_sparse_well_is_not_the_ground():
    scene = draw(0.05, background=2000)
    for row, column in np.random.default_rng(0).integers(480, size=(40, 2)):
        scene.image[row : row + 6, column : column + 6] -= 400
    assert percent(scene.image) == pytest.approx(scene.coverage_pct, abs=0.5)


@pytest.mark.parametrize("mottle", [0, 200])
def test_a_background_full_of_edges_is_doubted(mottle):
    blocks = np.kron(noise(mottle, SIDE // 5), np.ones((5, 5)))
    found = measure_coverage(draw(0.1, side=SIDE).image + blocks, pixel_size_um=3.5)
    assert found.has_busy_background == bool(mottle)


@pytest.mark.parametrize(("share", "block_px", "mottle"), [(0.02, 5, 100), (0.1, 4, 60), (0.2, 8, 60)])
def test_a_mottled_background_is_no_dim_population(share, block_px, mottle):
    scene = draw(share, side=SIDE, background=1100)
    blocks = np.kron(noise(mottle, SIDE // block_px), np.ones((block_px, block_px)))
    assert percent(scene.image + blocks) == pytest.approx(scene.coverage_pct, rel=0.15)


def test_haze_around_cells_is_not_counted():
    scene = draw(0.25, side=SIDE, shapes=blobs, radii=(1, 10), brightness=(2000,))
    hazy = scene.image + cv2.GaussianBlur(scene.cells * 1200.0, (0, 0), 20)
    assert percent(hazy) == pytest.approx(scene.coverage_pct, abs=1)


def test_a_shadow_is_not_taken_for_the_ground():
    scene = draw(0.01, background=2000)
    scene.image[-40:] //= 8
    found = measure_coverage(scene.image, pixel_size_um=3)
    assert found.coverage_pct == pytest.approx(scene.coverage_pct, abs=0.5)
    assert found.may_be_confluent


def test_exposure_changes_nothing():
    image = draw(0.3, side=SIDE, rim="bright").image.astype(np.float32)
    assert [percent(image * gain) for gain in (1e-4, 16)] == pytest.approx([percent(image)] * 2, abs=0.05)


def test_areas_follow_the_geometry_and_the_scale():
    image = 500 + 2000 * (distance(SIDE, (0.5, 0.5)) < 50) + noise()
    found = measure_coverage(image, pixel_size_um=2)
    assert found.analysed_area_mm2 == pytest.approx((SIDE * 0.002) ** 2)
    assert found.covered_area_mm2 == pytest.approx(np.pi * 0.1**2, rel=0.01)


def test_well_none_counts_the_whole_image():
    assert measure_coverage(draw(0.1, rim="bright").image, pixel_size_um=5, well="none").counted.all()


def test_missing_pixels_do_not_count():
    scene = draw(0.3, side=SIDE, dtype=np.float32)
    scene.image[:80] = np.nan
    assert percent(scene.image) == pytest.approx(100 * scene.cells[80:].mean(), abs=1)
    assert percent(scene.image * np.nan) is None


@settings(max_examples=40)
@given(
    arrays(
        st.sampled_from([np.uint8, np.uint16, np.int32]), array_shapes(min_dims=2, max_dims=2, max_side=70)
    )
)
def test_any_image_gives_a_share(image):
    assert 0 <= percent(image) <= 100


@pytest.mark.parametrize(("lambda_", "share_of_cells"), [(0, 0.5), (-1, 0.841), (1, 0.159)])
def test_the_papers_rule_cuts_through_the_brighter_gaussian(lambda_, share_of_cells):
    image = np.where(np.arange(200) < 60, 3000 + noise(200, 200), 500 + noise(30, 200))
    found = percent(image, well="none", settings=CoverageSettings("gmm", lambda_))
    assert found == pytest.approx(30 * share_of_cells, abs=0.4)


def test_mistakes_are_named():
    with pytest.raises(UserError, match="gmm"):
        CoverageSettings(lambda_=1)
    with pytest.raises(UserError, match="Project a stack first"):
        percent(np.zeros((3, 9, 9)))
    with pytest.raises(UserError, match="'auto', 'none'"):
        percent(np.zeros((9, 9)), well="round")


def test_simulated_wells_track_their_truth():
    truths, found = [0, 5, 30, 50, 70, 95], []
    for seed, truth in enumerate(truths):
        stack = simulate_cancer(Well(seed=100 + seed, side_px=384), Cancer(coverage_pct=truth)).stack
        found.append(percent(project(stack, pixel_size_um=5), 5))
    assert np.polyfit(truths, found, 1)[0] == pytest.approx(1, abs=0.05)
    assert np.corrcoef(truths, found)[0, 1] ** 2 >= 0.99


@pytest.mark.parametrize(("truth", "seed"), [(20, 1), (35, 2), (50, 3)])
def test_cells_of_very_unequal_brightness(truth, seed):
    well = Well(seed=seed, side_px=384, pixel_size_um=3.5)
    stack = simulate_cancer(well, Cancer(truth, invading_share=0.3, brightness_spread=0.7)).stack
    assert percent(project(stack, pixel_size_um=3.5)) == pytest.approx(truth, rel=0.2)


def test_a_shadow_along_the_wall_is_not_the_ground():
    cancer = Cancer(50, invading_share=0.3, reach_um=150, cell_diameter_um=24, brightness_spread=0.2)
    stack = simulate_cancer(Well(seed=121, side_px=448, pixel_size_um=2.5), cancer).stack
    assert percent(project(stack, pixel_size_um=2.5), 2.5) == pytest.approx(50, rel=0.08)


def test_real_nuclei():
    paths = sorted(shared_data("images/nuclei/images").iterdir())
    found = np.array([percent(cv2.imread(str(path), 0), 1) for path in paths])
    truth = np.array(
        [100 * (cv2.imread(str(path.parents[1] / "masks" / path.name), 0) > 0).mean() for path in paths]
    )
    assert np.abs(found - truth).mean() <= 1.3
    assert 1 - np.mean((found - truth) ** 2) / truth.var() >= 0.95


def test_a_real_network_regresses_with_rim_and_bubble_left_out():
    paths = sorted(shared_data("images/regressing-well").iterdir())
    reads = [measure_coverage(cv2.imread(str(path), 0), pixel_size_um=4.3) for path in paths]
    assert (np.diff([read.coverage_pct for read in reads]) < 0).all()
    assert np.ptp([read.analysed_area_mm2 for read in reads]) < 0.02 * reads[0].analysed_area_mm2
    # Rows and columns read off the pictures: the rim on the left, and the bubble of the first two reads.
    assert not any(read.counted[430:470, 15:55].any() for read in reads)
    assert not any(read.counted[60:105, 710:755].any() for read in reads[:2])

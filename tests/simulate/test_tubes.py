import numpy as np
import pytest
from skimage.morphology import skeletonize

from wellscreen.simulate.tubes import Tube, grow_network, paint
from wellscreen.simulate.vessel_optics import SHAPE
from wellscreen.simulate.vessel_scenes import random_scene


def draw_network(network, shape, *, pixel_size_um):
    vessels = network.tubes + network.bodies
    light = paint(vessels + network.debris, shape, pixel_size_um=pixel_size_um)
    return light, paint(vessels, shape, pixel_size_um=pixel_size_um, flat=True) >= 0.5


def network(health, **options):
    return grow_network(np.random.default_rng(3), size_um=(3000, 3000), health=health, **options)


@pytest.mark.parametrize("degrees", [0, 20, 45, 90])
def test_a_painted_tube_has_the_area_and_axis_of_a_capsule(degrees):
    reach = 150 * np.array([np.sin(np.radians(degrees)), np.cos(np.radians(degrees))])
    tube = Tube(np.array([200.3 - reach, 200.3 + reach]), np.full(2, 15.0))
    covered = paint([tube], (200, 200), pixel_size_um=2, flat=True)
    assert covered.sum() * 2**2 == pytest.approx(300 * 30 + np.pi * 15**2, rel=0.04)
    centre_um = 2 * ((np.indices(covered.shape) * covered).sum(axis=(1, 2)) / covered.sum() + 0.5)
    off_axis_um = (centre_um - 200.3) @ [reach[1], -reach[0]] / 150
    assert abs(off_axis_um) < 0.6


def test_length_follows_health_down_to_nothing():
    lengths = [network(health).total_length_um for health in (1, 0.75, 0.5, 0.25, 0)]
    np.testing.assert_allclose(np.array(lengths) / lengths[0], [1, 0.75, 0.5, 0.25, 0], atol=0.05)
    light, mask = draw_network(network(0), (600, 600), pixel_size_um=5)
    assert light.any() and not mask.any()


def test_the_drawn_mask_has_the_stated_length_and_stays_in_the_well():
    grown = network(1, well_radius_um=1200)
    _, mask = draw_network(grown, (750, 750), pixel_size_um=4)
    # A digital line at a random angle has 0.9 pixels for each unit of its length.
    assert 4 * skeletonize(mask).sum() / 0.9 == pytest.approx(grown.total_length_um, rel=0.06)
    assert 4 * np.hypot(*(np.argwhere(mask) - 375).T).max() < 1230


def test_training_scenes_are_valid_and_follow_their_seed():
    for seed in range(40):
        planes, mask = random_scene(np.random.default_rng(seed))
        assert planes.shape in ((1, *SHAPE), (3, *SHAPE)) and mask.shape == SHAPE
        assert np.isfinite(planes).all() and mask.min() >= 0 and mask.max() <= 1.0001
    np.testing.assert_array_equal(planes, random_scene(np.random.default_rng(39)).planes)

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from wellscreen.invasion.cells import Cells
from wellscreen.invasion.surface import fit_surface


@settings(max_examples=20)
@given(
    seed=st.integers(0, 1000),
    count=st.sampled_from([200, 600, 3000]),
    share=st.sampled_from([0, 0.3, 0.6, 0.8]),
    reach_um=st.floats(100, 800),
    bowl_um=st.floats(-150, 300),
    tilt_um=st.floats(-100, 100),
    afloat=st.sampled_from([0, 0.01]),
)
def test_the_surface_is_found_among_invaders_and_debris(
    seed, count, share, reach_um, bowl_um, tilt_um, afloat
):
    rng = np.random.default_rng(seed)
    x_um, y_um = rng.uniform(0, 3000, count), rng.uniform(0, 2000, count)
    surface_um = 1000 + bowl_um * ((x_um - 1700) ** 2 + (y_um - 900) ** 2) / 1800**2 + tilt_um * y_um / 2000
    z_um = (
        surface_um + rng.normal(0, 8, count) - (rng.random(count) < share) * rng.uniform(0, reach_um, count)
    )
    z_um = np.where(rng.random(count) < afloat, surface_um + rng.uniform(100, 900, count), z_um)
    inside = np.zeros(count, bool)
    cells = Cells(x_um, y_um, z_um, inside, inside, np.zeros(count), np.ones(count))
    fitted = fit_surface(cells, width_um=3000, height_um=2000, scatter_um=10)
    assert np.percentile(abs(fitted.z_um(x_um, y_um) - surface_um), 90) < 20

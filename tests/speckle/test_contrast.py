"""Each contrast against its formula, worked out pixel by pixel."""

import numpy as np
import pytest
from hypothesis import given, strategies

from wellscreen.errors import ImageError, UserError
from wellscreen.speckle import contrast as module
from wellscreen.speckle.contrast import flow_index, speckle_contrast

METHODS = ["spatial", "temporal", "spatiotemporal", "anisotropic", "directional", "adaptive"]


def ratio(samples):
    return np.std(samples) / np.mean(samples)


def for_each_window(formula, window, *images):
    """`formula` gets each image's window around a pixel, with any leading axis whole."""
    margins = [(window // 2,) * 2] * 2
    padded = [
        np.pad(np.float64(image), [(0, 0)] * (image.ndim - 2) + margins, "symmetric") for image in images
    ]
    result = np.empty(images[0].shape[-2:])
    for row, column in np.ndindex(result.shape):
        result[row, column] = formula(
            *(one[..., row : row + window, column : column + window] for one in padded)
        )
    return result


def lines(square):
    middle = square.shape[-1] // 2
    diagonals = [np.diagonal(one, axis1=-2, axis2=-1) for one in (square[..., ::-1, :], square)]
    return [square[..., middle, :], diagonals[0], square[..., :, middle], diagonals[1]]


def centre(square):
    return square[len(square) // 2, len(square) // 2]


def along_flow(samples, guide):
    return ratio(lines(samples)[np.argmin([((line - centre(guide)) ** 2).sum() for line in lines(guide)])])


def along_greatest_variance(square):
    return ratio(max(lines(square), key=lambda line: round(line.var(), 6)))


def three_groups(values):
    """Lloyd's algorithm, from the middles of the three thirds."""
    centres = np.sort(values.ravel())[np.array([1, 3, 5]) * values.size // 6]
    for _ in range(300):
        groups = np.abs(values[..., None] - centres).argmin(axis=-1)
        centres = np.array([values[groups == group].mean() for group in range(3)])
    return groups


def direct(frames, method, window):
    if method == "temporal":
        return for_each_window(ratio, 1, frames)
    if method in ("spatial", "directional"):
        formula = ratio if method == "spatial" else along_greatest_variance
        return np.mean([for_each_window(formula, window, frame) for frame in frames], axis=0)
    pooled = for_each_window(ratio, window, frames)
    if method == "anisotropic":
        return for_each_window(along_flow, window, frames, pooled)
    if method == "adaptive":
        groups = three_groups(pooled)
        return for_each_window(
            lambda part, near: ratio(part[:, near == centre(near)]), window, frames, groups
        )
    return pooled


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("dtype", "window"), [(np.uint8, 3), (np.uint16, 5), (np.float32, 7)])
def test_contrast_agrees_with_its_formula(method, dtype, window, monkeypatch):
    monkeypatch.setattr(module, "_STRIP_PIXELS", 1)
    scale = 20 if dtype == np.uint8 else 5000
    shape = (15 if method == "temporal" else 2, 33, 12)
    frames = (1 + scale * np.random.default_rng(window).gamma(2, size=shape).clip(0, 12)).astype(dtype)
    found = speckle_contrast(iter(frames), method=method, window=window)
    assert found.dtype == np.float32
    np.testing.assert_allclose(found, direct(frames, method, window), rtol=1e-5)


def test_faint_contrast_on_a_bright_16_bit_frame_keeps_its_digits():
    frame = np.random.default_rng(0).normal(60000, 20, (12, 12)).astype(np.uint16)
    np.testing.assert_allclose(speckle_contrast(frame), for_each_window(ratio, 5, frame), rtol=1e-5)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_a_long_bright_series_keeps_its_digits(dtype):
    frames = np.iinfo(dtype).max - np.random.default_rng(0).integers(0, 4, (700, 3, 3), dtype)
    np.testing.assert_allclose(
        speckle_contrast(frames, method="temporal"), for_each_window(ratio, 1, frames), rtol=1e-5
    )


@given(
    strategies.sampled_from(["spatial", "temporal", "spatiotemporal", "directional"]),
    strategies.tuples(strategies.integers(1, 12), strategies.integers(1, 12)),
    strategies.floats(1e-3, 1e3),
)
def test_contrast_ignores_gain_at_any_size(method, shape, gain):
    frames = np.random.default_rng(0).exponential(size=(15, *shape))
    plain = speckle_contrast(frames, method=method)
    assert plain.shape == shape
    np.testing.assert_allclose(speckle_contrast(frames * gain, method=method), plain, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("method", METHODS)
def test_constant_frames_have_no_contrast_and_black_ones_none_to_give(method):
    assert (speckle_contrast(np.full((15, 9, 9), 7, np.uint8), method=method) == 0).all()
    assert np.isnan(speckle_contrast(np.zeros((15, 9, 9), np.uint8), method=method)).all()


def test_temporal_contrast_refuses_too_few_frames():
    with pytest.raises(ImageError, match=r"at least 15 frames, and this stack has 1\."):
        speckle_contrast(np.ones((8, 8), np.uint8), method="temporal")


@pytest.mark.parametrize("mistake", [{"method": "Spatial"}, {"window": 4}, {"window": 1}])
def test_an_unknown_method_or_an_impossible_window_is_refused(mistake):
    with pytest.raises(UserError):
        speckle_contrast(np.ones((8, 8)), **mistake)


@pytest.mark.parametrize("method", METHODS)
def test_a_window_with_a_missing_pixel_has_no_contrast(method):
    frames = np.random.default_rng(0).exponential(size=(15, 12, 12))
    frames[3, 6, 6] = np.nan
    expected = np.zeros((12, 12), bool)
    expected[np.s_[6, 6] if method == "temporal" else np.s_[4:9, 4:9]] = True
    np.testing.assert_array_equal(np.isnan(speckle_contrast(frames, method=method)), expected)


def test_flow_index_is_the_inverse_square():
    np.testing.assert_allclose(flow_index(np.array([1, 0.5, 0.1, 0])), [1, 4, 100, np.nan])

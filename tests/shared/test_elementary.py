"""Our own sine and cosine, as NumPy takes them. The operators' suites hold the kernels to these bits."""

import numpy as np
import pytest

from geomops._core._elementary import arctangent, direction


@pytest.mark.parametrize("largest", [1e-3, 7, 12_000, 2**22])
def test_direction(rng, largest):
    angles = rng.uniform(-largest, largest, 100_000).astype(np.float32)
    tolerance = 1e-7 + (np.abs(angles) > 12_000) * 2 * np.spacing(np.abs(angles))
    for ours, true in zip(direction(angles), (np.cos, np.sin)):
        assert ours.dtype == np.float32
        assert (np.abs(ours - true(angles.astype(np.float64))) <= tolerance).all()


@pytest.mark.parametrize("largest", [1e-3, 7, 1e9, 2**51])
def test_direction_in_float64(rng, largest):
    angles = rng.uniform(-largest, largest, 100_000)
    tolerance = 3e-16 + (np.abs(angles) > 1e9) * 2 * np.spacing(np.abs(angles))
    for ours, true in zip(direction(angles), (np.cos, np.sin)):
        assert (np.abs(ours - true(angles)) <= tolerance).all()


def test_arctangent_in_float64(rng):
    y, x = rng.normal(size=(2, 100_000))
    np.testing.assert_allclose(arctangent(y, x), np.arctan(y / x), rtol=0, atol=5e-16)


def test_every_finite_angle_gives_a_unit_vector(rng):
    angles = rng.integers(2**32, size=100_000, dtype=np.uint32).view(np.float32)
    with np.errstate(under="ignore"):
        cosine, sine = direction(angles[np.isfinite(angles)])
    np.testing.assert_allclose(np.hypot(cosine, sine, dtype=np.float64), 1, rtol=1e-7)


def test_no_angle_is_exact():
    assert np.array(direction(np.float32([0]))).tolist() == [[1], [0]]

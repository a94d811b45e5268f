"""The backward kernel on every back end: central differences of the references, and the NumPy statement's bits."""

import functools
import os

import ml_dtypes
import numpy as np
import pytest

import geomops
from geomops._core.rotated_iou import run_backward
from geomops._runtime.backends import host_place
from geomops._tools.cases.rotated.scenes import cars, odd_boxes
from geomops._tools.chips import division_ulps
from rotated import reference
from support.common import FLOAT_TYPES, assert_same_compounds, cast

pytestmark = pytest.mark.usefixtures("backend")
FORMS = [("probiou", 5), *((mode, columns) for mode in ("iou", "iof", "overlap") for columns in (5, 7))]
each_form = pytest.mark.parametrize(("mode", "columns"), FORMS)


def gradients(first, second, mode="iou", wanted=(True, True), backend=None):
    result = geomops.rotated_iou(first, second, mode, aligned=True, backend="numpy")
    place = host_place(backend or os.environ["GEOMOPS_BACKEND"])
    return run_backward(place, np.ones_like(result), result, first, second, mode, *wanted)


def check(*arguments):
    assert_same_compounds(gradients(*arguments), gradients(*arguments, backend="numpy"))


@functools.cache
def scene(mode, columns):
    """Twenty pairs each: at any angle, parallel, at right angles, nearly parallel; then with sides on one line."""
    rng = np.random.default_rng(0)
    first = cars(rng, 100, columns=columns)
    second = first + rng.uniform(-0.7, 0.7, first.shape).astype(np.float32)
    second[:20, -1] = rng.uniform(-4, 4, 20)
    second[20:80, -1] = first[20:80, -1] + np.float32([0, np.pi / 2, 1e-3]).repeat(20)
    second[::10, 0] += 30
    second[80:] = first[80:]
    second[80:, columns // 2] *= rng.uniform(0.5, 1.5, 20).astype(np.float32)
    sets, slopes = np.float64([first, second]), np.zeros((2, *first.shape))
    for which, column in np.ndindex(2, columns):
        step = np.eye(2)[which, :, None, None] * np.eye(columns)[column] * 1e-5
        above, below = (reference.aligned(*(sets + sign * step), mode) for sign in (1, -1))
        slopes[which, :, column] = (above - below) / 2e-5
    return first, second, slopes


@each_form
def test_central_differences(mode, columns):
    first, second, slopes = scene(mode, columns)
    np.testing.assert_allclose(gradients(first, second, mode), slopes, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize(("mode", "columns"), [("iou", 5), ("iou", 7), ("probiou", 5)])
def test_identical_boxes_are_at_rest(rng, mode, columns):
    boxes = cars(rng, 100, 1000, columns)
    np.testing.assert_allclose(gradients(boxes, boxes, mode), 0, atol=1e-3 if mode == "probiou" else 1e-6)


def test_boxes_that_only_touch_have_no_gradient():
    first, second = np.float32([[[0, 0, 4, 2, 0]] * 2, [[4, 0, 4, 2, 0], [4, 2, 2, 4, np.pi / 2]]])
    assert not np.any(gradients(first, second))


@each_form
@pytest.mark.parametrize("dtype", FLOAT_TYPES)
def test_odd_boxes(rng, mode, columns, dtype):
    arguments = *cast(odd_boxes(rng, 600, columns), dtype).reshape(2, 300, columns), mode
    if division_ulps(
        os.environ["GEOMOPS_BACKEND"]
    ):  # where two sides nearly share a line, their crossing magnifies a ULP
        found, expected = (np.float32(gradients(*arguments, backend=each)) for each in (None, "numpy"))
        np.testing.assert_allclose(found, expected, rtol=max(1e-3, ml_dtypes.finfo(dtype).eps), atol=1e-3)
    else:
        check(*arguments)
    assert np.isfinite(np.float32(gradients(*arguments))).all()


@pytest.mark.parametrize("size", [0, 1, 63, 65, 256, 257, 513])
@pytest.mark.parametrize("wanted", [(True, False), (False, True)])
def test_one_set_at_the_edges_of_tiles(rng, size, wanted):
    check(cars(rng, size, 3), cars(rng, size, 3), "iof", wanted)

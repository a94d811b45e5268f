"""Native results do not depend on the caller's floating-point mode.

Under --slow, the variants of the `backend` fixture also run every operator's own tests in such a mode.
"""

from functools import partial

import numpy as np
import pytest

from geomops._tools.cases import OPERATORS
from support.common import assert_same
from support.float_modes import MODES, float_mode
from support.sampling import Sample, each_sample

CHECKS = {name: cases for operator in OPERATORS for name, cases in operator.CHECKS.items()}


def scaled(scale, array):
    return array * np.float32(scale) if array.dtype.kind == "f" else array


def assert_independent_of_the_mode(call, case="", modes=MODES):
    expected = call()
    for mode in modes:
        with float_mode(mode):
            result = call()
        assert_same(result, expected, f"{case}, {mode}")


@pytest.mark.parametrize(
    ("mode", "flushes", "rounds"),
    [("flushing", True, 0), ("rounding_down", False, -1), ("flushing_and_rounding_up", True, 1)],
)
def test_the_modes_take_effect(mode, flushes, rounds):
    tiny, one, nudges = np.float32([1e-40]), np.float32(1), np.float32([1e-9, -1e-9])
    with float_mode(mode):
        product, sums = tiny * one, one + nudges
    assert (product == 0) == flushes
    assert np.sign((sums - one).sum()) == rounds


@each_sample()
@pytest.mark.backends("cpu", "sim", "npu")
def test_samples(backend, make):
    """Also scaled, so that the values or their products are subnormal."""
    for scale, dtype in (1, np.float32), (1e-22, np.float32), (1e-41, np.float32), (1e-6, np.float16):
        assert_independent_of_the_mode(make().converted(partial(scaled, scale)).in_type(dtype), scale)


@each_sample("threaded")
@pytest.mark.backends("cpu")
@pytest.mark.usefixtures("four_threads")
def test_worker_threads(backend, make):
    assert_independent_of_the_mode(make(), modes=["flushing_and_rounding_up"])


@pytest.mark.backends("cpu")
@pytest.mark.parametrize("function", CHECKS)
def test_the_conformance_set(backend, rng, function):
    """It has the odd values, and the pairs within ULPs of a threshold. NumPy would narrow float64 in the mode."""
    for description, call in CHECKS[function](rng):
        narrowed = Sample(call).converted(lambda array: array.astype(np.float32) if array.dtype == float else array)
        assert_independent_of_the_mode(narrowed, description)

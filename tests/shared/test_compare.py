"""The comparator behind `geomops check` and nearly every test."""

from contextlib import nullcontext

import numpy as np
import pytest

from geomops._runtime import backends
from geomops._tools.compare import first_difference
from support.common import FLOAT_TYPES, assert_same, assert_same_quotients, cast, each


def stepped(array, steps):
    return (array.view(f"i{array.itemsize}") + np.array(steps, f"i{array.itemsize}")).view(array.dtype)


@pytest.mark.parametrize("dtype", FLOAT_TYPES)
def test_floats_compare_by_their_bits(dtype):
    values = cast([0, 0.5, -3, np.inf, np.nan], dtype)
    assert first_difference(values.copy(), values) is None
    assert first_difference(stepped(values, [0, 0, 0, 0, 1]), values) is None  # another NaN
    for steps in [1, 0, 0, 0, 0], [0, -1, 0, 0, 0], [0, 0, 1, 0, 0]:
        assert first_difference(stepped(values, steps), values)
        assert first_difference(stepped(values, steps), values, ulps=1) is None
        assert first_difference(stepped(values, 2 * np.array(steps)), values, ulps=1)


@pytest.mark.parametrize("dtype", FLOAT_TYPES)
@pytest.mark.parametrize("pair", [(0.0, -0.0), (1, -1), (np.nan, 0), (np.nan, np.inf)])
def test_no_allowance_covers_a_sign_or_a_nan(dtype, pair):
    first, second = cast(pair, dtype)[:, None]
    assert first_difference(first, second, ulps=1) and first_difference(second, first, ulps=1)


ROWS = np.arange(6).reshape(3, 2)


@each(
    "case",
    {
        "last_element": (ROWS + (ROWS == 5), ROWS, "at [2, 1] got 6, expected 5; 1 of 6 elements differ"),
        "flags": (np.array([True]), np.array([False]), "at [0] got True, expected False; 1 of 1 elements differ"),
        "shorter": (ROWS[:2], ROWS, "got 2 rows, expected 3"),
        "longer": (ROWS, ROWS[:0], "got 3 rows, expected 0"),
        "type": (ROWS.astype(np.int32), ROWS, "got int32 (3, 2), expected int64 (3, 2)"),
        "columns": (ROWS[:, :1], ROWS, "got int64 (3, 1), expected int64 (3, 2)"),
        "second_result": ((ROWS, ROWS[:1]), (ROWS, ROWS), "in result 1, got 1 rows, expected 3"),
        "too_few_results": ((ROWS,), (ROWS, ROWS), "got tuple, expected 2 arrays"),
        "no_tuple": (ROWS[:2], (ROWS[0], ROWS[1]), "got ndarray, expected 2 arrays"),
    },
)
def test_the_first_difference_is_described(case):
    actual, expected, text = case
    assert first_difference(actual, expected, ulps=1) == text


@pytest.mark.parametrize(
    ("name", "chip", "division", "allowed"),
    [
        ("npu", "Ascend910B2", "", True),
        ("npu", "Ascend950PR_9579", "", False),
        ("sim", "Ascend310P3", "perturbed", True),
        ("sim", "Ascend910B2", "", False),
        ("cpu", "", "perturbed", False),
    ],
)
def test_only_quotients_of_a_chip_may_be_an_ulp_off(monkeypatch, name, chip, division, allowed):
    monkeypatch.setattr(backends, "chip", lambda backend: backends.library("sim").chip(chip))
    monkeypatch.setenv("GEOMOPS_BACKEND", name)
    monkeypatch.setenv("GEOMOPS_SIM_DIV", division)
    third = np.float32([1 / 3])
    with pytest.raises(AssertionError):
        assert_same(stepped(third, 1), third)
    with nullcontext() if allowed else pytest.raises(AssertionError):
        assert_same_quotients(stepped(third, 1), third)

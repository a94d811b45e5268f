"""Element-by-element comparison of results. One number for a whole array would hide a wrong tail."""

from __future__ import annotations

from typing import Any

import numpy as np

from geomops._runtime.arrays import Array, type_name
from geomops._runtime.checks import FLOAT_TYPES

COMPOUND_SLACK = 2.0**-20
"""How far a sum of several quotients may move, if each of them may be 1 ULP off."""


def first_difference(actual: Any, expected: Any, ulps: int = 0, slack: float = 0) -> str | None:
    """Describes where two results first differ, if they do. Floats compare by bits, with all NaNs equal.

    They may be `ulps` apart; or `slack` apart, which for a value above 1 is a share of that value.
    """
    if isinstance(expected, tuple):
        if not isinstance(actual, tuple) or len(actual) != len(expected):
            return f"got {type(actual).__name__}, expected {len(expected)} arrays"
        parts = (first_difference(got, wanted, ulps, slack) for got, wanted in zip(actual, expected))
        return next((f"in result {index}, {part}" for index, part in enumerate(parts) if part), None)
    if actual.dtype != expected.dtype or actual.shape[1:] != expected.shape[1:]:
        return f"got {actual.dtype} {actual.shape}, expected {expected.dtype} {expected.shape}"
    # Two selections of different lengths are still worth comparing up to the shorter.
    got, wanted = actual[: len(expected)], expected[: len(actual)]
    wrong = _floats_differ(got, wanted, ulps, slack) if type_name(got.dtype) in FLOAT_TYPES else got != wanted
    findings = []
    if wrong.any():
        index = tuple(int(i) for i in np.unravel_index(wrong.argmax(), wrong.shape))
        findings.append(f"at {list(index)} got {got[index].item()!r}, expected {wanted[index].item()!r}")
        findings.append(f"{np.count_nonzero(wrong)} of {wrong.size} elements differ")
    if len(actual) != len(expected):
        findings.append(f"got {len(actual)} rows, expected {len(expected)}")
    return "; ".join(findings) or None


def _floats_differ(got: Array, wanted: Array, ulps: int, slack: float) -> Array:
    bits = f"i{got.itemsize}"
    distance = np.abs(got.view(bits).astype(np.int64) - wanted.view(bits))
    with np.errstate(invalid="ignore"):
        got_nan, wanted_nan = np.isnan(got), np.isnan(wanted)
        far = distance > ulps
        if slack:
            wide = wanted.astype(np.float64)
            far &= ~(np.abs(got.astype(np.float64) - wide) / np.maximum(np.abs(wide), 1) <= slack)
    differ: Array = np.where(got_nan | wanted_nan, got_nan != wanted_nan, far)
    return differ

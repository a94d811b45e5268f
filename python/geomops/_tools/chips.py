"""What a chip promises, so that a comparison asks no more of it and no less. docs/chips.md gives the reasons."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any

import numpy as np

from geomops._runtime import backends
from geomops._runtime.arrays import type_name
from geomops._runtime.checks import FLOAT_TYPES

_SATURATING = "Ascend310P", "Ascend910A", "Ascend910Pr", "Kirin"
_LARGEST_INPUT = 2.0**62  # no area or squared distance of such coordinates overflows


def chip_of(backend: str) -> str:
    """Empty for a back end that computes on the host."""
    return backends.runtime(backend).chip() if backend in ("npu", "sim") else ""


def division_ulps(backend: str) -> int:
    """How far an IoU may be off: only the 950's vector division is correctly rounded."""
    inexact = backend == "npu" or (backend == "sim" and os.environ.get("GEOMOPS_SIM_DIV") == "perturbed")
    return int(inexact and not chip_of(backend).startswith("Ascend950"))


def saturates(chip: str) -> bool:
    return chip.startswith(_SATURATING) or chip == "Ascend910B"  # the older 910: an A2 has a digit after the B


def beyond_promise(chip: str, values: Iterable[Any]) -> str | None:
    """Why the chip need not give the right answer to a call with these arguments and results, if it need not."""
    for value in values if saturates(chip) else ():
        if not isinstance(value, np.ndarray) or type_name(value.dtype) not in (*FLOAT_TYPES, "float64"):
            continue
        if type_name(value.dtype) == "bfloat16":
            return f"the {chip} has no bfloat16"
        if not (np.abs(value.astype(np.float64)) <= _LARGEST_INPUT).all():
            return f"the {chip} saturates, and the call has a NaN, an infinite or a huge value"
    return None


def is_refusal(error: Exception) -> bool:
    """Whether the chip lacks the operator or the type."""
    return "is not supported on the chip" in str(error)

"""What a chip promises, so that a comparison asks no more of it and no less. docs/chips.md gives the reasons."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any

import numpy as np

from geomops._runtime import backends
from geomops._runtime.aclnn import Chip
from geomops._runtime.arrays import type_name
from geomops._runtime.checks import FLOAT_TYPES
from geomops._runtime.staged import LARGEST_COORDINATE


def division_ulps(backend: str) -> int:
    """How far an IoU may be off: only the 950's vector division is correctly rounded."""
    inexact = backend == "npu" or (backend == "sim" and os.environ.get("GEOMOPS_SIM_DIV") == "perturbed")
    return int(inexact and not backends.chip(backend).divides_exactly)


def beyond_promise(chip: Chip, values: Iterable[Any]) -> str | None:
    """Why the chip need not give the right answer to a call with these arguments and results, if it need not."""
    for value in values:
        if not isinstance(value, np.ndarray) or type_name(value.dtype) not in (*FLOAT_TYPES, "float64"):
            continue
        if type_name(value.dtype) == "bfloat16" and not chip.has_bfloat16:
            return f"the {chip.name} has no bfloat16"
        if chip.saturates and not (np.abs(value.astype(np.float64)) <= LARGEST_COORDINATE).all():
            return f"the {chip.name} saturates, and the call has a NaN, an infinite or a huge value"
    return None

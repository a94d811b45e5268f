"""For the tests of wide input: the right answer on the host, and a refusal where a device would spoil it."""

from fractions import Fraction

import numpy as np
import pytest

from geomops._tools.scenes import clustered_boxes, random_boxes
from support.common import A

ON_HOST = pytest.mark.backends("numpy", "cpu")
ON_DEVICE = pytest.mark.backends("sim", "npu")

PAIR = np.array([[0, 0, 2, 2], [1, 0, 3, 2]])  # their IoU is a third
SPOILED_PAIRS = {
    "degrees": PAIR * 1e-5 + [139.7, 35.6] * 2,
    "degrees_as_a_list": (PAIR * 1e-5 + [139.7, 35.6] * 2).tolist(),
    "south_and_west": PAIR * 1e-5 - [70.6, 33.4] * 2,
    "metres": PAIR * 0.3 + [512_000, 5_403_000] * 2,
    "int32": (PAIR + 2**27).astype(np.int32),
    "int64": PAIR * 100 + 2**40,
    "areas_overflow": PAIR * 2.0**70,
    "areas_underflow": PAIR * 2.0**-80,
    "beyond_float32": PAIR * 1e100,
}


def city(rng):
    """Boxes of a few metres, in degrees, and the exact IoU of each pair."""
    boxes = clustered_boxes(rng, 60, objects=4).astype(float) * 1e-7 + [116.397, 39.908] * 2
    return boxes, np.array([[_exact_iou(a, b) for b in boxes] for a in boxes])


def ordinary_boxes(rng):
    """float64 that is harmless to round, odd rows included."""
    boxes = random_boxes(rng, 300, extent=8000) + rng.random((300, 4))
    boxes[:5] = [[5_403_000.5, np.nan, np.inf, 2**24], [0.1] * 4, [9.1, 9.1, 1.1, 1.1], [0.1, 0.1, 1e9, 1e9], A]
    boxes[5, 2] = boxes[5, 0] + 0.002  # a sliver
    return boxes


def refusal_of(name):
    return pytest.raises(ValueError, match=f"{name} is .* would spoil the result.* Subtract a common origin")


def _exact_iou(a, b):
    a, b = [*map(Fraction, a)], [*map(Fraction, b)]
    shared = max(min(a[2], b[2]) - max(a[0], b[0]), 0) * max(min(a[3], b[3]) - max(a[1], b[1]), 0)
    return float(shared / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared))

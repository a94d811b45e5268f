"""The cpu back end converts float16 and bfloat16 with integer arithmetic of its own, so every value is tried."""

import ml_dtypes
import numpy as np
import pytest

import geomops


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_every_value_is_widened_in_order(dtype):
    scores = np.arange(1 << 16, dtype=np.uint16).view(dtype)
    with np.errstate(invalid="ignore"):
        wide = scores.astype(np.float32)
        expected = np.argsort(-wide, kind="stable")[: (~np.isnan(wide)).sum()]
    np.testing.assert_array_equal(geomops.nms(np.zeros((len(scores), 4), dtype), scores, 0.5, backend="cpu"), expected)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_quotients_are_rounded_to_nearest_even(dtype):
    """Boxes of every width, against boxes that scale the quotient into ties and subnormals."""
    boxes = np.zeros((1 << 15, 4), dtype)
    boxes[:, 2], boxes[:, 3] = np.arange(1 << 15, dtype=np.uint16).view(dtype), 1
    others = np.array([[0, 0, width, height] for width in (1, 1024, 49152) for height in (1, 2, 3, 8, 1024)], dtype)
    expected = geomops.iou(boxes, others, "iof", backend="numpy").astype(np.float32)
    np.testing.assert_array_equal(geomops.iou(boxes, others, "iof", backend="cpu").astype(np.float32), expected)

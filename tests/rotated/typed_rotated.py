# mypy checks this file; nothing runs it. An ignored error must be there, or strict mode reports the comment.
from typing import Any

from numpy.typing import NDArray
from typing_extensions import assert_type

import geomops
from torch import Tensor


def calls(array: NDArray[Any], tensor: Tensor) -> None:
    assert_type(geomops.rotated_iou(array, [[0, 0, 1, 1, 0]], "overlap", aligned=True), NDArray[Any])
    assert_type(geomops.rotated_iou(tensor, tensor, backend="cpu"), Tensor)
    assert_type(geomops.rotated_nms(array, array, 0.5, labels=array), NDArray[Any])
    assert_type(geomops.rotated_nms(tensor, tensor, 0.5, max_output=9, padded=True), tuple[Tensor, Tensor])

    geomops.rotated_iou(array, array, "giou")  # type: ignore[call-overload]

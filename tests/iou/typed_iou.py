# mypy checks this file; nothing runs it. An ignored error must be there, or strict mode reports the comment.
from typing import Any

from numpy.typing import NDArray
from typing_extensions import assert_type

import geomops
from torch import Tensor


def calls(array: NDArray[Any], tensor: Tensor) -> None:
    assert_type(geomops.iou(array, [[0, 0, 1, 1]]), NDArray[Any])
    assert_type(geomops.iou([[0.0, 0, 1, 1]], array, "iof", 1, aligned=True, out=array, backend="sim"), NDArray[Any])
    assert_type(geomops.iou(tensor, tensor, out=tensor, backend=None), Tensor)
    assert_type(geomops.iou(tensor, [[0, 0, 1, 1]]), Tensor)
    assert_type(geomops.torch.box_iou(tensor, tensor), Tensor)
    assert_type(geomops.torch.bbox_overlaps(tensor, tensor), Tensor)

    geomops.iou(array, array, "area")  # type: ignore[call-overload]
    geomops.iou(array, array, backend="cuda")  # type: ignore[call-overload]
    geomops.iou(array, array, out=tensor)  # type: ignore[call-overload]

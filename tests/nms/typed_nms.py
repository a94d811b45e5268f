# mypy checks this file; nothing runs it. An ignored error must be there, or strict mode reports the comment.
from typing import Any

from numpy.typing import NDArray
from typing_extensions import assert_type

import geomops
from torch import Tensor

Array = NDArray[Any]


def labelled(array: Array, tensor: Tensor) -> None:
    assert_type(geomops.nms(array, [0.5], 0.5, labels=[1], max_output=9), Array)
    assert_type(geomops.nms(array, array, 0.5, padded=False, backend="cpu"), Array)
    assert_type(geomops.nms(array, array, 0.5, padded=True), tuple[Array, Array])
    assert_type(geomops.nms(tensor, tensor, 0.5, labels=tensor), Tensor)
    assert_type(geomops.nms(tensor, tensor, 0.5, padded=True), tuple[Tensor, Tensor])
    assert_type(geomops.torch.nms(tensor, tensor, 0.5), Tensor)
    assert_type(geomops.torch.batched_nms(tensor, tensor, tensor, 0.5), Tensor)

    geomops.nms(array, array, 0.5, backend="cuda")  # type: ignore[call-overload]
    geomops.nms(array, array, 0.5, max_output=0.5)  # type: ignore[call-overload]


def onnx(array: Array, tensor: Tensor) -> None:
    assert_type(geomops.non_max_suppression(array, array), Array)
    assert_type(geomops.non_max_suppression(array, array, 9, 0.5, None, 1, padded=True), tuple[Array, Array])
    assert_type(geomops.non_max_suppression(tensor, tensor, 9, 0.5, 0.1, backend="npu"), Tensor)
    assert_type(geomops.non_max_suppression(tensor, tensor, 9, padded=True), tuple[Tensor, Tensor])

    geomops.non_max_suppression(array, array, backend="cuda")  # type: ignore[call-overload]

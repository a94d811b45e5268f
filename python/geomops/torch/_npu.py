"""The place for NPU tensors: our aclnn entries, on torch's memory and stream.

The tensors' device is current while it is used. It calls no built-in kernel, except to convert a type that ours lack.
It reads only wide input, as reading takes a wait. Kernels clamp the counts.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
import torch_npu  # type: ignore[import-not-found]
from geomops._runtime import backends, checks, wide
from geomops._runtime.aclnn import ACL_TYPES, Entry, Words
from geomops._runtime.arrays import Array
from geomops._runtime.checks import Shape
from geomops._runtime.place import Judge, Place, reserving
from geomops.torch._tensors import as_labels, float_type, from_array, to_array, type_name
from torch import Tensor

# torch_npu's base formats, whose memory is laid out as the strides say. It labels plain tensors with any of them.
_PLAIN_FORMATS = {0: "NCHW", 1: "NHWC", 2: "ND", 30: "NCDHW", 47: "NCL"}

device_guard = torch_npu.npu.device


def check_format(name: str, tensor: Tensor) -> None:
    layout = torch_npu.get_npu_format(tensor)
    if int(layout) not in _PLAIN_FORMATS:
        raise ValueError(f"{name} must be in format ND, got {layout!s}; pass torch_npu.npu_format_cast({name}, 2)")


class TensorPlace:
    on_host = False

    def array(self, name: str, value: Tensor, empty_shape: Shape = (0,)) -> Tensor:
        return value.view(*empty_shape) if value.shape == (0,) else value

    def type_name(self, array: Tensor) -> str:
        return type_name(array)

    def coordinates(self, spoils: Judge, **arrays: Tensor) -> Sequence[Tensor]:
        names = {name: type_name(tensor) for name, tensor in arrays.items()}
        dtype = checks.common_float_type(names, [tensor.numel() == 0 for tensor in arrays.values()])
        if any(_must_be_read(name, tensor) for name, tensor in arrays.items()):
            on_host = {name: self.read(tensor) for name, tensor in arrays.items()}
            return [from_array(array).to("npu") for array in wide.rounded(spoils, on_host)]
        return [tensor.to(getattr(torch, dtype)) for tensor in arrays.values()]

    def read(self, array: Tensor) -> Array:
        return to_array(array)

    def floats(self, name: str, array: Tensor) -> Tensor:
        return array.to(float_type(name, array))

    def scores(self, array: Tensor, threshold: float | None) -> tuple[Tensor, float | None]:
        dtype = float_type("scores", array)
        if not _must_be_read("scores", array):
            return array.to(dtype), threshold
        keys, threshold = wide.ranked(self.read(array), threshold)
        return from_array(keys).to("npu"), threshold

    def labels(self, array: Tensor) -> Tensor:
        labels = as_labels(array)
        return labels.to(getattr(torch, checks.index_type("labels", type_name(labels))))

    def counts(self, totals: Shape, **arrays: Tensor) -> Sequence[Tensor]:
        dtype = max(checks.index_type(name, type_name(tensor)) for name, tensor in arrays.items())
        return [tensor.to(getattr(torch, dtype)) for tensor in arrays.values()]

    def empty(self, shape: Shape, dtype: str) -> Tensor:
        return torch.empty(shape, dtype=getattr(torch, dtype), device="npu")

    def destination(self, out: Tensor, shape: Shape, dtype: str, inputs: Sequence[Tensor]) -> Tensor:
        checks.output(out.shape, out.stride(), type_name(out), shape, dtype)
        begin, end = _bounds(out)
        overlaps = any(begin < last and first < end for first, last in map(_bounds, inputs))
        return self.empty(shape, dtype) if overlaps else out

    def call(self, entry: Entry, inputs: Sequence[Any], scalars: Sequence[Any], outputs: Sequence[Tensor]) -> None:
        workspace: list[Tensor] = []

        def allocate(size: int) -> int:
            # Safe to drop once launched: torch hands the block out again only to later work on the same stream.
            workspace.append(self.empty((size,), "uint8"))
            return workspace[0].data_ptr()

        backends.library("npu").launch(entry, entry.frame(_describe, inputs, scalars, outputs), allocate, _stream)

    def select(self, entry: Entry, inputs: Sequence[Any], scalars: Sequence[Any], shape: Shape, padded: bool) -> Any:
        if not padded:
            _refuse_capture()
        with reserving(shape[0], torch.cuda.OutOfMemoryError):  # every device raises this one
            rows, count = self.empty(shape, "int64"), self.empty((1,), "int64")
            self.call(entry, inputs, (*scalars, padded), (rows, count))
        return (rows, count) if padded else self._head(rows, int(count))

    def call_counted(
        self, entry: Entry, inputs: Sequence[Any], scalars: Sequence[Any], outputs: Sequence[Any], whole: int = -1
    ) -> tuple[list[Any], int]:
        _refuse_capture()
        count = self.empty((1,), "int64")
        self.call(entry, inputs, scalars, (*outputs, count))
        rows = int(count)
        return [array if number == whole else self._head(array, rows) for number, array in enumerate(outputs)], rows

    def _head(self, array: Tensor, rows: int) -> Tensor:
        """A copy, as a view would keep all the rows."""
        head = array[:rows]
        return self.empty(head.shape, type_name(head)).copy_(head, non_blocking=True)


PLACE: Place = TensorPlace()


def _refuse_capture() -> None:
    if torch_npu.npu.is_current_stream_capturing():
        raise RuntimeError(
            "a selection cannot be captured in a graph, as its length depends on the data; "
            "call the function of geomops with padded=True, which returns a fixed shape and a count"
        )


def _must_be_read(name: str, tensor: Tensor) -> bool:
    """Whether float32 may fail to hold it. It holds every value of 16 bits."""
    if tensor.dtype is torch.float32 or tensor.element_size() <= 2 or not tensor.numel():
        return False
    if torch_npu.npu.is_current_stream_capturing():
        raise ValueError(
            f"{name} is {type_name(tensor)}, and whether the NPU's float32 would spoil it cannot be checked while a "
            f"graph is captured; pass {name}.float()"
        )
    return True


def _describe(tensor: Tensor) -> Words:
    strides = [stride * tensor.element_size() for stride in tensor.stride()]
    return tensor.data_ptr(), ACL_TYPES[type_name(tensor)], tensor.ndim, *tensor.shape, *strides


def _bounds(tensor: Tensor) -> tuple[int, int]:
    last = sum((size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride()))
    return tensor.data_ptr(), tensor.data_ptr() + (last + 1) * tensor.element_size()


def _stream() -> int:
    # Never cache this: reading `npu_stream` waits until torch_npu's task queue has put all earlier work on the stream.
    stream: int = torch_npu.npu.current_stream().npu_stream
    return stream

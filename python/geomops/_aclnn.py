"""The two-phase aclnn calls, over ctypes. Nothing here knows who owns the memory or the stream."""

from __future__ import annotations

import ctypes
import struct
from collections.abc import Sequence
from ctypes import c_bool, c_char_p, c_double, c_float, c_int32, c_int64, c_uint64, c_void_p
from typing import Any, Callable, Optional

# The address of the first element, the shape, the strides in elements (None if contiguous), and the type's name.
Tensor = tuple[int, Sequence[int], Optional[Sequence[int]], str]
# Takes a number of bytes; returns an owner, to be held until the launch, and the address.
Allocator = Callable[[int], tuple[object, int]]
StreamGetter = Callable[[], Optional[int]]

ACL_TYPES = {"float32": 0, "float16": 1, "int32": 3, "int64": 9, "bfloat16": 27}
ACL_FORMAT_ND = 2
_EXCEPTIONS = {161001: ValueError, 161002: ValueError, 200000: MemoryError, 207001: MemoryError}
_RANKS = [(struct.Struct(f"{rank}q").pack, c_uint64(rank)) for rank in range(4)]  # makes an int64 array; its length
_NO_OFFSET = c_int64(0)
_Phase1Result = c_uint64 * 2  # the workspace's size and the executor


def error(call: str, status: int, message: bytes | None) -> Exception:
    text = (message or b"no message").decode(errors="replace")
    return _EXCEPTIONS.get(status, RuntimeError)(f"{call} failed with status {status}: {text}")


def bind(library: ctypes.CDLL, name: str, result: Any, *arguments: Any, brief: bool = False) -> Any:
    """A brief function keeps the GIL: winning it back from a busy thread takes far longer than the call."""
    prototype = ctypes.PYFUNCTYPE if brief else ctypes.CFUNCTYPE
    return prototype(result, *arguments)((name, library))


class Library:
    """Our entries in `cdll`, with descriptors made by `descriptors`. A call only launches; it never synchronises."""

    def __init__(self, cdll: ctypes.CDLL, descriptors: ctypes.CDLL) -> None:
        self.cdll = cdll
        # Converting nine arguments by prototype would double this call's cost, so _describe passes exact C types.
        self._create_tensor = bind(descriptors, "aclCreateTensor", c_void_p, brief=True)
        self._create_tensor.argtypes = None
        self._destroy_tensor = bind(descriptors, "aclDestroyTensor", c_int32, c_void_p, brief=True)
        self._destroy_executor = bind(cdll, "geomopsDestroyExecutor", None, c_void_p, brief=True)
        self._last_error = bind(cdll, "geomopsLastError", c_char_p, brief=True)
        self._iou = self._entry("aclnnIou", 2, [c_char_p, c_float, c_bool], 1)
        self._ball_query = self._entry("aclnnStackBallQuery", 4, [c_double, c_int64], 1)
        self._onnx_nms = self._entry(
            "aclnnGeomNonMaxSuppression", 2, [c_int64, c_float, ctypes.POINTER(c_float), c_int32, c_bool], 2
        )
        self._nms = self._entry("aclnnGeomNms", 3, [c_double, c_int64, c_bool], 2)

    def iou(
        self,
        bboxes: Tensor,
        gtboxes: Tensor,
        mode: str,
        eps: float,
        aligned: bool,
        overlap: Tensor,
        allocate: Allocator,
        stream: StreamGetter,
    ) -> None:
        self._call(self._iou, (bboxes, gtboxes, overlap), (mode.encode(), eps, aligned), allocate, stream)

    def stack_ball_query(
        self,
        points: Tensor,
        centers: Tensor,
        point_counts: Tensor,
        center_counts: Tensor,
        radius: float,
        samples: int,
        indices: Tensor,
        allocate: Allocator,
        stream: StreamGetter,
    ) -> None:
        tensors = points, centers, point_counts, center_counts, indices
        self._call(self._ball_query, tensors, (radius, samples), allocate, stream)

    def non_max_suppression(
        self,
        boxes: Tensor,
        scores: Tensor,
        limit: int,
        iou_threshold: float,
        score_threshold: float | None,
        center_size: bool,
        selected: Tensor,
        count: Tensor,
        allocate: Allocator,
        stream: StreamGetter,
    ) -> None:
        """Leaves the rows of `selected` after the count unspecified."""
        floor = None if score_threshold is None else c_float(score_threshold)
        scalars = limit, iou_threshold, floor, center_size, False
        self._call(self._onnx_nms, (boxes, scores, selected, count), scalars, allocate, stream)

    def nms(
        self,
        boxes: Tensor,
        scores: Tensor,
        labels: Tensor | None,
        iou_threshold: float,
        limit: int,
        keep: Tensor,
        count: Tensor,
        allocate: Allocator,
        stream: StreamGetter,
    ) -> None:
        """Leaves the elements of `keep` after the count unspecified."""
        self._call(self._nms, (boxes, scores, labels, keep, count), (iou_threshold, limit, False), allocate, stream)

    def _entry(self, name: str, inputs: int, scalars: list[Any], outputs: int) -> tuple[str, int, Any, Any]:
        """Every phase 1 takes input tensors, scalars, output tensors, and two places for its results."""
        arguments = [c_void_p] * inputs + scalars + [c_void_p] * (outputs + 2)
        plan = bind(self.cdll, f"{name}GetWorkspaceSize", c_int32, *arguments, brief=True)
        launch = bind(self.cdll, name, c_int32, c_void_p, c_uint64, c_void_p, c_void_p)
        return name, inputs, plan, launch

    def _call(
        self,
        entry: tuple[str, int, Any, Any],
        tensors: Sequence[Tensor | None],
        scalars: Sequence[object],
        allocate: Allocator,
        stream: StreamGetter,
    ) -> None:
        name, inputs, plan, launch = entry
        handles: list[int | None] = []
        result = _Phase1Result()
        address = ctypes.addressof(result)
        try:
            for tensor in tensors:
                handles.append(tensor and self._describe(*tensor))
            status = plan(*handles[:inputs], *scalars, *handles[inputs:], address, address + 8)
            if status:
                raise error(f"{name}GetWorkspaceSize", status, self._last_error())
            size, executor = result[0], result[1]
            _owner, workspace = allocate(size) if size else (None, None)
            queue = stream()
            result[1] = 0  # phase 2 frees the executor, even when it fails
            status = launch(workspace, size, executor, queue)
            if status:
                raise error(name, status, self._last_error())
        finally:
            if result[1]:
                self._destroy_executor(result[1])
            for handle in handles:
                if handle:
                    self._destroy_tensor(handle)

    def _describe(self, address: int, shape: Sequence[int], strides: Sequence[int] | None, dtype: str) -> int:
        pack, rank = _RANKS[len(shape)]
        dims = pack(*shape)
        if strides is None:
            steps, storage, storage_rank = None, dims, rank
        else:
            pack_flat, storage_rank = _RANKS[1]
            steps, storage = pack(*strides), pack_flat(span(shape, strides))
        handle: int | None = self._create_tensor(
            dims, rank, ACL_TYPES[dtype], steps, _NO_OFFSET, ACL_FORMAT_ND, storage, storage_rank, c_void_p(address)
        )
        if not handle:
            raise MemoryError("aclCreateTensor failed")
        return handle


def span(shape: Sequence[int], strides: Sequence[int]) -> int:
    """The number of elements from a view's first to its last."""
    last = 0
    for size, stride in zip(shape, strides):
        if size == 0:
            return 0
        last += (size - 1) * stride
    return last + 1

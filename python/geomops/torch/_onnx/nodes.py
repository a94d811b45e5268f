"""What torch has no function for: one of ONNX's own nodes, in the middle of plain torch code."""

# mypy: allow-untyped-calls
from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any, Callable

import torch
from geomops.torch._tensors import NARROW_TYPES, type_name
from torch import Tensor

_SUFFIXES = {int: "i", float: "f", str: "s"}


def node(
    kind: str,
    inputs: Sequence[Tensor],
    attributes: dict[str, Any],
    value: Callable[..., Tensor],
    dtype: torch.dtype,
    shape: Sequence[Any],
) -> Tensor:
    """The TorchScript exporter takes the `value` of the inputs. The other takes a type and a shape."""
    if torch.jit.is_tracing():
        return _Traced.apply(partial(script_node, kind=kind, **attributes), value, *inputs)  # type: ignore[no-any-return]
    sizes = [unknown_size(inputs[0]) if size is None else size for size in shape]
    return torch.onnx.ops.symbolic(kind, inputs, attributes, dtype=dtype, shape=sizes)


def script_node(graph: Any, *inputs: Any, kind: str, results: int = 1, **attributes: Any) -> Any:
    values = [graph.op("Constant", value_t=each) if isinstance(each, Tensor) else each for each in inputs]
    typed = {f"{name}_{_SUFFIXES[type(value)]}": value for name, value in attributes.items()}
    return graph.op(kind, *values, outputs=results, **typed)


def unknown_size(variable: Tensor) -> Any:
    """A new symbol for a length, whose value nothing reads."""
    return torch.onnx.ops.symbolic("Size", [variable], dtype=torch.int64, shape=[]).item()


def at_most(size: Any, limit: int) -> Any:
    """Of a size that may differ from the traced one."""
    return size.clamp(max=limit) if isinstance(size, Tensor) else torch.sym_min(size, limit)


def floats(name: str, tensor: Tensor) -> Tensor:
    """onnxruntime's NMS has only float32, and a file cannot judge whether that spoils later input."""
    if tensor.dtype not in NARROW_TYPES:
        raise TypeError(f"{name} is {type_name(tensor)}, which cannot be exported to ONNX; pass {name}.float()")
    return tensor.float()


class _Traced(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, build: Any, value: Callable[..., Tensor], *inputs: Tensor) -> Tensor:
        return value(*inputs)

    @staticmethod
    def symbolic(graph: Any, build: Any, value: Any, *inputs: Any) -> Any:
        return build(graph, *inputs)

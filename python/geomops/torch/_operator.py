"""Makes a torch operator of an operator's `run`.

`Library` is used directly, because `torch.library.custom_op` wraps every call in several more layers of Python.
"""

# mypy: allow-untyped-calls
from __future__ import annotations

import warnings
from collections.abc import Sequence
from functools import partial
from itertools import permutations
from typing import Any, Callable

import numpy as np
from torch.jit._builtins import _register_builtin
from torch.utils._pytree import tree_map

import torch
from geomops._runtime import backends, checks
from geomops._runtime.arrays import as_array
from geomops._runtime.untraced import untraced
from geomops.torch import _gradients
from geomops.torch._tensors import HALF_TYPES, NARROW_TYPES, from_array, mark_written, to_array
from torch import Tensor

LIBRARY = torch.library.Library("geomops", "DEF")
_MAX_INT64 = 2**63 - 1
_LISTED = torch.float64, torch.int64  # what lists of numbers become


class Operator:
    """`torch.ops.geomops.<name>`, which takes the `arguments` of a schema and then a back end's name.

    `run` takes a place and those arguments. `fake` takes the arguments and returns empty results for tracing; it must
    compare no sizes, which would bind the graph to them. `coordinates` names two sets that are computed in one
    type, which under autocast is at least float32. An argument marked `Tensor(a!)` is written to.

    TorchScript can call an instance. Under `vmap`, `batched` is given the arguments with the mapped axis first in every
    tensor, of size 1 in those that are not mapped; without it the operator is called once for each index.
    """

    def __init__(
        self,
        name: str,
        arguments: str,
        run: Callable[..., Any],
        fake: Callable[..., Any],
        *,
        result: str = "Tensor",
        coordinates: Sequence[str] = (),
        batched: Callable[..., Any] | None = None,
    ) -> None:
        self._run, self._fake, self._batched = run, fake, batched
        kinds, self._names = zip(*(argument.split() for argument in arguments.split(", ")))
        self._fitters = [_FITTERS[kind] for kind in kinds]
        self._written = [index for index, kind in enumerate(kinds) if "!" in kind]
        self._lists = [index for index, kind in enumerate(kinds) if kind == "Tensor[]"]
        self._widened = [name in coordinates and not self._written for name in (*self._names, "backend")]
        self._pairs = [*permutations(map(self._names.index, coordinates), 2)]
        self._differentiable = False
        self._for_onnx: Callable[..., Any] | None = None

        LIBRARY.define(f"{name}({arguments}, str? backend) -> {result}", tags=(torch.Tag.pt2_compliant_tag,))
        self.op = getattr(torch.ops.geomops, name).default
        LIBRARY.impl(self.op, partial(untraced, self._on_host), "CPU")
        # PrivateUse1 is the NPU. Other devices get the same kernel for its refusal.
        for key in "PrivateUse1", "CompositeExplicitAutograd":
            LIBRARY.impl(self.op, partial(untraced, self._on_device), key)
        torch.library.register_fake(self.op, self._traced, lib=LIBRARY)
        for key in "AutocastCPU", "AutocastPrivateUse1":
            LIBRARY.impl(self.op, self._in_float32 if any(self._widened) else torch.library.fallthrough_kernel, key)
        if hasattr(torch.library, "register_vmap"):  # from torch 2.5
            torch.library.register_vmap(self.op, self._mapped, lib=LIBRARY)
        _register_builtin(self, self.op.name())

    def __call__(self, *arguments: Any) -> Any:
        """Takes arguments in any form that the public functions do."""
        return self._dispatched(*arguments) if torch.compiler.is_compiling() else untraced(self._eager, *arguments)

    def differentiate(
        self, formula: Callable[..., Tensor], backward: _gradients.Backward | None = None, *, takes_result: bool = False
    ) -> None:
        """`formula` is the operator in plain torch, without the back end. It gives all derivatives, and the ONNX graph.

        `backward`, if given, offers a faster way to the first derivatives.
        """
        # `torch.library.register_autograd` would cost more per call, and leave out `torch.func`.
        self.differentiate_by(_gradients.Derivatives(self.op, formula, backward, takes_result).kernel)
        self.export_as(formula)

    def differentiate_choice(self, formula: _gradients.Chosen) -> None:
        """For an operator that chooses among its inputs, and returns floats of the chosen and then their indices."""
        self.differentiate_by(partial(_gradients.follow_choice, self.op, formula))

    def differentiate_by(self, kernel: Callable[..., Any]) -> None:
        """`kernel` takes all the arguments, and records the call for autograd."""
        LIBRARY.impl(self.op, kernel, "Autograd")
        self._differentiable = True

    def without_gradient(self) -> None:
        """For the drop-ins whose originals have none: the results are constants, whatever the arguments require."""
        LIBRARY.impl(self.op, torch.library.fallthrough_kernel, "Autograd")

    def export_as(self, function: Callable[..., Any]) -> None:
        """`torch.onnx.export` traces `function` in the operator's place. It takes the arguments but the back end."""
        self._for_onnx = function

    def _eager(self, *arguments: Any) -> Any:
        plain = not self._lists and self._is_plain(arguments)
        return self._on_host(*arguments) if plain else self._dispatched(*arguments)

    def _dispatched(self, *arguments: Any) -> Any:
        fitted = [fit(name, value) for fit, name, value in zip(self._fitters, self._names, arguments)]
        for own, other in self._pairs:  # a list follows the array beside it
            listed = isinstance(arguments[own], (list, tuple)) and fitted[own].dtype in _LISTED
            if listed and fitted[other].dtype in NARROW_TYPES and fitted[other].numel():
                fitted[own] = fitted[own].float()
        if _is_exporting_onnx():
            if self._for_onnx is None:
                raise NotImplementedError(f"{self.op.name()} cannot be exported, as standard ONNX cannot express it")
            if not torch.jit.is_tracing():
                return self._for_onnx(*fitted)
            with warnings.catch_warnings():  # what the tracer takes for constants, such as thresholds, are constants
                warnings.simplefilter("ignore", torch.jit.TracerWarning)
                return self._for_onnx(*fitted)
        return self.op(*fitted, _optional(_text)("backend", arguments[-1]))

    def _is_plain(self, arguments: Sequence[Any]) -> bool:
        """Whether the dispatcher, which costs more than a small call's work, would only pass it to `_on_host`."""
        for value in arguments:
            if type(value) is Tensor:
                if not value.is_cpu or value.layout is not torch.strided or value.is_quantized:
                    return False
            elif type(value) not in _PLAIN_TYPES:
                return False
        return not (_is_watched(arguments) or (self._differentiable and _gradients.are_wanted(arguments)))

    def _on_host(self, *arguments: Any) -> Any:
        arrays = [to_array(value) if isinstance(value, Tensor) else value for value in arguments[:-1]]
        for index in self._lists:
            arrays[index] = _each(to_array, arguments[index])
        result = self._run(backends.host_place(arguments[-1]), *arrays)
        for index in self._written:
            mark_written(arguments[index])
            if not arguments[index].is_cpu:
                arguments[index].copy_(from_array(arrays[index]))
        return _each(from_array, result)

    def _on_device(self, *arguments: Any) -> Any:
        """The kernel for all but plain CPU tensors."""
        tensors = self._tensors_on_one_device(arguments)
        device = next(iter(tensors.values())).device
        if device.type != "npu":
            found = ", ".join(f"{name} as {tensor.type()}" for name, tensor in tensors.items())
            raise ValueError(f"tensors must be dense, unquantised and on the CPU or an NPU, got {found}")

        from geomops.torch import _npu  # imports torch_npu

        for name, tensor in tensors.items():
            _npu.check_format(name, tensor)
        if backends.requested(arguments[-1]) not in (None, "npu"):
            return _each(lambda result: result.to(device), self._on_host(*arguments))
        with _npu.device_guard(device):
            result = self._run(_npu.PLACE, *arguments[:-1])
        for index in self._written:
            mark_written(arguments[index])
        return result

    def _traced(self, *arguments: Any) -> Any:
        self._tensors_on_one_device(arguments)
        return self._fake(*arguments[:-1])

    def _mapped(self, info: Any, axes: Sequence[int | None], *arguments: Any) -> tuple[Any, int | None]:
        def stack(value: Any, axis: int | None) -> Any:
            return value if not isinstance(value, Tensor) else value[None] if axis is None else value.movedim(axis, 0)

        def call(index: int) -> Any:
            return self.op(*tree_map(lambda each: each[index % len(each)] if torch.is_tensor(each) else each, stacks))

        stacks = tree_map(stack, arguments, tuple(axes))
        if self._batched is not None:
            return self._batched(*stacks), 0
        results = [call(index) for index in range(info.batch_size)]
        return (None, None) if self._written else (tree_map(lambda *parts: torch.stack(parts), *results), 0)

    def _in_float32(self, *arguments: Any) -> Any:
        wide = [
            each.float() if widen and each.dtype in HALF_TYPES else each
            for each, widen in zip(arguments, self._widened)
        ]
        with torch.autocast(arguments[0].device.type, enabled=False):
            return self.op(*wide)

    def _tensors_on_one_device(self, arguments: Sequence[Any]) -> dict[str, Tensor]:
        tensors = {name: value for name, value in zip(self._names, arguments) if isinstance(value, Tensor)}
        for index in self._lists:
            tensors.update({f"{self._names[index]}[{place}]": each for place, each in enumerate(arguments[index])})
        if len({tensor.device for tensor in tensors.values()}) > 1:
            found = ", ".join(f"{name} on {tensor.device}" for name, tensor in tensors.items())
            raise ValueError(f"tensors must be on one device, got {found}")
        return tensors


def _is_watched(arguments: Sequence[Any]) -> Any:
    """Whether a tracer, a mode, a transform, autocast or the profiler expects to see operators."""
    return (
        torch.jit.is_tracing()
        or torch._C._len_torch_dispatch_stack()
        or torch.overrides.has_torch_function(arguments)
        or torch._C._are_functorch_transforms_active()
        or torch.is_autocast_enabled("cpu")
        or torch.autograd.profiler._is_profiler_enabled
    )


def _is_exporting_onnx() -> bool:
    return bool(torch.compiler.is_compiling() or torch.jit.is_tracing()) and _in_onnx_export()


def _in_onnx_export() -> bool:
    return torch.onnx.is_in_onnx_export()


# The exporter tries again under Dynamo, which would say no here, and so bury the cause of our refusal. This is what
# `torch.compiler.assume_constant_result` does, without the seconds that importing Dynamo takes.
_in_onnx_export._dynamo_marked_constant = True  # type: ignore[attr-defined]


def _each(convert: Callable[[Any], Any], result: Any) -> Any:
    if result is None:
        return None
    return type(result)(map(convert, result)) if isinstance(result, (tuple, list)) else convert(result)


# The rest fits arguments to a schema's types, and leaves checking them to `run`.


def _tensor(name: str, value: Any) -> Tensor:
    """A list or an array becomes a CPU tensor. It is never sent to an NPU unasked: that copy would synchronise."""
    if isinstance(value, Tensor):
        return value
    if torch.compiler.is_dynamo_compiling() and type(value) in (list, tuple, np.ndarray):
        return torch.from_numpy(np.asarray(value))
    return untraced(_copied, name, value)  # type: ignore[no-any-return]


def _copied(name: str, value: Any) -> Tensor:
    array = as_array(name, value)
    return from_array(array.astype(array.dtype.newbyteorder("="), order="C"))


def _integer(name: str, value: Any) -> Any:
    if isinstance(value, torch.SymInt):
        return value
    return max(-_MAX_INT64, min(checks.integer(name, value), _MAX_INT64))


def _text(name: str, value: Any) -> str:
    return value if isinstance(value, str) else repr(value)


def _optional(fit: Callable[[str, Any], Any]) -> Callable[[str, Any], Any]:
    return lambda name, value: None if value is None else fit(name, value)


def _listed(fit: Callable[[str, Any], Any]) -> Callable[[str, Any], Any]:
    return lambda name, values: [fit(name, each) for each in values]


_FITTERS: dict[str, Callable[[str, Any], Any]] = {
    "Tensor": _tensor,
    "Tensor(a!)": _tensor,
    "Tensor?": _optional(_tensor),
    "Tensor[]": _listed(_tensor),
    "float": checks.real,
    "float[]": _listed(checks.real),
    "float?": checks.optional_real,
    "int": _integer,
    "int[]": _listed(_integer),
    "int[]?": _optional(lambda name, values: [_integer(name, each) for each in checks.integers(name, values)]),
    "SymInt": _integer,
    "SymInt?": _optional(_integer),
    "SymInt[]": _listed(_integer),
    "bool": checks.flag,
    "str": _text,
}
_PLAIN_TYPES = {float, int, bool, str, list, tuple, type(None), np.ndarray}

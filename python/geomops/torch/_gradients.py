"""An operator's derivatives, from the same operator in plain torch, so that ties and clamps get torch's own."""

# mypy: allow-untyped-calls
from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Callable, Optional

from torch.autograd import forward_ad

import torch
from torch import Tensor

# Takes which arguments want a gradient, the result's gradient, and the operator's arguments. Returns the gradients of
# the leading arguments, or None to leave this call to the formula.
Backward = Callable[..., Optional[Sequence[Optional[Tensor]]]]
# Takes the operator's results and its arguments. Returns the float results again, computed in plain torch.
Chosen = Callable[..., Sequence[Tensor]]


def are_wanted(arguments: Sequence[Any]) -> bool:
    if torch.is_grad_enabled():
        for each in arguments:
            if getattr(each, "requires_grad", False):
                return True
    return forward_ad._current_level >= 0


@dataclass(frozen=True)
class Derivatives:
    """For an operator with one result, whose tensor arguments come first."""

    op: Callable[..., Tensor]
    formula: Callable[..., Tensor]
    backward: Backward | None
    takes_result: bool = False
    """Whether `backward` also takes the keyword `result`."""

    def kernel(self, *arguments: Any) -> Any:
        if not are_wanted(arguments):
            return _value(self.op, *arguments)
        if forward_ad._current_level < 0 and not torch._C._are_functorch_transforms_active():
            return _Function.apply(self, *arguments)
        # Forward mode and torch.func cannot enter a Function from here. They follow a zero that the formula makes.
        value = _value(self.op, *_detached(arguments))
        plain = self.formula(*arguments[:-1])
        return _with_derivatives(value, plain)


def follow_choice(op: Callable[..., Any], formula: Chosen, *arguments: Any) -> Any:
    if not are_wanted(arguments):
        return _value(op, *arguments)
    results = _value(op, *_detached(arguments))
    plain = formula(results, *arguments[:-1])
    return *map(_with_derivatives, results, plain), *results[len(plain) :]


def _value(op: Callable[..., Any], *arguments: Any) -> Any:
    with torch._C._AutoDispatchBelowAutograd():
        return op(*arguments)


def _detached(arguments: Sequence[Any]) -> list[Any]:
    return [each.detach() if isinstance(each, Tensor) else each for each in arguments]


def _with_derivatives(value: Tensor, plain: Tensor) -> Tensor:
    """The bits of `value`, and the derivatives of `plain` where that is finite."""
    return value - (plain.detach() - plain).nan_to_num(0).to(value.dtype)


def _result(ctx: Any, tensors: Sequence[Tensor]) -> Any:
    """As the forward pass gave it; computed again if it has been changed since."""
    result, version = ctx.result
    return result if result is not None and result._version == version else ctx.derivatives.op(*tensors, *ctx.options)


class _Function(torch.autograd.Function):
    """Saves only the inputs, so that the caller may change the result in place."""

    @staticmethod
    def forward(ctx: Any, derivatives: Derivatives, *arguments: Any) -> Tensor:
        tensors = [each for each in arguments if isinstance(each, Tensor)]
        ctx.save_for_backward(*tensors)
        ctx.derivatives, ctx.options = derivatives, arguments[len(tensors) :]
        result: Tensor = _value(derivatives.op, *arguments)
        if derivatives.takes_result:  # a tracer's tensor may not show a change
            ctx.result = (result.detach(), result._version) if type(result) is Tensor else (None, None)
        return result

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        derivatives, tensors, wanted = ctx.derivatives, ctx.saved_tensors, ctx.needs_input_grad[1:]
        higher_order = torch.is_grad_enabled()
        if derivatives.backward is not None and not higher_order:
            extra = {"result": _result(ctx, tensors)} if derivatives.takes_result else {}
            found = derivatives.backward(wanted, gradient, *tensors, *ctx.options, **extra)
            if found is not None:
                return None, *found, *[None] * len(ctx.options)
        with torch.enable_grad():
            # The views keep the inputs apart in the graph, even where one is, or was computed from, another.
            inputs = [tensor.view(tensor.shape) for tensor in tensors]
            result = derivatives.formula(*inputs, *ctx.options[:-1])
        leaves = list(itertools.compress(inputs, wanted))
        gradients = iter(torch.autograd.grad(result, leaves, gradient, create_graph=higher_order))
        return None, *(next(gradients) if each else None for each in wanted)

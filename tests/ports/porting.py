"""Runs a package with and without geomops, and watches what it does."""

import inspect
import sys
from contextlib import ExitStack, contextmanager
from unittest import mock

from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

import torch
from geomops.torch._compat import _replacing
from ports import mmcv_extension


@contextmanager
def unported():
    """Every call goes to the package's own function, and from there to a plain stand-in for its compiled one."""
    with ExitStack() as stack:
        stack.enter_context(mock.patch.object(_replacing, "_on_our_devices", lambda *_: False))
        stand_ins = dict(inspect.getmembers(mmcv_extension, inspect.isfunction))
        stack.enter_context(mock.patch.dict(vars(sys.modules["mmcv._ext"]), stand_ins))
        # Some wrappers ask for the current card (-1 for a CPU tensor) or allocate on it, whatever the device.
        stack.enter_context(mock.patch.object(torch.cuda, "current_device", lambda: -1))
        stack.enter_context(mock.patch.multiple(torch.cuda, IntTensor=torch.IntTensor, FloatTensor=torch.FloatTensor))
        sampling = vars(sys.modules["mmcv.ops.furthest_point_sample"])  # in mmcv's main branch, it needs a card
        stack.enter_context(mock.patch.dict(sampling, is_cuda_available=lambda: True))
        yield


class Watch(TorchDispatchMode):
    """Lists the calls of our operators, as (name, arguments); those that would make a device wait; and all."""

    def __init__(self):
        super().__init__()
        self.ours, self.waits, self.calls = [], [], []

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        self.calls.append(operator.name())
        if operator.namespace == "geomops":
            self.ours.append((operator._opname, args))
        elif _waits(operator, args):
            self.waits.append(operator.name())
        return operator(*args, **kwargs or {})


def _waits(operator, arguments):
    if operator._opname in ("index", "index_put", "index_put_"):
        return any(index is not None and index.dtype == torch.bool for index in arguments[1])
    if operator is torch.ops.aten.lift_fresh.default:  # a tensor made from a list, which is copied to the device
        return arguments[0].dim() > 0
    return {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & set(operator.tags)


def assert_as_upstream(function, *arguments, launches=1, waits=(), atol=0, **keywords):
    """The same bits, from so many calls of our operators and with no wait besides theirs. Returns those calls."""
    __tracebackhide__ = True
    with unported():
        expected = with_gradients(function, *arguments, **keywords)
    with Watch() as watch:
        result = with_gradients(function, *arguments, **keywords)
    assert_close(result, expected, rtol=0, atol=atol, equal_nan=True)
    assert (len(watch.ours), watch.waits) == (launches, list(waits))
    return watch.ours


def with_gradients(function, *arguments, **keywords):
    """The result, and if that is a tensor in a graph, also the gradients of the arguments that want one."""
    result = function(*arguments, **keywords)
    if not getattr(result, "requires_grad", False):
        return result
    assert result.is_contiguous()
    leaves = [argument for argument in arguments if getattr(argument, "requires_grad", False)]
    return result, torch.autograd.grad(result, leaves, torch.linspace(-1, 2, result.numel()).view_as(result))


def assert_same_arguments(package, at_least):
    """Ours takes all that the original does: by name where that is a function, by position for a `Function.apply`."""
    checked = 0
    for replacement in _replacing._replacements:
        ours, original = map(inspect.getclosurevars(replacement).nonlocals.get, ("ours", "original"))
        owner = getattr(original, "__self__", None)
        if replacement.__module__.partition(".")[0] == package and "missing" not in original.__name__:
            names = list(inspect.signature(owner.forward if owner else original).parameters.values())[bool(owner) :]
            names = [each.name for each in names if each.kind is each.POSITIONAL_OR_KEYWORD]
            inspect.signature(ours).bind(*names)
            if not owner:
                inspect.signature(ours).bind(**dict.fromkeys(names))
            checked += 1
    assert checked >= at_least

"""The sample calls on torch tensors."""

import ctypes

import numpy as np
from torch.utils._python_dispatch import TorchDispatchMode

import geomops.torch  # noqa: F401  # registers the operators
import torch
from support.common import BFLOAT16, assert_same
from support.sampling import parts

GROUPS = "calls", "drop_ins"
TYPES = [np.float32, np.float16, BFLOAT16]


def as_tensor(array, device="cpu"):
    """With the array's offset and strides, in a copy of the whole buffer behind it."""
    whole = array if array.base is None else array.base
    buffer = np.frombuffer(bytearray(whole.tobytes("A")), np.uint8)
    dtype = getattr(torch, array.dtype.name)
    if not array.size:
        return torch.empty(array.shape, dtype=dtype, device=device)
    offset = array.ctypes.data - whole.ctypes.data
    offset, *strides = (size // array.itemsize for size in (offset, *array.strides))
    return torch.from_numpy(buffer).view(dtype).to(device).as_strided(array.shape, strides, offset)


def on(device, sample):
    return sample.converted(lambda array: as_tensor(array, device))


def as_arrays(result):
    def as_array(tensor):
        tensor = tensor.detach().cpu()
        return tensor.view(torch.int16).numpy().view(BFLOAT16) if tensor.dtype == torch.bfloat16 else tensor.numpy()

    return tuple(map(as_array, parts(result)))


def assert_same_tensors(actual, expected, case=""):
    __tracebackhide__ = True
    assert_same(as_arrays(actual), as_arrays(expected), case)


def peek(tensor):
    """The bytes that an NPU tensor holds right now. Simulated streams run only when they are synchronised."""
    return ctypes.string_at(tensor.data_ptr(), tensor.nbytes)


def tensors_of(sample):
    return sample.arguments(torch.Tensor)


class Model(torch.nn.Module):
    """Makes the sample's call on the tensors that it is given."""

    def __init__(self, sample):
        super().__init__()
        self.function = sample.call.func
        self.arguments = dict(enumerate(sample.call.args)) | sample.call.keywords
        self.slots = [slot for slot, value in self.arguments.items() if isinstance(value, torch.Tensor)]
        self.arguments.update(dict.fromkeys(self.slots))

    def forward(self, *tensors):
        arguments = {**self.arguments, **dict(zip(self.slots, tensors))}
        positional = [value for slot, value in arguments.items() if isinstance(slot, int)]
        return self.function(*positional, **{slot: value for slot, value in arguments.items() if isinstance(slot, str)})


def operator_calls(sample):
    """The calls of torch.ops.geomops that the sample makes: (operator, arguments)."""
    calls = []

    class Recorder(TorchDispatchMode):
        def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
            if operator.namespace == "geomops":
                calls.append((operator, args))
            return operator(*args, **kwargs or {})

    with Recorder():
        sample()
    return calls

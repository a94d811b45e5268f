"""Stands in for torch's own NPU kernels, which need a card, and notes what they would cost on one."""

import ctypes

from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

import torch

FLOATS = torch.float32, torch.float16, torch.bfloat16
# The types of its first argument that keep an operation off an A2's AI CPU, by the lists in CANN's ops-math and ops-nn.
ON_AI_CORES = {
    **dict.fromkeys(("searchsorted", "bucketize", "_unique", "_unique2", "unique_dim", "unique_consecutive"), ()),
    **dict.fromkeys(("sort", "topk"), FLOATS),
    **dict.fromkeys(("cumsum", "index_add", "scatter", "scatter_add"), (*FLOATS, torch.int32)),
    "constant_pad_nd": (*FLOATS, torch.int32, torch.int8),
    "masked_fill": (*FLOATS, torch.int32, torch.int8, torch.bool),
}
READS_BACK = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}
NO_KERNEL = "empty", "empty_like", "empty_strided", "new_empty", "new_empty_strided", "_unsafe_view", "get_npu_format"
MIXES_DEVICES = "copy_", "index", "index_put", "index_put_"
_RUNTIME = ctypes.CDLL("libascendcl.so")


class BuiltIns(TorchDispatchMode):
    """Computes torch's operations on NPU tensors on the CPU, in the shim's memory. Ours run on the simulator.

    `on_ai_cpu` lists the operations that a card would leave to its AI CPU. `waits` counts how often its queue would
    run dry: several copies in a row are one wait.
    """

    def __init__(self):
        super().__init__()
        self.on_ai_cpu, self.waits, self._dry = [], 0, False

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        kwargs, name = kwargs or {}, operator._opname
        tensors = [each for each in tree_leaves((args, kwargs)) if isinstance(each, torch.Tensor)]
        from_npu = any(tensor.is_npu for tensor in tensors)
        to_npu = torch.device(kwargs["device"]).type == "npu" if kwargs.get("device") else from_npu
        if not (from_npu or to_npu) or operator.is_view or name in NO_KERNEL or torch.Tag.inplace_view in operator.tags:
            return operator(*args, **kwargs)
        if operator.namespace == "geomops":
            self._dry = False
            with self:  # its kernel may call built-in ones
                return operator._op_dk(torch._C.DispatchKey.PrivateUse1, *args, **kwargs)

        strangers = from_npu and any(not tensor.is_npu and tensor.dim() for tensor in tensors)
        assert not strangers or name in MIXES_DEVICES, f"{operator} got tensors on two devices"
        copies = strangers or (name == "_to_copy" and from_npu != to_npu)
        waits = copies or _has_mask(name, args) or (not name.startswith("index") and READS_BACK & set(operator.tags))
        self.waits += bool(waits) and not self._dry
        self._dry = bool(waits)
        if not copies and _needs_ai_cpu(name, args, kwargs, tensors):
            self.on_ai_cpu.append(f"{name} of {tensors[0].dtype}")

        if name == "npu_gather_backward":  # torch_npu's own derivative
            return self._gather_backward(*args)
        torch.npu.synchronize()
        on_host, keywords = tree_map_only(torch.Tensor, _on_host, (args, kwargs))
        result = operator(*on_host, **keywords | ({"device": torch.device("cpu")} if "device" in kwargs else {}))
        if operator._schema.is_mutable:
            return _written(kwargs.get("out", args[0]))
        return (
            tree_map_only(torch.Tensor, _on_npu, result) if to_npu else tree_map_only(torch.Tensor, torch.clone, result)
        )

    def _gather_backward(self, gradient, shape, axis, indices, sparse):
        with self:
            return gradient.new_zeros(shape).scatter_add_(axis, indices, gradient)


def _has_mask(name, arguments):
    return name in MIXES_DEVICES[1:] and any(index is not None and index.dtype == torch.bool for index in arguments[1])


def _needs_ai_cpu(name, arguments, keywords, tensors):
    if any(tensor.dtype == torch.float64 and tensor.dim() for tensor in tensors):
        return True
    if name in MIXES_DEVICES[1:]:
        return _has_mask(name, arguments) or len({index.shape for index in arguments[1] if index is not None}) > 1
    if name.rstrip("_") not in ON_AI_CORES:
        return False
    dtype = arguments[0].dtype
    if name == "cumsum":
        dtype = keywords.get("dtype") or (dtype if dtype.is_floating_point else torch.int64)
    return dtype not in ON_AI_CORES[name.rstrip("_")]


def _on_host(tensor):
    """Shares the tensor's memory."""
    if not tensor.is_npu:
        return tensor
    if not tensor.numel():
        return torch.empty(tensor.shape, dtype=tensor.dtype)
    storage = tensor.untyped_storage()
    memory = (ctypes.c_char * (storage.nbytes() // tensor.itemsize * tensor.itemsize)).from_address(storage.data_ptr())
    return torch.frombuffer(memory, dtype=tensor.dtype).as_strided(
        tensor.shape, tensor.stride(), tensor.storage_offset()
    )


def _on_npu(tensor):
    result = torch.empty(tensor.shape, dtype=tensor.dtype, device="npu")
    _on_host(result).copy_(tensor)
    return _written(result)


def _written(tensor):
    """The simulator takes memory for unwritten until a copy of the runtime's arrives there."""
    if tensor.is_npu and tensor.numel():
        storage, to_device = tensor.untyped_storage(), 1
        address, size = ctypes.c_void_p(storage.data_ptr()), ctypes.c_size_t(storage.nbytes())
        assert _RUNTIME.aclrtMemcpy(address, size, ctypes.string_at(address, size.value), size, to_device) == 0
    return tensor

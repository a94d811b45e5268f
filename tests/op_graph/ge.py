"""A stand-in for GE: runs one node of op_graph on NPU tensors, as its prototype lays it out."""

import ctypes
import math
import platform
import re
from ctypes import CFUNCTYPE, POINTER, c_bool, c_char_p, c_float, c_int32, c_int64, c_size_t, c_void_p

import torch
from geomops._runtime.aclnn import ACL_TYPES
from support.builds import BUILD_DIR, REPO

LIBRARY = ctypes.CDLL(str(BUILD_DIR / f"fake_cann/op_graph/lib/linux/{platform.machine()}/libgeomops_graph.so"))
LIBRARY.IsRegistered.restype = c_bool
TYPES = {code: getattr(torch, name) for name, code in ACL_TYPES.items()}
CODES = {dtype: code for code, dtype in TYPES.items()}
FORMATS = {"NCHW": 0, "NHWC": 1, "ND": 2, "NC1HWC0": 3, "NDHWC": 27, "NCDHW": 30}


class Prototype:
    def __init__(self, text):
        self.inputs, self.outputs = re.findall(r"INPUT\((\w+)", text), re.findall(r"OUTPUT\((\w+)", text)
        self.attributes = dict(re.findall(r"ATTR\((\w+), (\w+)", text))


_HEADER = (REPO / "op_graph/include/geomops_graph.h").read_text()
PROTOTYPES = {name: Prototype(text) for name, text in re.findall(r"\nREG_OP\((\w+)\)(.*?)OP_END", _HEADER, re.DOTALL)}


# These mirror include/graph/custom_op.h.
class _Tensor(ctypes.Structure):
    _fields_ = (
        *(("rank", c_size_t), ("sizes", c_int64 * 8), ("type", c_int32), ("format", c_int32), ("data", c_void_p)),
        *(("origin_rank", c_size_t), ("origin_sizes", c_int64 * 8)),
    )

    @property
    def spec(self):
        return tuple(self.sizes[: self.rank]), TYPES[self.type]


class _Floats(ctypes.Structure):
    _fields_ = (("size", c_size_t), ("data", POINTER(c_float)))


_AllocateWorkspace, _AllocateOutput = CFUNCTYPE(c_void_p, c_size_t), CFUNCTYPE(c_bool, c_size_t)


class _Node(ctypes.Structure):
    _fields_ = (
        ("type", c_char_p),
        ("inputs", POINTER(_Tensor) * 8),
        ("outputs", POINTER(_Tensor) * 8),
        ("attributes", c_void_p * 8),
        ("stream", c_void_p),
        ("allocate_workspace", _AllocateWorkspace),
        ("allocate_output", _AllocateOutput),
    )


_ATTRIBUTE_TYPES = {
    "Int": c_int64,
    "Float": c_float,
    "Bool": c_bool,
    "String": lambda text: ctypes.create_string_buffer(text.encode()),
    "ListFloat": lambda values: _Floats(len(values), (c_float * len(values))(*values)),
}


class Node:
    """Attributes are given by name. Inputs are given in order, with None for an absent one."""

    def __init__(self, kind, **attributes):
        prototype = PROTOTYPES[kind]
        self._values = [_ATTRIBUTE_TYPES[type_](attributes[name]) for name, type_ in prototype.attributes.items()]
        self._outputs = [_Tensor() for _ in prototype.outputs]
        self._node = _Node(kind.encode(), (), (*map(ctypes.pointer, self._outputs),))
        self._node.attributes = (*map(ctypes.addressof, self._values),)

    def infer(self, *inputs):
        """From a (shape, dtype) for each input, one for each output."""
        self._call(LIBRARY.Infer, [spec and (*spec, 0) for spec in inputs])
        return [output.spec for output in self._outputs]

    def execute(self, *inputs, label="NCHW", no_memory_for=()):
        """Launches on the current stream, with memory from torch.

        GE spreads a convolution's format to every tensor that is connected with it, whatever its rank: that is `label`.
        `no_memory_for` holds "workspace", or the numbers of outputs.
        """
        memory, workspaces = [torch.empty(0, dtype=torch.uint8, device="npu") for _ in self._outputs], []

        def allocate_output(index):
            shape, dtype = self._outputs[index].spec
            if math.prod(shape) == 0 or index in no_memory_for:  # GE asserts that what it allocated has a size
                return False
            memory[index] = torch.empty(math.prod(shape) * dtype.itemsize, dtype=torch.uint8, device="npu")
            self._outputs[index].data = memory[index].data_ptr()
            return True

        def allocate_workspace(size):
            workspaces.append(torch.empty(size, dtype=torch.uint8, device="npu"))
            return None if "workspace" in no_memory_for else workspaces[-1].data_ptr()

        assert all(tensor is None or tensor.is_contiguous() for tensor in inputs)
        self._node.allocate_output = _AllocateOutput(allocate_output)
        self._node.allocate_workspace = _AllocateWorkspace(allocate_workspace)
        self._node.stream = torch.npu.current_stream().npu_stream
        self._call(LIBRARY.Execute, [None if x is None else (x.shape, x.dtype, x.data_ptr()) for x in inputs], label)
        specs = [output.spec for output in self._outputs]
        assert [shape for shape, _ in specs] == [(*each.origin_sizes[: each.origin_rank],) for each in self._outputs]
        return tuple(raw.view(dtype)[: math.prod(shape)].view(shape) for raw, (shape, dtype) in zip(memory, specs))

    def _call(self, function, inputs, label="ND"):
        def described(shape, dtype, address):
            return ctypes.pointer(_Tensor(len(shape), tuple(shape), CODES[dtype], FORMATS[label], address))

        self._node.inputs = tuple(each and described(*each) for each in inputs)
        if function(ctypes.byref(self._node)):
            raise RuntimeError("GRAPH_FAILED")

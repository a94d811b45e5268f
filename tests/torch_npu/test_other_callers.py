"""Other packages' functions reaching our kernels. Most tests need a process of their own."""

import os
import subprocess
import sys

import pytest

import torch
from geomops.torch import report
from geomops.torch._compat import _replacing, _searching, ultralytics
from geomops.torch._compat.mmcv import boxes as mmcv
from geomops.torch._compat.pcdet import solids as pcdet

# As a 950, torch_npu copies with a built-in kernel. So data goes in and out through the runtime, and each call has
# one true box, which spares npu_iou the copy that transposes its result.
NPU_IOU = """
import ctypes, torch, torch_npu

def copy(to, source):
    torch.npu.synchronize()
    size, by_address = ctypes.c_size_t(source.nbytes), 4
    addresses = [ctypes.c_void_p(tensor.data_ptr()) for tensor in (to, source)]
    assert ctypes.CDLL("libascendcl.so").aclrtMemcpy(addresses[0], size, addresses[1], size, by_address) == 0
    return to

boxes = [[0, 0, 10, 10], [10, 10, 20, 20], [32, 32, 38, 42], [0, 0, 10, 20], [0, 0, 10, 10]]
boxes = copy(torch.empty(5, 4, dtype=torch.float16, device="npu"), torch.tensor(boxes, dtype=torch.float16))
for mode in 0, 1:
    rows = [torch_npu.npu_iou(boxes[:3], boxes[row : row + 1], mode) for row in (3, 4)]
    print([copy(torch.empty(3, dtype=torch.float16), row).double().round(decimals=4).tolist() for row in rows])
"""


def last_two_lines(script, *launcher, **environment):
    command = [*launcher, sys.executable, "-c", script]
    printed = subprocess.check_output(command, env={**os.environ, **environment}, text=True, timeout=300)
    return printed.splitlines()[-2:]


@pytest.mark.parametrize("order", ["rival(); register_torchvision()", "register_torchvision(); rival()"])
def test_register_torchvision_beside_torchvision_npu(order):
    """torchvision does not load beside torch_npu's torch, so its schemas stand in for it. torchvision_npu registers
    kernels for the NPU's key, as `rival` does."""
    script = f"""
import torch, torch_npu
from geomops.torch import register_torchvision, report

torchvision, theirs = torch.library.Library("torchvision", "DEF"), torch.library.Library("torchvision", "IMPL")
torchvision.define("nms(Tensor dets, Tensor scores, float iou_threshold) -> Tensor")
torchvision.define("other(Tensor input) -> str")

def rival():
    for name in "nms", "other":
        theirs.impl(name, lambda *_: "theirs", "PrivateUse1")

{order}
table = torch.tensor([[0, 0, 10, 10, 0.8], [0, 0, 10, 10, 0.9], [20, 20, 30, 30, -1]]).npu()
keep = torch.ops.torchvision.nms(table[:, :4], table[:, 4], 0.5)
print(keep.device, keep.tolist(), report()["torchvision.ops.nms"].served)
print(torch.ops.torchvision.other(table))
"""
    assert last_two_lines(script) == ["npu:0 [1, 2] 1", "theirs"]


@pytest.mark.parametrize(("first", "autoload"), [("torch", "1"), ("torch", "0"), ("torch_npu", "1")])
def test_run_with_cuda_as_npu(first, autoload):
    script = f"""
import {first}, torch, geomops
table = torch.tensor([[0, 0, 10, 10, 0.8], [0, 0, 10, 10, 0.9]]).cuda()
print(table.device, table.is_cuda)
print(geomops.nms(table[:, :4], table[:, 4], 0.5).tolist())
"""
    run = sys.executable, "-m", "geomops", "run", "--cuda-as-npu"
    assert last_two_lines(script, *run, TORCH_DEVICE_BACKEND_AUTOLOAD=autoload) == ["npu:0 True", "[1]"]


def test_a_captured_call_is_counted_once():
    overlaps = _replacing.with_fallback("captured", pcdet.boxes_iou3d_gpu, original=None)
    boxes, graph = torch.tensor([[0.0, 0, 0, 4, 2, 2, 0], [1, 0, 0, 4, 2, 2, 0]]).npu(), torch.npu.NPUGraph()
    with torch.npu.graph(graph):
        overlap = overlaps(boxes[:1], boxes)
    graph.replay()
    graph.replay()
    assert (overlap.tolist(), report()["captured"].served) == ([pytest.approx([1, 0.6])], 1)


@pytest.mark.filterwarnings("ignore:Cannot create tensor with internal format")
def test_mmcvs_batched_nms_waits_once(probes):
    """The torch operations around ours leave garbage over the shim, so tests/ports checks those on the CPU."""
    table = torch.tensor([[0, 0, 10, 10, 0.8], [0, 0, 10, 10, 0.9], [0, 0, 10, 10, 0.1]]).npu()
    boxes, scores, classes = table[:, :4], table[:, 4], torch.tensor([0, 0, 1]).npu()
    batched_nms = _replacing.with_fallback("batched_nms", mmcv.batched_nms, original=None)
    probes.reset()
    rows, keep = batched_nms(boxes, scores, classes, {"iou_threshold": 0.5, "max_num": 2})
    assert (probes.synchronizations, probes.bytes_to_host) == (1, 8)
    assert (rows.shape, rows.is_npu, keep.tolist()) == ((2, 5), True, [1, 2])
    torch.npu.synchronize()
    probes.built_in_calls = 0


def test_openpcdets_boxes_need_no_built_in_kernel(probes):
    boxes = torch.tensor([[0.0, 0, 0, 4, 2, 2, 0], [1, 0, 0, 4, 2, 2, 0], [9, 0, 0, 4, 2, 2, 1]]).npu()
    scores = torch.tensor([0.8, 0.9, 0.1]).npu()
    probes.reset()
    overlap, owners = (
        pcdet.boxes_iou3d_gpu(boxes[:1], boxes),
        pcdet.points_in_boxes_gpu(boxes[None, :, :3], boxes[None]),
    )
    assert probes.synchronizations == 0
    keep, _ = pcdet.nms_gpu(boxes, scores, 0.5, NMS_POST_MAXSIZE=2)
    assert (probes.synchronizations, probes.bytes_to_host) == (1, 8)
    assert (keep.tolist(), owners.tolist(), overlap.tolist()) == ([1, 2], [[0, 0, 2]], [pytest.approx([1, 0.6, 0])])


@pytest.mark.filterwarnings("ignore:Cannot create tensor with internal format")
def test_sampling_and_neighbours_never_wait(probes):
    """As with `batched_nms`, the values are garbage here."""
    xyz = torch.rand(2, 50, 3).npu()
    probes.reset()
    results = _searching.sample(xyz, 8), *_searching.three_nearest(xyz, xyz[:, :9])
    assert (probes.synchronizations, probes.bytes_to_host) == (0, 0)
    assert [each.shape for each in results if each.is_npu] == [(2, 8), (2, 50, 3), (2, 50, 3)]
    torch.npu.synchronize()
    probes.built_in_calls = 0


@pytest.mark.filterwarnings("ignore:Cannot create tensor with internal format")
@pytest.mark.parametrize("options", [{}, {"multi_label": True, "nc": 2, "classes": [0, 1], "return_idxs": True}])
def test_ultralytics_waits_once_for_a_batch(probes, options):
    """Likewise. The lengths of the results come from our kernels alone."""
    head = torch.zeros(32, 7, 9)
    head[:, 0], head[:, 2:4], head[:, 4] = 20 * torch.arange(9), 10, torch.arange(9) < torch.arange(32)[:, None] % 10
    head = head.npu()
    probes.reset()
    result = ultralytics.non_max_suppression(head, **options)
    assert (probes.synchronizations, probes.bytes_to_host) == (1, 32 * 8)
    shapes = [rows.shape for rows in (result[0] if options else result) if rows.is_npu]
    assert shapes == [(image % 10, 7 if options else 6) for image in range(32)]
    torch.npu.synchronize()
    probes.built_in_calls = 0


def test_torch_npus_own_npu_iou_calls_our_entry():
    """It calls aclnnIou only on a 950. The answers are those of op-plugin's own test."""
    iou, iof = last_two_lines(NPU_IOU, TEST_SOC_NAME="Ascend950PR_9599")
    assert iou == "[[0.5005, 0.0003, 0.0], [1.0, 0.0, 0.0]]"
    assert iof == "[[0.5005, 0.0005, 0.0], [1.0, 0.0, 0.0]]"


START_UP = """
import ctypes, geomops, torch, torch_npu

acl = ctypes.CDLL("libascendcl.so")
devices = ctypes.c_int32.in_dll(acl, "devicesSet")

def call():
    assert geomops.iou([[0, 0, 1, 1]], [[0, 0, 1, 1]], backend="npu") == 1

call()
print(ctypes.c_bool.in_dll(acl, "initializedWithConfig").value, torch.npu.utils.get_cann_version())
torch.npu.set_device(1)
devices.value = 0
call()
print(bin(devices.value), torch.npu.current_device())
"""


def test_arrays_let_torch_npu_start_the_runtime_and_follow_its_device():
    """Only the first aclInit counts, and a rank must not open card 0."""
    assert last_two_lines(START_UP) == ["True 8.5.0", "0b10 1"]

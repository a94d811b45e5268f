"""Streams, devices, memory and refusals of NPU tensors."""

import ctypes
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from torch.testing import assert_close

import geomops
import geomops.torch
import torch
import torch_npu
from support.tensor_samples import peek
from support.torch_references import bbox_overlaps, random_boxes, random_points

A, F = [0.0, 0, 10, 10], [20.0, 20, 30, 30]


def inputs():
    """A table of rows [box, three scores], and one of integers."""
    integers = (torch.arange(71 * 3) % 2).view(71, 3)
    integers[1:3, 1:] = torch.tensor([[30, 4], [40, 5]])
    return torch.cat([random_boxes(71), random_points(71)], dim=1), integers


def on(device, tensors):
    return [tensor.to(device) for tensor in tensors]


def test_the_probe_does_count_built_in_kernels(probes):
    torch.ones(2).npu().add_(1)
    torch.npu.synchronize()
    assert probes.built_in_calls > 0
    probes.built_in_calls = 0


def test_the_workspace_comes_from_torchs_allocator_and_goes_back():
    boxes, scores = on("npu", [random_boxes(2000), random_points(2000)])
    before = torch.npu.memory_allocated()
    torch.npu.reset_peak_memory_stats()
    geomops.nms(boxes, scores[:, 0], 0.5, max_output=1)
    assert torch.npu.max_memory_allocated() - before > scores[:, 0].nbytes
    assert torch.npu.memory_allocated() == before


def test_out_may_be_a_view():
    boxes, canvas = on("npu", [torch.tensor([A, F]), torch.full((2, 5), 7.0)])
    geomops.iou(boxes, boxes, out=canvas[:, 1::2])
    assert canvas.cpu().tolist() == [[7, 1, 7, 0, 7], [7, 0, 7, 1, 7]]


def test_out_may_be_an_input():
    boxes = random_boxes(4)
    both = boxes.npu()
    assert_close(geomops.iou(both, both, out=both).cpu(), bbox_overlaps(boxes, boxes))


def test_a_selection_holds_no_memory_beyond_its_rows():
    keep = geomops.nms(torch.tensor([A] * 500).npu(), torch.ones(500).npu(), 0.5)
    assert keep.untyped_storage().nbytes() < 500 and keep.cpu().tolist() == [0]


def test_the_launch_goes_to_the_current_stream():
    boxes, side, one = torch.tensor([A]).npu(), torch.npu.Stream(), torch.ones(1, 1)
    with torch.npu.stream(side):
        overlap = geomops.iou(boxes, boxes, out=torch.zeros(1, 1).npu())
    torch.npu.current_stream().synchronize()
    assert peek(overlap) != peek(one)
    side.synchronize()
    assert peek(overlap) == peek(one)


def test_the_launch_goes_to_the_tensors_device():
    boxes, out = on("npu:1", [torch.tensor([A]), torch.zeros(1, 1)])
    geomops.iou(boxes, boxes, out=out)
    assert torch.npu.current_device() == 0
    torch.npu.synchronize(0)
    assert peek(out) != peek(torch.ones(1))
    torch.npu.synchronize(1)
    assert peek(out) == peek(torch.ones(1))


@pytest.mark.parametrize("stale", [False, True])
def test_the_launch_waits_for_torch_npus_task_queue(probes, monkeypatch, stale):
    """The stale case shows that this test can fail: a remembered stream lets the kernel overtake the copy."""
    boxes, target, replacement = on("npu", torch.tensor([[A], [F], [A]]))
    geomops.iou(boxes, target)  # loading the library takes long enough to hide a race
    if stale:
        remembered = torch.npu.current_stream().npu_stream
        monkeypatch.setattr("geomops.torch._npu._stream", lambda: remembered)
    probes.copy_delay_ms = 1000
    target.copy_(replacement, non_blocking=True)
    assert geomops.iou(boxes, target).item() == (0 if stale else 1)


def test_another_back_end_may_be_asked_for(probes):
    boxes, out = on("npu", [random_boxes(3), torch.zeros(3, 3)])
    results = geomops.iou(boxes, boxes, backend="numpy"), geomops.iou(boxes, boxes, out=out, backend="numpy")
    assert probes.bytes_to_host > 0
    for result in results:
        assert result.device == boxes.device
        assert_close(result.cpu(), bbox_overlaps(boxes.cpu(), boxes.cpu()))


def test_arrays_reach_the_npu_back_end_beside_torch_npu():
    assert geomops.iou([A], [A, F], backend="npu").tolist() == [[1, 0]]


@pytest.mark.parametrize("elsewhere", ["cpu", "npu:1"])
def test_tensors_on_different_devices_are_refused(elsewhere):
    boxes, scores = torch.tensor([A]), torch.ones(1)
    with pytest.raises(ValueError, match=f"boxes on npu:0, scores on {elsewhere}"):
        geomops.nms(boxes.npu(), scores.to(elsewhere), 0.5)
    with pytest.raises(ValueError, match=f"bboxes on {elsewhere}, gtboxes on npu:0"):
        geomops.iou(boxes.to(elsewhere), boxes.npu())


def test_a_private_format_is_refused():
    torch.npu.config.allow_internal_format = True
    tiled = torch_npu.empty_with_format([16, 4], dtype=torch.float16, device="npu", acl_format=29)
    with pytest.raises(ValueError, match="gtboxes must be in format ND, got FRACTAL_NZ"):
        geomops.iou(random_boxes(2).half().npu(), tiled)


@pytest.mark.parametrize(
    "call",
    [
        lambda table, _: geomops.iou(table[:, :4], table),
        lambda table, _: geomops.iou(table[:, :4], table[:, :4], out=table),
        lambda table, _: geomops.nms(table[:, :4], table[:, 4], 1.5),
        lambda table, _: geomops.non_max_suppression(table[None, :, :4], table[None], 1),
        lambda table, ints: geomops.stack_ball_query(table[:, 4:], table[:, 4:], ints[0], ints[0], 1, 1),
        lambda table, ints: geomops.stack_ball_query(table[:, 4:].T, table[:, 4:], ints[0], table[0], 1, 1),
    ],
)
def test_bad_arguments_get_the_cpus_error(call):
    with pytest.raises((ValueError, TypeError)) as expected:
        call(*inputs())
    with pytest.raises(expected.type) as raised:
        call(*on("npu", inputs()))
    assert str(raised.value) == str(expected.value)


def test_drop_ins_that_need_no_built_in_kernel():
    def results(boxes, points, counts):
        return (
            geomops.torch.box_iou(boxes[0], boxes[1]),
            geomops.torch.box_iou(boxes, boxes[0]),
            geomops.torch.bbox_overlaps(boxes[0], boxes[1], "iof", aligned=True),
            geomops.torch.batched_nms(boxes[0], points[:, 0], counts.expand(9), 0.1, max_output=3),
            geomops.torch.ball_query(0, 0.5, 3, points, points, counts, counts),
        )

    tensors = random_boxes(2, 9), random_points(9), torch.tensor([9], dtype=torch.int32)
    assert_close(on("cpu", results(*on("npu", tensors))), results(*tensors), rtol=0, atol=0)


@pytest.mark.parametrize("function", [geomops.torch.complete_box_iou_loss, partial(geomops.iou, aligned=True)])
def test_a_backward_pass_stays_on_the_device(probes, function):
    def gradients(weights, *sets):
        result = function(*(boxes.requires_grad_() for boxes in sets))
        return torch.autograd.grad(result, sets, weights.view_as(result))

    tensors = torch.linspace(-1, 2, 70), random_boxes(70, seed=1), random_boxes(70, seed=2)
    on_npu = on("npu", tensors)
    probes.reset()
    results = gradients(*on_npu)
    assert (probes.synchronizations, probes.bytes_to_host) == (0, 0)
    assert_close(on("cpu", results), gradients(*tensors), rtol=0, atol=0)


def test_compiled_and_with_autocast_and_gradients_on():
    def function(table):
        return geomops.iou(table[:, :4], table[:, :4]), geomops.nms(table[:, :4], table[:, 4], 0.3)

    table, _ = inputs()
    with torch.autocast("npu"):
        results = torch.compile(function, fullgraph=True, backend="eager")(table.npu().requires_grad_())
    assert results[0].requires_grad
    assert_close(on("cpu", results), function(table), rtol=0, atol=0)


def test_torch_npu_started_in_its_lazy_mode():
    """There it gives aclInit a default device, which a thread that never chose one then has."""
    torch.npu.init()
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(ctypes.CDLL("libascendcl.so").aclrtGetDevice, ctypes.byref(ctypes.c_int32())).result() == 0


def test_wide_tensors_are_judged_on_the_host(probes):
    harmless, far = torch.tensor([A, F]).long(), torch.tensor([[0, 0, 2, 2], [1, 0, 3, 2]]) + 2**30
    assert geomops.iou(harmless.npu(), harmless.float().npu()).cpu().tolist() == [[1, 0], [0, 1]]
    with pytest.raises(ValueError, match=r"bboxes is int64, .* Subtract a common origin"):
        geomops.iou(far.npu(), far.npu())
    points, counts = torch.tensor([[0, 0, 0], [9, 0, 0], [2**30 + 1, 0, 0], [2**30, 0, 0]]), torch.tensor([2, 2])
    with pytest.raises(ValueError, match="xyz is int64"):
        geomops.farthest_point_sample(points.npu(), 2, counts.npu())


def test_wide_scores_keep_their_order():
    boxes, scores = on("npu", [torch.tensor([A, A]), torch.tensor([2**40, 2**40 + 1])])
    assert geomops.nms(boxes, scores, 0.5).cpu().tolist() == [1]


def test_wide_tensors_are_refused_under_capture():
    boxes, scores = on("npu", [torch.tensor([A]), torch.tensor([3])])
    whole = torch.tensor([A]).int().npu()
    with torch.npu.graph(torch.npu.NPUGraph()):
        with pytest.raises(ValueError, match=r"pass gtboxes.float\(\)"):
            geomops.iou(boxes, whole)
        with pytest.raises(ValueError, match=r"pass scores.float\(\)"):
            geomops.nms(boxes, scores, 0.5, padded=True)

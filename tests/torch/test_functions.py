"""What the public functions take and refuse, on CPU tensors."""

import numpy as np
import pytest

import geomops
import torch

A, F = [0.0, 0, 10, 10], [20.0, 20, 30, 30]


def test_the_back_end_asked_for_is_the_one_that_runs():
    boxes = torch.tensor([A, F])
    with geomops.sim.profile() as profile:
        geomops.iou(boxes, boxes, backend="sim")
    assert profile.launches
    with pytest.raises(ValueError, match="backend must be one of"):
        geomops.iou(boxes, boxes, backend="gpu")


def test_lists_arrays_and_boxed_scalars_mix_with_tensors():
    boxes = torch.tensor([A, A, F])
    assert geomops.iou(boxes, [F]).tolist() == [[0], [0], [1]]
    assert geomops.iou(boxes, []).shape == (3, 0)
    scores = np.array([0.7, 0.8, 0.9])[::-1]
    assert geomops.nms(boxes, scores, torch.tensor([0.5]), labels=[0, 1, 0], max_output=np.int64(2)).tolist() == [0, 1]
    assert geomops.non_max_suppression(boxes[None], [[scores]], 2**64, np.float32(0.5))[:, 2].tolist() == [0, 2]
    points = torch.tensor([[5.0, 0, 0], [0, 0, 0]])
    assert geomops.stack_ball_query(points.T, [[0, 0, 0]], [2], torch.tensor([1]).int(), 1, 2).tolist() == [[1, 1]]


@pytest.mark.parametrize("requires_grad", [False, True])
def test_a_list_takes_the_arithmetic_of_the_tensor_beside_it(requires_grad):
    box, half_of_it = torch.tensor([[0.0, 0, 2**25, 1]], requires_grad=requires_grad), [[2**25 - 0.5, 0, 2**25, 1]]
    assert geomops.iou(box, half_of_it).item() == 0
    assert geomops.iou(box.double(), half_of_it).item() == 2**-26


def test_out_is_filled_in_place():
    boxes, canvas = torch.tensor([A, F]), torch.full((2, 4), 7.0)
    out = canvas[:, ::2]
    assert geomops.iou(boxes, boxes, out=out) is out
    assert canvas.tolist() == [[1, 7, 0, 7], [0, 7, 1, 7]]


def test_autograd_notices_that_out_overwrote_a_saved_tensor():
    boxes, out = torch.tensor([A]), torch.zeros(1, 1)
    loss = torch.ones(1, 1, requires_grad=True) * out
    geomops.iou(boxes, boxes, out=out)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


BOXES, SCORES, COUNTS = torch.ones(2, 4), torch.ones(2), torch.tensor([2])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: geomops.iou(BOXES, BOXES[:, :3]), ValueError, r"gtboxes must have shape \(n, 4\)"),
        (lambda: geomops.iou(BOXES, BOXES.bool()), TypeError, "gtboxes must hold real numbers"),
        (lambda: geomops.iou(BOXES, BOXES, mode=1), ValueError, "mode must be"),
        (lambda: geomops.iou(BOXES, BOXES, out=np.ones((2, 2))), TypeError, "out must be a tensor"),
        (lambda: geomops.iou(BOXES, BOXES, out=SCORES.expand(2, 2)), ValueError, "out must not overlap"),
        (lambda: geomops.iou(BOXES, BOXES, out=torch.ones(2, 2, requires_grad=True)), ValueError, "gradient"),
        (lambda: geomops.iou(BOXES, BOXES.to("meta")), ValueError, "bboxes on cpu, gtboxes on meta"),
        (lambda: geomops.iou(BOXES, BOXES.to_sparse()), ValueError, "must be dense"),
        (lambda: geomops.iou(BOXES, [[1, 2], [3]]), ValueError, "gtboxes must be a rectangular array"),
        (lambda: geomops.stack_ball_query(BOXES.T[:3], [], [2**32 + 2], COUNTS.int(), 1, 1), ValueError, "4294967298"),
        (lambda: geomops.nms(BOXES, SCORES, "high"), TypeError, "iou_threshold must be a real number"),
        (lambda: geomops.nms(BOXES, SCORES, 0.5, max_output=-1), ValueError, "max_output must be at least 0"),
        (lambda: geomops.stack_ball_query(BOXES.T[:3], BOXES[:, :3], COUNTS + 1, COUNTS, 1, 1), ValueError, "sum to 2"),
    ],
)
def test_bad_arguments_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize("autocast", [False, True])
def test_nms_takes_bfloat16_boxes_with_float32_scores(autocast):
    boxes, scores = torch.tensor([A, A, F], dtype=torch.bfloat16), torch.tensor([0.9, 0.8, 0.7])
    with torch.autocast("cpu", enabled=autocast):
        assert geomops.nms(boxes, scores, 0.5).tolist() == [0, 2]
        assert geomops.non_max_suppression(boxes[None], scores[None, None], 9, 0.5)[:, 2].tolist() == [0, 2]


def test_autocast_widens_coordinates():
    predicted = torch.tensor([[0, 0, 3, 1]], dtype=torch.bfloat16, requires_grad=True)
    with torch.autocast("cpu"):
        overlap = geomops.iou(predicted, torch.tensor([[0.0, 0, 1, 1]]))
        ball = geomops.stack_ball_query(torch.eye(3), predicted[:, :3] / 3, [3], [1], 0.5, 1)
    assert torch.equal(overlap, torch.tensor([[1 / 3]]))
    assert ball.tolist() == [[2]]
    overlap.backward()
    assert predicted.grad.dtype == torch.bfloat16


@pytest.mark.backends("cpu", "sim")
def test_set_flush_denormal_changes_no_result_and_stays_set(backend):
    boxes = torch.tensor([[0.0, 0, 1, 1]]).repeat(5000, 1)
    boxes[-1] = 0
    small = torch.tensor([[0, 0, 4e-5, 4e-5], [0, 0, 4e-5, 2e-5]], dtype=torch.float16)  # subnormal
    tiny = torch.tensor([1e-40, 2e-40])
    expected = geomops.iou(small, small)
    assert torch.set_flush_denormal(True)
    try:
        assert geomops.nms(boxes, torch.zeros(5000), 0.5, max_output=100).tolist() == [0, 4999]
        assert geomops.torch.nms(boxes[:2], tiny, 0.5).tolist() == [1]
        assert geomops.non_max_suppression(boxes[None, :1], torch.zeros(1, 1, 1), 9, 0.5, 0.0).tolist() == []
        assert torch.equal(geomops.iou(small, small), expected)
        assert (tiny * 2).view(torch.int32).tolist() == [0, 0]
    finally:
        torch.set_flush_denormal(False)
    assert expected[0, 1].item() == pytest.approx(0.5, abs=0.01)

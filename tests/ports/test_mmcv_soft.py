"""Soft NMS and `nms_match` after `register_mmcv`, against mmcv's own wrappers over plain loops."""

import numpy as np
import pytest
from mmcv.ops import batched_nms, nms_match, soft_nms
from torch.testing import assert_close

import torch
from ports.porting import unported
from support.torch_references import random_boxes

BOXES = (random_boxes(120) * 4).round() / 4  # exact after mmcv's shift by class
SCORES = torch.rand(120, generator=torch.Generator().manual_seed(0))
CLASSES = torch.arange(120) % 3
each_method = pytest.mark.parametrize("method", ["naive", "linear", "gaussian"])


def assert_as_upstream(function, *arguments, **keywords):
    __tracebackhide__ = True
    with unported():
        expected = function(*arguments, **keywords)
    assert_close(function(*arguments, **keywords), expected, rtol=1e-6, atol=0)


@each_method
@pytest.mark.parametrize("offset", [0, 1])
@pytest.mark.parametrize(("count", "min_score"), [(120, 1e-3), (120, 0.3), (120, 2), (1, 0), (0, 0)])
def test_soft_nms(count, min_score, offset, method):
    assert_as_upstream(soft_nms, BOXES[:count], SCORES[:count], 0.2, 0.4, min_score, method, offset)


@each_method
@pytest.mark.parametrize(
    "options", [{}, {"class_agnostic": True}, {"min_score": 0.99}, {"split_thr": 1}, {"split_thr": 1, "max_num": 9}]
)
def test_through_batched_nms(options, method):
    config = {"type": "soft_nms", "iou_threshold": 0.2, "method": method, **options}
    assert_as_upstream(batched_nms, BOXES, SCORES, CLASSES, config)


def test_an_overlap_at_the_threshold_counts():
    dets = torch.tensor([[0, 0, 10, 10, 0.8], [0, 0, 10, 5, 0.5]])
    assert soft_nms(dets[:, :4], dets[:, 4], 0.5)[0][1, 4] == 0.25
    assert [group.tolist() for group in nms_match(dets, 0.5)] == [[0, 1]]


@each_method
@pytest.mark.filterwarnings("error")
def test_boxes_without_area_meet_nothing_and_a_nan_score_is_never_kept(method):
    """mmcv's 0/0 makes Gaussian scores NaN."""
    boxes = torch.tensor([[1, 1, 1, 1], [1, 1, 1, 1], [0, 0, torch.inf, 2], [0, 0, 2, 2], [0, 0, 2, 2]])
    scores = torch.tensor([0.5, 0.5, 0.75, torch.nan, 0.25])
    rows, keep = soft_nms(boxes, scores, method=method)
    assert (keep.tolist(), rows[:, 4].tolist()) == ([2, 0, 1, 4], [0.75, 0.5, 0.5, 0.25])
    assert [group.tolist() for group in nms_match(torch.cat([boxes, scores[:, None]], 1), 0.5)] == [[2], [0], [1], [4]]


@pytest.mark.parametrize(("dtype", "origin"), [(torch.float16, 0), (torch.bfloat16, 0), (torch.float64, 1e9)])
def test_other_types(dtype, origin):
    """These areas overflow float16, and float32 would lose the far boxes' sides."""
    boxes = (torch.tensor([[0, 0, 400, 400], [0, 0, 400, 300]], dtype=dtype) + origin).requires_grad_()
    scores = torch.tensor([1, 0.5], dtype=dtype)
    rows, _ = soft_nms(boxes, scores)
    assert_close(rows, torch.cat([boxes, torch.tensor([[1], [0.125]], dtype=dtype)], 1), rtol=0, atol=0)
    assert scores[1] == 0.5 and not rows.requires_grad


def test_arrays_give_arrays():
    assert_as_upstream(soft_nms, BOXES.numpy(), SCORES.numpy())
    assert_as_upstream(nms_match, np.column_stack([BOXES.numpy(), SCORES.numpy()]), 0.3)


@pytest.mark.parametrize(("count", "threshold"), [(120, 0.3), (120, 0), (120, 1.5), (0, 0.3)])
def test_nms_match(count, threshold):
    assert_as_upstream(nms_match, torch.cat([BOXES, SCORES[:, None]], 1)[:count], threshold)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: soft_nms(BOXES, SCORES[1:]), r"scores must have shape \(120\)"),
        (lambda: soft_nms(BOXES, SCORES, method="hard"), "method must be"),
        (lambda: soft_nms(BOXES, SCORES, sigma=0, method="gaussian"), "sigma must be positive"),
        (lambda: nms_match(BOXES, 0.5), r"dets must have shape \(n, 5\)"),
    ],
)
def test_what_cannot_match_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()

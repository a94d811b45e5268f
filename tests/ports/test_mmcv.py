"""`mmcv.ops` after `register_mmcv`, against its own wrappers. This runs on each version of mmcv."""

import pickle

import mmcv.ops
import numpy as np
import pytest
from mmcv.ops import ball_query, batched_nms, bbox_overlaps, nms
from mmcv.ops.bbox import _bbox_overlaps_cpu
from mmengine.utils.dl_utils import mmcv_full_available
from torch.testing import assert_close

import geomops
import torch
from ports.porting import Watch, assert_as_upstream, assert_same_arguments, unported
from support.common import output_of
from support.torch_references import random_boxes, random_points

# Quarters are exact after mmcv's shift by class, and whichever way `offset` is added.
BOXES = (random_boxes(300) * 4).round() / 4
SCORES = torch.randperm(300, generator=torch.Generator().manual_seed(0)) / 300
CLASSES = torch.arange(300) % 7


def test_the_watch_sees_mmcvs_own_waits():
    with unported(), Watch() as watch:
        batched_nms(BOXES, SCORES, CLASSES, {"iou_threshold": 0.5, "split_thr": 1, "score_threshold": 0.5})
    assert {"aten::_unique2", "aten::nonzero", "aten::index.Tensor", "aten::lift_fresh"} <= set(watch.waits)


@pytest.mark.parametrize("max_num", [-1, 0, 9, 1000])
@pytest.mark.parametrize("score_threshold", [-1, 0, 0.5, 2])
@pytest.mark.parametrize("offset", [0, 1])
def test_nms(offset, score_threshold, max_num):
    waits = ["aten::index.Tensor"] * (score_threshold > 0)  # tests/torch_npu has the one wait on a device
    [(_, arguments)] = assert_as_upstream(nms, BOXES, SCORES, 0.4, offset, score_threshold, max_num, waits=waits)
    assert arguments[4] == (max_num if max_num > 0 else None)


@pytest.mark.parametrize("threshold", [-0.1, 0, 1, 1.5])
def test_nms_takes_any_threshold(threshold):
    assert_as_upstream(nms, boxes=BOXES, scores=SCORES, iou_threshold=threshold)


def test_a_score_threshold_on_a_chip_that_has_no_nan(monkeypatch):
    monkeypatch.setenv("GEOMOPS_BACKEND", "sim")
    monkeypatch.setenv("GEOMOPS_SIM_SOC", "Ascend310P3")
    boxes = torch.tensor([[0.0, 0, 1, 1], [5, 5, 6, 6]])
    assert nms(boxes, torch.tensor([0.9, 0.1]), 0.5, score_threshold=0.3)[1].tolist() == [0]


def test_the_threshold_is_a_float32():
    """60/100 rounds up, to above the double 0.6."""
    assert nms(torch.tensor([[0.0, 0, 10, 10], [0, 0, 10, 6]]), torch.ones(2), 0.6)[1].tolist() == [0, 1]


@pytest.mark.parametrize("scores", [SCORES, SCORES.numpy()], ids=["tensor", "array"])
def test_nms_of_an_array_gives_arrays(scores):
    result = nms(BOXES.numpy(), scores, 0.4)
    assert {type(each) for each in result} == {np.ndarray}
    assert_close(result, [each.numpy() for each in nms(BOXES, SCORES, 0.4)])


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64, torch.uint8])
def test_the_offset_is_added_in_a_type_that_holds_it(dtype):
    scale = 1 if dtype == torch.uint8 else 64
    boxes = torch.cat([BOXES * scale, torch.full((2, 4), 255)]).to(dtype)
    scores = torch.cat([SCORES, SCORES[:2]])
    rows, keep = nms(boxes, scores, 0.4, offset=1)
    with unported():
        assert_close(keep, nms(boxes.float(), scores, 0.4, offset=1)[1])
    assert rows.dtype == torch.promote_types(dtype, torch.float32)


def test_the_kept_rows_have_gradients():
    boxes, scores = BOXES.clone().requires_grad_(), SCORES.clone().requires_grad_()
    rows, keep = nms(boxes, scores, 0.4, offset=1, score_threshold=0.1)
    rows.sum().backward()
    kept = torch.zeros(300).index_fill(0, keep, 1)
    assert_close((boxes.grad, scores.grad), (kept[:, None].expand(-1, 4), kept))


@pytest.mark.filterwarnings("ignore:.*iou_thr.*:DeprecationWarning")
@pytest.mark.parametrize(("split", "agnostic"), [({}, False), ({}, True), ({"split_thr": 300}, False)])
@pytest.mark.parametrize(
    "options",
    [
        {"type": "nms", "iou_threshold": 0.3},
        {"iou_thr": 0.3},
        {"iou_threshold": 0.3, "offset": 1, "score_threshold": 0.2, "max_num": 20},
    ],
)
def test_batched_nms(options, split, agnostic):
    given = options | split
    waits = ["aten::index.Tensor"] * ("score_threshold" in options)
    [(_, arguments)] = assert_as_upstream(batched_nms, BOXES, SCORES, CLASSES, given, agnostic, waits=waits)
    assert (arguments[4], given) == (options.get("max_num"), options | split)


@pytest.mark.parametrize("split_thr", [1, 10_000])
def test_class_agnostic_holds_for_any_number_of_boxes(split_thr):
    """From `split_thr` boxes on, mmcv forgets it."""
    config, expected = {"iou_threshold": 0.3, "split_thr": split_thr}, nms(BOXES, SCORES, 0.3)
    assert_close(batched_nms(BOXES, SCORES, CLASSES, config, class_agnostic=True), expected)
    assert_close(batched_nms(BOXES, SCORES, CLASSES, config | {"class_agnostic": True}), expected)


def test_batched_nms_takes_float_classes_and_no_boxes():
    assert_as_upstream(batched_nms, BOXES, SCORES, CLASSES.float(), {"iou_threshold": 0.3})
    rows, keep = batched_nms(BOXES[:0], SCORES[:0], CLASSES[:0], {"iou_threshold": 0.3})
    assert (rows.shape, keep.shape) == ((0, 5), (0,))


def test_classes_are_compared_where_mmcvs_shift_makes_them_meet():
    arguments = torch.tensor([[-9.0, -9, 0, 0], [-10, -10, -1, -1]]), torch.ones(2), torch.arange(2), {"iou_thr": 0.5}
    assert batched_nms(*arguments)[1].tolist() == [0, 1]
    with unported(), pytest.deprecated_call():
        assert batched_nms(*arguments)[1].tolist() == [0]


def test_other_kinds_of_batched_nms_are_left_to_mmcv():
    assert_as_upstream(batched_nms, BOXES, SCORES, CLASSES, None, launches=0)
    assert_as_upstream(batched_nms, BOXES, SCORES, CLASSES, {"type": nms, "iou_threshold": 0.3})
    assert geomops.torch.report()["mmcv.ops.nms.batched_nms"].left["another type of NMS"] > 0


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((BOXES[:, :3], SCORES, 0.5), ValueError, "boxes must have shape"),
        ((BOXES, SCORES[1:], 0.5), ValueError, "scores must have shape"),
        ((BOXES, SCORES, 0.5, 2), ValueError, "offset must be 0 or 1"),
        ((BOXES.tolist(), SCORES, 0.5), TypeError, "boxes must be a tensor"),
        ((BOXES, SCORES), TypeError, "iou_threshold must be"),
    ],
)
def test_nms_refuses_what_mmcv_does(arguments, error, message):
    with pytest.raises(error, match=message):
        nms(*arguments)


@pytest.mark.parametrize("offset", [0, 1])
@pytest.mark.parametrize("aligned", [False, True])
@pytest.mark.parametrize("mode", ["iou", "iof"])
def test_bbox_overlaps(mode, aligned, offset):
    arguments = random_boxes(9, seed=1), random_boxes(9 if aligned else 14, seed=2), mode, aligned, offset
    assert_close(bbox_overlaps(*arguments), _bbox_overlaps_cpu(*arguments), check_stride=True)


@pytest.mark.parametrize("mode", ["iou", "iof"])
@pytest.mark.parametrize("second", [torch.float16, torch.bfloat16, torch.float32, torch.float64, torch.int32])
@pytest.mark.parametrize("first", [torch.float16, torch.float32, torch.float64, torch.int64])
def test_bbox_overlaps_has_the_first_sets_type(first, second, mode):
    sets = random_boxes(5, seed=1).to(first), random_boxes(6, seed=2).to(second)
    expected = _bbox_overlaps_cpu(*(boxes.double() for boxes in sets), mode)
    result = bbox_overlaps(*sets, mode)
    assert_close(result, expected.to(first if first.is_floating_point else torch.float32))
    if first == torch.float64:
        assert torch.equal(result, expected)


def test_bbox_overlaps_under_autocast_gives_float32():
    boxes = random_boxes(3).bfloat16()
    with torch.autocast("cpu"):
        results = bbox_overlaps(boxes, boxes), bbox_overlaps(boxes, boxes.float())
    assert_close(results, (_bbox_overlaps_cpu(boxes.float(), boxes.float()),) * 2)


@pytest.mark.parametrize("mode", ["iou", "iof"])
@pytest.mark.parametrize("rows", [0, 9])
def test_bbox_overlaps_as_its_wrapper(rows, mode):
    assert_as_upstream(bbox_overlaps, BOXES[:rows], BOXES[9:], mode, offset=1)


@pytest.mark.parametrize("min_radius", [0, 0.1])
def test_both_ball_queries(min_radius):
    xyz, centers = random_points(3, 40, seed=1), random_points(3, 15, seed=2)
    assert_as_upstream(ball_query, min_radius, 0.2, 3, xyz, centers)
    counts = torch.tensor([[50, 70], [40, 5]], dtype=torch.int32)
    assert_as_upstream(ball_query, 0, 0.2, 3, xyz.view(-1, 3), centers.view(-1, 3), *counts)


def test_ours_take_the_originals_arguments():
    assert_same_arguments("mmcv", at_least=30)


def test_an_operator_that_we_lack_is_named():
    assert not mmcv_full_available()
    with pytest.raises(NotImplementedError, match=r"mmcv\._ext\.prroi_pool_forward was called"):
        mmcv.ops.prroi_pool(torch.ones(1, 1, 4, 4), torch.ones(1, 5), (2, 2))


@pytest.mark.parametrize("function", [nms, ball_query])
def test_the_functions_still_pickle(function):
    assert pickle.loads(pickle.dumps(function)) is function


def test_after_the_import_of_an_mmcv_that_has_its_extension():
    script = """
import sys, torch, unittest.mock
extension = sys.modules["mmcv._ext"] = unittest.mock.MagicMock()
from mmcv.ops import ball_query, nms, prroi_pool
import mmcv.ops.group_points
originals = nms, ball_query, prroi_pool

import geomops
geomops.torch.register_mmcv()
print([new is old for new, old in zip((nms, mmcv.ops.group_points.ball_query, prroi_pool), originals)])
print(nms(torch.tensor([[0.0, 0, 1, 1]] * 2), torch.ones(2), 0.5)[1].tolist(), extension.nms.called)
prroi_pool(torch.ones(1, 1, 4, 4), torch.ones(1, 5), (2, 2))
print(extension.prroi_pool_forward.called)
"""
    assert output_of("-c", script).splitlines()[-3:] == ["[False, False, True]", "[0] False", "True"]

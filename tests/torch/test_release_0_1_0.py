"""Torch programs written against release 0.1.0 keep working. Additions pass, so these tables are never edited."""

import pickle

import pytest

import geomops.torch
import torch
from released.signatures import breaks, find

# fmt: off
FUNCTIONS = {
    "QueryAndGroup": lambda radius, nsample, use_xyz=True: ...,
    "QueryAndGroup.forward": lambda self, xyz, xyz_batch_cnt, new_xyz, new_xyz_batch_cnt, features=None: ...,
    "ball_query": lambda min_radius, max_radius, sample_num, xyz, center_xyz, xyz_batch_cnt=None,
        center_xyz_batch_cnt=None: ...,
    "batched_nms": lambda boxes, scores, idxs, iou_threshold, *, max_output=None: ...,
    "bbox_overlaps": lambda bboxes1, bboxes2, mode="iou", aligned=False, offset=0: ...,
    "box_iou": lambda boxes1, boxes2, fmt="xyxy": ...,
    "nms": lambda boxes, scores, iou_threshold, *, max_output=None: ...,
    "register_torchvision": lambda: ...,
}
# fmt: on
SCHEMAS = {
    "iou": "(Tensor bboxes, Tensor gtboxes, str mode, float eps, bool aligned, str? backend) -> Tensor",
    "batched_iou": "(Tensor bboxes, Tensor gtboxes, str mode, float eps, bool aligned, str? backend) -> Tensor",
    "iou_out": "(Tensor(a!) out, Tensor bboxes, Tensor gtboxes, str kind, float eps, bool aligned, str? backend) -> ()",
    "nms": "(Tensor boxes, Tensor scores, Tensor? labels, float iou_threshold, SymInt? max_output, str? backend)"
    " -> Tensor",
    "non_max_suppression": "(Tensor boxes, Tensor scores, SymInt max_output_boxes_per_class, float iou_threshold,"
    " float? score_threshold, int center_point_box, str? backend) -> Tensor",
    "stack_ball_query": "(Tensor xyz, Tensor center_xyz, Tensor xyz_batch_cnt, Tensor center_xyz_batch_cnt,"
    " float max_radius, SymInt sample_num, str? backend) -> Tensor",
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_function(name):
    assert breaks(FUNCTIONS[name], find("geomops.torch", name)) == []
    assert name.split(".")[0] in geomops.torch.__all__


@pytest.mark.parametrize("name", SCHEMAS)
def test_schema(name):
    released = torch._C.parse_schema(f"geomops::{name}{SCHEMAS[name]}")
    assert getattr(torch.ops.geomops, name).default._schema.is_backward_compatible_with(released)


def test_a_model_that_was_saved_whole_finds_its_class():
    assert pickle.loads(b"cgeomops.torch._pcdet\nQueryAndGroup\np0\n.") is geomops.torch.QueryAndGroup

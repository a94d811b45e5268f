"""Torch programs written against release 0.1.0 keep working."""

import pytest

import geomops.torch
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


@pytest.mark.parametrize("name", FUNCTIONS)
def test_function(name):
    assert breaks(FUNCTIONS[name], find("geomops.torch", name)) == []
    assert name.split(".")[0] in geomops.torch.__all__

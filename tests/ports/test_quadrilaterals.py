"""`box_iou` and mmcv's NMS of four corners that are no rectangle, against shapely."""

import mmcv.ops
import numpy as np
import pytest
import shapely
from torch.testing import assert_close

import torch
from geomops.torch import box_iou

RECTANGLE = torch.tensor([[0.0, 0, 40, 0, 40, 20, 0, 20]])


def by_shapely(boxes):
    outlines = shapely.polygons(boxes.reshape(-1, 4, 2))
    shapes = np.where(shapely.is_valid(outlines), outlines, shapely.convex_hull(outlines))
    shared, areas = shapely.area(shapely.intersection(shapes[:, None], shapes)), shapely.area(shapes)
    return torch.from_numpy(shared / (areas[:, None] + areas - shared)).float()


def test_a_trapezoid():
    trapezoid = torch.tensor([[0, 0, 40, 0, 30, 20, 10, 20]])
    for function in box_iou, torch.jit.script(box_iou), torch.compile(box_iou, backend="aot_eager"):
        assert function(trapezoid, RECTANGLE, "xyxyxyxy").item() == 0.75


@pytest.mark.parametrize("origin", [0, 5_400_000])
def test_convex_concave_and_crossed_corners(rng, origin):
    boxes = rng.random((80, 8)) * 20 + np.tile(rng.random((80, 2)) * 30, 4)
    result, expected = box_iou(*[torch.from_numpy(boxes + origin)] * 2, "xyxyxyxy"), by_shapely(boxes)
    assert_close(result, expected, rtol=0, atol=2e-7)
    assert torch.equal(result == 0, expected == 0)


def test_whole_pixels_whose_edges_touch_and_coincide(rng):
    boxes = rng.integers(0, 5, (400, 8))
    boxes = boxes[shapely.is_valid(shapely.polygons(boxes.reshape(-1, 4, 2)))]
    assert_close(box_iou(*[torch.from_numpy(boxes)] * 2, "xyxyxyxy"), by_shapely(boxes), rtol=0, atol=2e-7)


@pytest.mark.parametrize("corner", [[9, 9], [torch.nan, 9], [torch.inf, 9]])
def test_what_has_no_area_overlaps_nothing(corner):
    boxes = torch.cat([torch.tensor([[1.0, 1, 2, 2, 5, 5, *corner]]), RECTANGLE])
    assert box_iou(boxes, boxes, "xyxyxyxy").tolist() == [[0, 0], [0, 1]]
    assert box_iou(boxes[:0], boxes, "xyxyxyxy").shape == (0, 2)


@pytest.mark.parametrize("labelled", [False, True])
def test_mmcvs_nms(rng, labelled):
    boxes = rng.random((200, 8)) * 20 + np.tile(rng.random((200, 2)) * 30, 4)
    scores, labels = rng.integers(50, size=200) / 50, rng.integers(1 + 2 * labelled, size=200)
    overlaps, expected = by_shapely(boxes).numpy() * (labels[:, None] == labels), []
    for index in np.argsort(-scores, kind="stable"):
        expected += [index] * (overlaps[index, expected] <= 0.2).all().item()
    boxes, scores, labels = map(torch.from_numpy, (boxes, scores, labels))
    rows, keep = mmcv.ops.nms_quadri(boxes, scores, 0.2, labels if labelled else None)
    assert keep.tolist() == expected and 64 < len(keep) < 190
    assert torch.equal(rows, torch.cat([boxes, scores[:, None]], 1)[keep])

"""IoU of real pedestrians. The default run takes a part of each file; --exhaustive takes everything."""

import pytest

import geomops
from iou import reference
from support.common import assert_same_quotients
from support.shipped_data import SEQUENCES, pedestrians

pytestmark = pytest.mark.usefixtures("backend")
exhaustive = pytest.mark.exhaustive


@pytest.mark.parametrize("name", ["iou_mot15_tud_stadtmitte", "iou_mot15_pets09"])
@pytest.mark.parametrize("rows", [200, pytest.param(None, marks=exhaustive)])
@pytest.mark.parametrize(("mode", "eps"), [("iou", 0), ("iof", 1)])
def test_iou_of_pedestrians(load_data, name, rows, mode, eps):
    data = load_data(name)
    arguments = data["det_boxes"][:rows], data.get("gt_boxes", data["det_boxes"]), mode, eps
    assert_same_quotients(geomops.iou(*arguments), reference.iou(*arguments))


@pytest.mark.parametrize("sequence", SEQUENCES)
@pytest.mark.parametrize(("mode", "eps"), [("iou", 0), ("iof", 1)])
def test_a_tracker_against_the_truth(sequence, mode, eps):
    arguments = pedestrians(sequence, "test").boxes, pedestrians(sequence, "gt").boxes, mode, eps
    assert_same_quotients(geomops.iou(*arguments), reference.iou(*arguments))

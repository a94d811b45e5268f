import numpy as np
import pytest

import geomops
from support.common import assert_same
from support.float64 import ON_HOST, close_scores, each_frame, greedy, street

pytestmark = [ON_HOST, pytest.mark.usefixtures("backend")]


@each_frame
@pytest.mark.parametrize("multi_label", [False, True])
@pytest.mark.parametrize(("classes", "order"), [(3, "C"), (17, "F")])
def test_detections_are_a_float64_loop_s(rng, frame, multi_label, classes, order):
    boxes, threshold = frame.corners(street(rng, 130)), 0.5 + 50e-10
    table = np.asarray(close_scores(rng, classes, 130), order=order)
    chosen = (table > threshold) & (multi_label | (np.arange(classes)[:, None] == table.argmax(0)))
    anchors, labels = np.nonzero(chosen.T)
    kept = greedy(boxes[anchors], table[labels, anchors], 0.5, labels)
    anchors, labels = anchors[kept], labels[kept]

    options = {"score_threshold": threshold, "iou_threshold": 0.5, "multi_label": multi_label}
    found = geomops.multiclass_nms(boxes[None], table[None], max_output=len(kept) + 1, **options)
    assert found.counts == [len(kept)] and len(kept) > 9
    rows = tuple(part[0, :-1] for part in found[:4])
    assert_same(rows, (boxes[anchors], np.float32(table[labels, anchors]), labels, anchors))
    assert not found.boxes[0, -1].any()

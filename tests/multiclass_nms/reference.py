"""Where expected detections come from: naive loops that share no code with the package."""

import numpy as np

import geomops
from geomops._tools.scenes import clustered_boxes, tied_scores
from nms.reference import nms
from support.common import assert_same, remembered

USUAL = {"score_threshold": 0.125, "iou_threshold": 0.5, "max_output": 100}


@remembered
def multiclass_nms(
    boxes,
    scores,
    *,
    score_threshold,
    iou_threshold,
    max_output,
    multi_label=False,
    class_agnostic=False,
    classes=None,
    max_candidates=None,
    center_point_box=0,
):
    shape = len(scores), max_output
    result = np.zeros((*shape, 4), np.float32), np.zeros(shape, np.float32), np.full(shape, -1), np.full(shape, -1)
    counts = []
    for image, (given, table) in enumerate(zip(boxes.astype(np.float32), scores.astype(np.float32))):
        candidates = _candidates(table.T.tolist(), float(np.float32(score_threshold)), multi_label, classes)
        rows = np.array(sorted(candidates, key=lambda each: -each[0])[:max_candidates]).reshape(-1, 3)
        values, anchors, labels = np.float32(rows[:, 0] + 0), np.int64(rows[:, 1]), np.int64(rows[:, 2])
        corners = given[anchors] if given.ndim == 2 else given[anchors, labels]
        if center_point_box:
            corners = np.hstack([corners[:, :2] - corners[:, 2:] / 2, corners[:, :2] + corners[:, 2:] / 2])
        kept = nms(corners, values, iou_threshold, None if class_agnostic else labels, max_output)
        for output, column in zip(result, (corners, values, labels, anchors)):
            output[image, : len(kept)] = column[kept]
        counts.append(len(kept))
    return *result, np.array(counts, np.int64)


def _candidates(table, threshold, multi_label, classes):
    for anchor, row in enumerate(table):
        if row and all(score == score for score in row):
            for label in range(len(row)) if multi_label else [row.index(max(row))]:
                if row[label] > threshold and (classes is None or label in classes):
                    yield row[label], anchor, label


def check(boxes, scores, **options):
    __tracebackhide__ = True
    options = {**USUAL, **options}
    assert_same(
        geomops.multiclass_nms(boxes, scores, **options), multiclass_nms(boxes, scores, **options), scores.shape
    )


def scene(rng, images, classes, anchors, objects=20):
    boxes = clustered_boxes(rng, images * anchors, objects).reshape(images, anchors, 4)
    return boxes, tied_scores(rng, images, classes, anchors)

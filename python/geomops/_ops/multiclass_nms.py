"""A detector's whole post-processing: from its raw output to the detections of each image."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from geomops._core.multiclass_nms import run
from geomops._ops._arrays import any_tensor, on_arrays
from geomops._runtime.backends import Backend


class Detections(NamedTuple):
    """K rows for each of B images, by falling score. After an image's count, floats are 0 and integers -1."""

    boxes: Any
    """(B, K, 4), rows [x0, y0, x1, y1]: float32, or float64 if the boxes were float64, integers or a list."""
    scores: Any
    """(B, K) float32."""
    labels: Any
    """(B, K) int64, the classes."""
    indices: Any
    """(B, K) int64, the anchors, by which to take whatever else the network says of them."""
    counts: Any
    """(B,) int64."""


def multiclass_nms(
    boxes: Any,
    scores: Any,
    *,
    score_threshold: float,
    iou_threshold: float,
    max_output: int,
    multi_label: bool = False,
    class_agnostic: bool = False,
    classes: Iterable[int] | None = None,
    max_candidates: int | None = None,
    center_point_box: int = 0,
    backend: Backend = None,
) -> Detections:
    """Thresholds, ranks and suppresses a batch of a detector's output, as ultralytics does. It waits for no device.

    Args:
        boxes: (B, N, 4) for N anchors, or (B, N, C, 4) with a box for each class.
        scores: (B, C, N). Ties go to the lower anchor, then the lower class. An anchor with a NaN score is dropped.
        score_threshold: only scores above this are candidates.
        iou_threshold: a candidate is dropped if its IoU with a kept box of its class is above this.
        max_output: K, the most detections of an image.
        multi_label: every class of an anchor may be a candidate, and not only its best.
        class_agnostic: boxes of different classes suppress each other too.
        classes: the class numbers to keep. An anchor whose best class is not among them gets no other in its place.
        max_candidates: only so many of an image's best candidates take part.
        center_point_box: 0 for [x0, y0, x1, y1], 1 for [x, y, width, height].
        backend: as for `iou`.

    Returns:
        `Detections` of the kind of `boxes`: arrays or tensors. Boxes and scores pass gradients to those kept.
    """
    thresholds = score_threshold, iou_threshold
    options = max_output, multi_label, class_agnostic, classes, max_candidates, center_point_box
    if any_tensor(boxes, scores):
        from geomops.torch._ops import multiclass_nms as ops

        return Detections(*ops.multiclass_nms(boxes, scores, *thresholds, *options, backend))
    return Detections(*on_arrays(run, backend, boxes, scores, *thresholds, *options))

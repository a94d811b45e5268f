# mypy checks this file; nothing runs it. An ignored error must be there, or strict mode reports the comment.
from typing_extensions import assert_type

import geomops
from torch import Tensor


def detections(tensor: Tensor) -> None:
    found = geomops.multiclass_nms(tensor, tensor, score_threshold=0.1, iou_threshold=0.5, max_output=9, classes={1})
    assert_type(found, geomops.Detections)
    geomops.multiclass_nms(tensor, tensor, score_threshold=0.1, iou_threshold=0.5)  # type: ignore[call-arg]

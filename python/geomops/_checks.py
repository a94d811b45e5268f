"""The argument rules of every back end.

They see only shapes, type names and scalars, so that NumPy arrays, torch tensors and fake tensors share them.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any

Shape = Sequence[int]

FLOAT_TYPES = ("float32", "float16", "bfloat16")
INDEX_TYPES = ("int32", "int64")
MAX_FLOAT32 = 3.4028234663852886e38
MAX_INDEX = 2**31 - 1
MAX_BOXES = 2**30
MAX_CLASSES = 2**24  # over all batches


def float_type(name: str, dtype: str) -> str:
    """The type in which coordinates or scores of `dtype` reach a back end."""
    if dtype in FLOAT_TYPES:
        return dtype
    if dtype.startswith(("float", "int", "uint")):
        return "float32"
    raise TypeError(f"{name} must hold real numbers, got {dtype}")


def label_type(dtype: str) -> str:
    """The type in which labels of `dtype` reach a back end."""
    if dtype in INDEX_TYPES:
        return dtype
    if dtype.startswith(("int", "uint", "bool")):
        return "int64"
    raise TypeError(f"labels must hold integers, got {dtype}; convert them to int64")


def same_type(name: str, dtype: str, other_name: str, other_dtype: str) -> None:
    if dtype != other_dtype:
        raise TypeError(f"{name} and {other_name} must have the same type, got {dtype} and {other_dtype}")


def count_types(point_dtype: str, center_dtype: str) -> None:
    for name, dtype in ("xyz_batch_cnt", point_dtype), ("center_xyz_batch_cnt", center_dtype):
        if dtype not in INDEX_TYPES:
            raise TypeError(f"{name} must be int32 or int64, got {dtype}")
    same_type("xyz_batch_cnt", point_dtype, "center_xyz_batch_cnt", center_dtype)


def counts(name: str, values: Sequence[int], total: int) -> None:
    """For counts on the host: those on a device cannot be read without a sync, and the kernel clamps them."""
    if values and min(values) < 0:
        raise ValueError(f"{name} must not be negative, got {min(values)}")
    if sum(values) != total:
        raise ValueError(f"{name} must sum to {total}, got {sum(values)}")


def iou(bboxes: Shape, gtboxes: Shape, mode: Any, eps: Any, aligned: Any) -> tuple[tuple[int, int], float, bool]:
    """Returns the output's shape, eps and aligned."""
    if len(bboxes) != 2 or bboxes[1] != 4:
        raise _misshaped("bboxes", "(m, 4)", bboxes)
    if len(gtboxes) != 2 or gtboxes[1] != 4:
        raise _misshaped("gtboxes", "(n, 4)", gtboxes)
    if not isinstance(mode, str) or mode not in ("iou", "iof"):
        raise ValueError(f"mode must be 'iou' or 'iof', got {mode!r}")
    eps = real("eps", eps)
    if not 0 <= eps <= MAX_FLOAT32:
        raise ValueError(f"eps must be finite and at least 0, got {eps}")
    aligned = flag("aligned", aligned)
    if aligned and bboxes[0] != gtboxes[0]:
        raise _misshaped("gtboxes", f"({bboxes[0]}, 4), like bboxes, when aligned", gtboxes)
    _at_most("the number of bboxes", bboxes[0], MAX_INDEX)
    _at_most("the number of gtboxes", gtboxes[0], MAX_INDEX)
    return (bboxes[0], 1 if aligned else gtboxes[0]), eps, aligned


def output(shape: Shape, dtype: str, expected_shape: Shape, expected_dtype: str) -> None:
    if dtype != expected_dtype:
        raise TypeError(f"out must be {expected_dtype}, like the boxes, got {dtype}")
    if tuple(shape) != tuple(expected_shape):
        raise _misshaped("out", str(tuple(expected_shape)), shape)


def disjoint(shape: Shape, strides: Shape) -> None:
    """Refuses an output unless each axis steps over all that the finer axes reach."""
    if 0 in shape:
        return
    reach = 0
    for stride, size in sorted(zip(map(abs, strides), shape)):
        if size > 1 and stride <= reach:
            raise ValueError(f"out must not overlap itself, got shape {tuple(shape)} with strides {tuple(strides)}")
        reach += stride * (size - 1)


def stack_ball_query(
    xyz: Shape, center_xyz: Shape, xyz_batch_cnt: Shape, center_xyz_batch_cnt: Shape, max_radius: Any, sample_num: Any
) -> tuple[float, int]:
    """Returns max_radius and sample_num."""
    if len(xyz) != 2 or xyz[0] != 3:
        raise _misshaped("xyz", "(3, N) (pass xyz.T for points in rows)", xyz)
    if len(center_xyz) != 2 or center_xyz[1] != 3:
        raise _misshaped("center_xyz", "(M, 3)", center_xyz)
    if len(xyz_batch_cnt) != 1:
        raise _misshaped("xyz_batch_cnt", "(B,)", xyz_batch_cnt)
    if len(center_xyz_batch_cnt) != 1 or center_xyz_batch_cnt[0] != xyz_batch_cnt[0]:
        raise _misshaped("center_xyz_batch_cnt", f"({xyz_batch_cnt[0]},), like xyz_batch_cnt", center_xyz_batch_cnt)
    max_radius = real("max_radius", max_radius)
    if not max_radius > 0:
        raise ValueError(f"max_radius must be above 0, got {max_radius}")
    sample_num = integer("sample_num", sample_num)
    if sample_num < 1:
        raise ValueError(f"sample_num must be at least 1, got {sample_num}")
    _at_most("sample_num", sample_num, MAX_INDEX)
    _at_most("the number of points in xyz", xyz[1], MAX_INDEX)
    _at_most("the number of centres in center_xyz", center_xyz[0], MAX_INDEX)
    return max_radius, sample_num


def non_max_suppression(
    boxes: Shape, scores: Shape, max_output: Any, iou_threshold: Any, score_threshold: Any, center_point_box: Any
) -> tuple[int, float, float | None, bool]:
    """Returns the limit per class (not negative), both thresholds and center_point_box."""
    if len(boxes) != 3 or boxes[2] != 4:
        raise _misshaped("boxes", "(B, N, 4)", boxes)
    if len(scores) != 3 or scores[0] != boxes[0] or scores[2] != boxes[1]:
        raise _misshaped("scores", f"({boxes[0]}, C, {boxes[1]}) to match boxes", scores)
    limit = min(max(integer("max_output_boxes_per_class", max_output), 0), MAX_BOXES)
    if score_threshold is not None:
        score_threshold = real("score_threshold", score_threshold)
    batches, classes, size = scores
    _at_most("the number of boxes", size, MAX_BOXES)
    _at_most("batches x classes of scores", batches * classes, MAX_CLASSES)
    if isinstance(size, int):
        _at_most("batches x classes x max_output_boxes_per_class", batches * classes * min(limit, size), MAX_INDEX)
    return limit, _iou_threshold(iou_threshold), score_threshold, flag("center_point_box", center_point_box)


def nms(boxes: Shape, scores: Shape, labels: Shape | None, iou_threshold: Any, max_output: Any) -> tuple[float, int]:
    """Returns iou_threshold and the limit (not negative)."""
    if len(boxes) != 2 or boxes[1] != 4:
        raise _misshaped("boxes", "(N, 4)", boxes)
    if len(scores) != 1 or scores[0] != boxes[0]:
        raise _misshaped("scores", f"({boxes[0]},) to match boxes", scores)
    if labels is not None and (len(labels) != 1 or labels[0] != boxes[0]):
        raise _misshaped("labels", f"({boxes[0]},) to match boxes", labels)
    _at_most("the number of boxes", boxes[0], MAX_BOXES)
    if max_output is None:
        return _iou_threshold(iou_threshold), MAX_BOXES
    limit = integer("max_output", max_output)
    if limit < 0:
        raise ValueError(f"max_output must be at least 0, or None for no limit, got {limit}")
    return _iou_threshold(iou_threshold), min(limit, MAX_BOXES)


def real(name: str, value: Any) -> float:
    if type(value) is float:
        return value
    number = _unwrapped(name, value)
    if not hasattr(number, "__float__") or isinstance(number, complex):
        raise TypeError(f"{name} must be a real number, got {value!r}")
    try:
        return float(number)
    except OverflowError:
        return math.inf if number > 0 else -math.inf


def integer(name: str, value: Any) -> int:
    if type(value) is int:
        return value
    number = _unwrapped(name, value)
    if not hasattr(number, "__index__"):
        raise TypeError(f"{name} must be an integer, got {value!r}")
    return operator.index(number)


def _unwrapped(name: str, value: Any) -> Any:
    """The Python number inside a NumPy scalar, or a one-element array, tensor or list."""
    if isinstance(value, (list, tuple)) and len(value) == 1:
        return _unwrapped(name, value[0])
    if not hasattr(value, "shape"):
        return value
    if math.prod(value.shape) != 1:
        raise ValueError(f"{name} must be a single number, got shape {tuple(value.shape)}")
    return value.item()


def flag(name: str, value: Any) -> bool:
    if type(value) is bool:
        return value
    number = integer(name, value)
    if number not in (0, 1):
        raise ValueError(f"{name} must be 0 or 1, got {number}")
    return number == 1


def _iou_threshold(value: Any) -> float:
    threshold = real("iou_threshold", value)
    if not 0 <= threshold <= 1:
        raise ValueError(f"iou_threshold must be within [0, 1], got {threshold}")
    return threshold


def _at_most(what: str, size: int, limit: int) -> None:
    # A symbolic size is left alone: comparing it would bound an exported graph. The real call checks it.
    if isinstance(size, int) and size > limit:
        raise ValueError(f"{what} must be at most {limit}, got {size}")


def _misshaped(name: str, expected: str, shape: Shape) -> ValueError:
    return ValueError(f"{name} must have shape {expected}, got {tuple(shape)}")

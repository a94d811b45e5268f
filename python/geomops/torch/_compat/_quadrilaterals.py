"""The IoU of any quadrilaterals, such as DOTA's labels, in plain torch that TorchScript can compile.

A polygon is a signed sum of the strips under its edges. So the area that two share is a signed sum, over pairs of
edges, of the area between both edges. That takes no clipping, and has no special case for edges that touch.
"""

# mypy: allow-untyped-calls
from __future__ import annotations

import torch
from torch import Tensor


def iou(boxes1: Tensor, boxes2: Tensor) -> Tensor:
    """(N, 8) and (M, 8) give float32 (N, M). A box without area, or with a number that is not finite, gives 0."""
    first, second = _outlines(boxes1), _outlines(boxes2)
    near = (first.amin(0)[:, :, None] < second.amax(0)[:, None]) & (second.amin(0)[:, None] < first.amax(0)[:, :, None])
    near = near[0] & near[1]
    if near.is_cpu:  # where it takes no wait to pick the few pairs that may meet
        pairs = near.nonzero()
        rows, columns = pairs[:, 0], pairs[:, 1]
        overlap = _paired_iou(first.index_select(2, rows), second.index_select(2, columns))
        return torch.zeros_like(near, dtype=torch.float32).index_put([rows, columns], overlap.float())
    return torch.where(near, _paired_iou(first[:, :, :, None], second[:, :, None]), 0.0)


def _outlines(boxes: Tensor) -> Tensor:
    """(4 corners, x and y, N), in an order in which no two edges cross."""
    boxes = boxes.detach().to(torch.float64 if boxes.is_cpu else torch.float32)
    corners = torch.where(boxes.isfinite().all(1), boxes.t(), 0.0).unflatten(0, (4, 2))
    a, b, c, d = corners.unbind()
    at_a, at_b, at_c, at_d = _turn(d, a, b).sign(), _turn(a, b, c).sign(), _turn(b, c, d).sign(), _turn(c, d, a).sign()
    crossed = (at_a * at_c < 0) & (at_b * at_d < 0)
    return torch.where(
        crossed, torch.where(at_b == at_c, torch.stack([a, c, b, d]), torch.stack([a, b, d, c])), corners
    )


def _turn(start: Tensor, middle: Tensor, end: Tensor) -> Tensor:
    """Twice the signed area of a triangle."""
    first, second = middle - start, end - start
    return first[0] * second[1] - first[1] * second[0]


def _area(corners: Tensor) -> Tensor:
    return (_turn(corners[0], corners[1], corners[2]) + _turn(corners[0], corners[2], corners[3])).abs() / 2


def _paired_iou(first: Tensor, second: Tensor) -> Tensor:
    total = magnitude = torch.zeros_like(first[0, 0] + second[0, 0])
    for i in range(4):
        for j in range(4):
            term = _between(first[i - 1], first[i], second[j - 1], second[j])
            total, magnitude = total + term, magnitude + term.abs()
    noise = magnitude * (2.0**-50 if total.dtype == torch.float64 else 2.0**-21)
    area, other_area = _area(first), _area(second)
    shared = torch.minimum(torch.where(total.abs() > noise, total.abs() / 2, 0.0), torch.minimum(area, other_area))
    return shared / torch.where(shared > 0, area + other_area - shared, 1.0)


def _between(a: Tensor, b: Tensor, c: Tensor, d: Tensor) -> Tensor:
    """The area between the edges ab and cd over the x that both span: negative if they run opposite ways."""
    left = torch.maximum(torch.minimum(a[0], b[0]), torch.minimum(c[0], d[0]))
    right = torch.minimum(torch.maximum(a[0], b[0]), torch.maximum(c[0], d[0]))
    start = (a[1] - c[1]) + _rise(a, b, left) - _rise(c, d, left)
    end = (a[1] - c[1]) + _rise(a, b, right) - _rise(c, d, right)
    gaps = start.abs() + end.abs()
    # Edges that cross enclose two triangles in place of a trapezoid.
    mean_gap = gaps / 2 + (start * end).clamp(max=0) / torch.where(gaps > 0, gaps, 1.0)
    return torch.where(left < right, (right - left) * mean_gap * ((b[0] - a[0]).sign() * (d[0] - c[0]).sign()), 0.0)


def _rise(start: Tensor, end: Tensor, x: Tensor) -> Tensor:
    run = end[0] - start[0]
    return (x - start[0]) * ((end[1] - start[1]) / torch.where(run != 0, run, 1.0))

"""The overlap of rotated boxes in plain torch, for its derivatives.

In the second box's frame, clamping the first box's outline to the second gives the outline of their intersection. Its
area is the integral of y along x. That has no cases, and its slopes stay right where sides are parallel.
"""

from __future__ import annotations

import torch
from geomops._core._probiou import EPS, FAR_APART, LEAST_GAP
from geomops.torch._tensors import working_type
from torch import Tensor


def measure(first: Tensor, second: Tensor, mode: str) -> Tensor:
    """Of boxes (..., 5) or (..., 7) that broadcast."""
    real = working_type(first, second)
    (a, a_is_box), (b, b_is_box) = _cleaned(first.to(real)), _cleaned(second.to(real))
    if mode == "probiou":
        return _probiou(a, b).where(a_is_box & b_is_box, 0)
    axes = a.shape[-1] // 2
    offset, sides, other_sides = a[..., :axes] - b[..., :axes], a[..., axes:-1], b[..., axes:-1]
    shared = _shared_area(offset, sides / 2, other_sides / 2, a[..., -1:], b[..., -1:])
    size, other_size = sides[..., 0] * sides[..., 1], other_sides[..., 0] * other_sides[..., 1]
    if axes == 3:
        depth, other_depth = sides[..., 2], other_sides[..., 2]
        reach = ((depth + other_depth) / 2 - offset[..., 2].abs()).relu()
        shared = shared * reach.minimum(depth.minimum(other_depth))
        size, other_size = size * depth, other_size * other_depth
    shared = shared.where(a_is_box & b_is_box, 0)
    return shared if mode == "overlap" else shared / (other_size if mode == "iof" else size + other_size - shared)


def _probiou(first: Tensor, second: Tensor) -> Tensor:
    """With the sums of op_common/probiou.h."""
    (x, y, w, h, angle), (other_x, other_y, other_w, other_h, other_angle) = first.unbind(-1), second.unbind(-1)
    a, b, other_a, other_b = (side.square() / 12 for side in (w, h, other_w, other_h))
    (p, q), (other_p, other_q) = (_turned(x - other_x, y - other_y, -each) for each in (angle, other_angle))
    turn = angle - other_angle
    determinant = (a + other_a) * (b + other_b) * turn.cos().square() + (a + other_b) * (
        b + other_a
    ) * turn.sin().square()
    distance = p.square() * b + q.square() * a + other_p.square() * other_b + other_q.square() * other_a
    near = distance < determinant * FAR_APART
    ratio = determinant / (w * h * other_w * other_h / 36 + EPS) + EPS
    gap = 1 - (-distance.where(near, 0) / (determinant + EPS) / 4).exp() / ratio.sqrt()
    return (1 - (gap.clamp(min=LEAST_GAP) + EPS).sqrt()).relu().where(near, 0)


def _cleaned(boxes: Tensor) -> tuple[Tensor, Tensor]:
    """Ones in the place of what is no box, so that no NaN reaches another box's gradient; and which are boxes."""
    is_box = boxes.isfinite().all(-1) & (boxes[..., boxes.shape[-1] // 2 : -1] > 0).all(-1)
    return boxes.where(is_box.unsqueeze(-1), 1), is_box


def _shared_area(offset: Tensor, half: Tensor, other_half: Tensor, angle: Tensor, other_angle: Tensor) -> Tensor:
    """The last axis runs over the first box's corners, clockwise, and then over its sides."""
    x, y = _turned(offset[..., :1], offset[..., 1:2], -other_angle)
    along, across = half[..., :1], half[..., 1:2]
    corners = (
        torch.cat([-along, along, along, -along, -along], -1),
        torch.cat([across, across, -across, -across, across], -1),
    )
    dx, dy = _turned(*corners, angle - other_angle)
    x, y = x + dx, y + dy
    (x0, x1), (y0, y1) = (x[..., :-1], x[..., 1:]), (y[..., :-1], y[..., 1:])

    left, right, before, after = _clipped(x0, x1, other_half[..., :1])
    low, high, under, over = _clipped(y0 + before * (y1 - y0), y1 - after * (y1 - y0), other_half[..., 1:2])
    mean_y = (low + high) / 2 + (over - under) * (high - low) / 2
    area = ((right - left) * mean_y).sum(-1)
    # Rounding leaves a trace of an area, and of a slope, between boxes that lie apart.
    noise = (half[..., :2].sum(-1) * other_half[..., :2].sum(-1)).detach() * torch.finfo(area.dtype).eps
    return area.where(area > noise, 0)


def _turned(x: Tensor, y: Tensor, angle: Tensor) -> tuple[Tensor, Tensor]:
    cosine, sine = angle.cos(), angle.sin()
    return x * cosine - y * sine, x * sine + y * cosine


def _clipped(start: Tensor, end: Tensor, half: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The ends of a step, clamped to [-half, half], and the shares of the step that each clamp cut off."""
    first, last = start.maximum(-half).minimum(half), end.maximum(-half).minimum(half)
    step = end - start
    step = step.where(step.abs() > half * torch.finfo(step.dtype).eps, torch.inf)
    return first, last, ((first - start) / step).clamp(0, 1), ((end - last) / step).clamp(0, 1)

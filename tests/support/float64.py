"""For the tests of float64 on the host: scenes in metres, as surveys hold them."""

import numpy as np
import pytest

from support.common import each

ON_HOST = pytest.mark.backends("numpy", "cpu")
UTM = np.array([5e5, 5.4e6, 300])


class Frame:
    def __init__(self, origin, metre):
        self.origin, self.metre = np.array(origin, float), metre

    def points(self, metres):
        return metres * self.metre + self.origin

    def corners(self, metres):
        return metres * self.metre + np.tile(self.origin[:2], 2)

    def turned(self, metres):
        """For rotated boxes, of 5 or 7 columns."""
        axes = metres.shape[-1] // 2
        boxes = metres * np.r_[[self.metre] * 2 * axes, 1]
        boxes[..., :axes] += self.origin[:axes]
        return boxes


each_frame = each(
    "frame",
    {
        "UTM": Frame(UTM, 1),
        "degrees": Frame([139.7, -35.6, 0], 1e-5),
        "millimetres": Frame(UTM * 1000, 1000),
        "below_float32": Frame([0, 0, 0], 1e-60),
        "beyond_float32": Frame([1e66, -1e66, 0], 1e60),
    },
)


def sites(rng, clouds, count):
    """Objects of a few metres, over 100 km."""
    return rng.normal(size=(clouds, count, 3)) + rng.uniform(0, 1e5, (clouds, 1, 3)) * [1, 1, 0]


def street(rng, count):
    """Upright boxes of a few metres, about five for each object."""
    low = rng.uniform(0, 3 * count**0.5, (count // 5 + 1, 2))[rng.integers(count // 5 + 1, size=count)]
    return np.hstack([low, low + 2]) + rng.normal(0, 0.25, (count, 4))


def close_scores(rng, *shape):
    """Many are equal, and far more are equal once rounded to float32."""
    return rng.integers(1, 5, shape) / 8 + rng.integers(200, size=shape) * rng.choice([1e-10, 1e-16], shape)


def squared_distances(points, center):
    dx, dy, dz = (points - center).T
    return (dx * dx + dy * dy) + dz * dz


def overlaps(box, others, eps=0.0):
    shared = ((np.minimum(box[2:], others[:, 2:]) + eps) - np.maximum(box[:2], others[:, :2])).clip(0).prod(1)
    return shared / ((((box[2:] - box[:2]) + eps).prod() + ((others[:, 2:] - others[:, :2]) + eps).prod(1)) - shared)


def greedy(boxes, scores, threshold, labels=None):
    waiting, kept = np.argsort(-scores, kind="stable"), []
    while len(waiting):
        best, waiting = waiting[0], waiting[1:]
        kept.append(best)
        rivals = True if labels is None else labels[waiting] == labels[best]
        waiting = waiting[~((overlaps(boxes[best], boxes[waiting]) > threshold) & rivals)]
    return np.array(kept, np.int64)

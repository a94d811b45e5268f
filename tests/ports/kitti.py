"""Made-up detections whose average precision on KITTI is known."""

from unittest import mock

import numba
import numpy as np

CARS, ANGLE = 80, 0.6
# The detections of the first half of the cars are good, and score highest. A quarter lie too high, which does not show
# from above. The others are off to a side. So precision is 1 up to a recall of a half, or three quarters, and then 0.
EXPECTED = {"bev": 75, "3d": 50}


def interpreted():
    """For importing an evaluation, which numba would take half a minute to compile."""
    return mock.patch.object(numba.config, "DISABLE_JIT", True)


def annotations():
    """The truth and the detections, for an image of each car.

    All are moved by 0.5 m: along the car that leaves an IoU of 0.78, and across it 0.52. KITTI asks for 0.7. Were the
    angles read the other way round, the good ones would fail.
    """
    along, across = np.array([np.cos(ANGLE), 0, -np.sin(ANGLE)]), np.array([np.sin(ANGLE), 0, np.cos(ANGLE)])
    moves = np.repeat([along, along, along - [0, 1, 0], across], CARS // 4, axis=0) * 0.5
    return [_car(0, 1) for _ in moves], [_car(move, 1 - rank / CARS) for rank, move in enumerate(moves)]


def _car(move, score):
    box = {"location": np.add([2, 1.5, 20], move), "dimensions": [4, 1.5, 1.6], "rotation_y": ANGLE}
    fields = {"name": "Car", "truncated": 0.0, "occluded": 0, "alpha": 0.0, "bbox": [0.0, 0, 90, 60], "score": score}
    return {name: np.array([value]) for name, value in (box | fields).items()}

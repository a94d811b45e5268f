"""Families of pairs that are hard for code that lists corners. As a script, prints the table of docs/rotated.md.

The script needs shapely, torchvision and powerboxes: `PYTHONPATH=tests python tests/rotated/accuracy.py`.
"""

import numpy as np

import geomops
from geomops._tools.cases.rotated.scenes import cars
from geomops._tools.cases.rotated.workloads import in_degrees
from rotated import reference


def _moved(boxes, along, across):
    """By these shares of each box's own sides."""
    along, across, cos, sin = along * boxes[:, 2], across * boxes[:, 3], np.cos(boxes[:, 4]), np.sin(boxes[:, 4])
    return boxes + np.stack([along * cos - across * sin, along * sin + across * cos, *np.zeros((3, len(boxes)))], 1)


def families(rng, count, aspect=None):
    """Pairs of float32 cars by name. With `aspect`, a box is that many times as long as it is wide."""
    boxes = cars(rng, count, extent=50)
    if aspect:
        boxes[:, 3] = boxes[:, 2] / aspect
    boxes = boxes.astype(np.float64)

    def share():
        return rng.uniform(-1, 1, count)

    random = _moved(boxes * rng.uniform([1, 1, 0.8, 0.8, 1], [1, 1, 1, 1, 1], (count, 5)), share() / 2, share())
    random[:, 4] = share() * np.pi
    small = np.array([0.18, 0.18, 0.18, 0.18, 1])
    pairs = {
        "random": (boxes, random),
        "identical": (boxes, boxes),
        "perturbed by 1e-6": (boxes, boxes + rng.normal(0, 1e-6, boxes.shape)),
        "one turned by pi": (boxes, boxes + np.array([0, 0, 0, 0, np.pi])),
        "sides swapped, turned by pi/2": (boxes, boxes[:, [0, 1, 3, 2, 4]] + np.array([0, 0, 0, 0, np.pi / 2])),
        "collinear edges, one shorter": (boxes, boxes * rng.uniform([1, 1, 0.8, 1, 1], [1, 1, 1, 1, 1], (count, 5))),
        "collinear edges, one moved": (boxes, _moved(boxes, share(), 0)),
        "touching": (boxes, _moved(boxes, share(), 1)),
        "pedestrian-sized": (boxes * small, random * small),
        "100 km from the origin": tuple(each + np.array([1e5, 1e5, 0, 0, 0]) for each in (boxes, random)),
        "5,000 km from the origin": tuple(each + np.array([5e6, 5e6, 0, 0, 0]) for each in (boxes, random)),
    }
    return {name: tuple(each.astype(np.float32) for each in pair) for name, pair in pairs.items()}


def _torchvision(first, second):
    import torchvision

    import torch

    sets = (torch.from_numpy(in_degrees(boxes, -1)).float().split(1) for boxes in (first, second))
    return np.array([torchvision.ops.box_iou(a, b, "cxcywhr").item() for a, b in zip(*sets)])


def _powerboxes(first, second):
    import powerboxes

    sets = (in_degrees(boxes)[:, None] for boxes in (first, second))
    return np.array([1 - powerboxes.rotated_iou_distance(a, b).item() for a, b in zip(*sets)])


def main(count=20_000):
    def errors(function, pair, truth):
        return np.abs(function(*pair) - truth)

    def ours(first, second):
        return geomops.rotated_iou(first, second, aligned=True)[:, 0]

    print("| Pairs | geomops: largest error | the same at 100:1 | torchvision: wrong | powerboxes: wrong |")
    print("|---" * 5 + "|")
    usual, thin = (families(np.random.default_rng(0), count, aspect) for aspect in (None, 100))
    for name, pair in usual.items():
        truth = reference.aligned(*pair)
        largest = errors(ours, pair, truth).max(), errors(ours, thin[name], reference.aligned(*thin[name])).max()
        wrong = (np.mean(~(errors(peer, pair, truth) <= 0.01)) for peer in (_torchvision, _powerboxes))
        cells = name, *(f"{error:.0e}" for error in largest), *(f"{100 * share:.2g}%" for share in wrong)
        print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()

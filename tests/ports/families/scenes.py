"""A generated scene in space, and a camera that sees it."""

import numpy as np

HEIGHT, WIDTH = 96, 160
INTRINSICS = np.float32([[80, 0, WIDTH / 2, 0], [0, 80, HEIGHT / 2, 0], [0, 0, 1, 0], [0, 0, 0, 1]])
TO_CAMERA = np.float32([[0, -1, 0, 0], [0, 0, -1, 0], [1, 0, 0, 0], [0, 0, 0, 1]])  # from x ahead and z up
CARS = np.float32([[8, -3, -1, 3.9, 1.6, 1.5, 0.1], [12, 2, -1, 3.9, 1.6, 1.5, 1.4], [16, -1, -1, 4.2, 1.7, 1.5, 0]])
FURNITURE = np.float32([[-1, 2, 0.4, 0.8, 0.6, 0.8, 0], [0, 3, 0.5, 1.2, 0.7, 1, 0], [1, 2, 0.3, 0.6, 0.6, 0.6, 0]])
PICTURED = np.float32([[88, 44, 134, 70], [52, 46, 82, 61], [78, 47, 93, 58]])  # about where the cars are in the image


def cloud(boxes, size, columns, seed):
    """Points (size, columns), half of them on the ground; and the box of each, or the number of boxes."""
    rng = np.random.default_rng(seed)
    points, owners = (
        rng.random((size, columns), np.float32),
        rng.integers(2 * len(boxes), size=size).clip(max=len(boxes)),
    )
    low, high = (boxes[:, :3] - boxes[:, 3:6] / 2).min(0), (boxes[:, :3] + boxes[:, 3:6] / 2).max(0)
    ground = [*(low[:2] + high[:2]) / 2, low[2], *(high[:2] - low[:2]) * 1.3, 0.05, 0]
    own = np.float32([*boxes, ground])[owners]
    offsets = (points[:, :3] - 0.5) * own[:, 3:6]
    turned = (offsets[:, 0] + 1j * offsets[:, 1]) * np.exp(1j * own[:, 6])
    points[:, :3] = own[:, :3] + np.stack([turned.real, turned.imag, offsets[:, 2]], axis=1)
    return points, owners

"""The four operators on NumPy arrays. Set GEOMOPS_BACKEND=sim to run the Ascend C kernels without a card."""

import numpy as np

import geomops

# A detector's rows: x0, y0, x1, y1, score. Slices of them are read in place.
detections = np.array(
    [
        [10, 10, 60, 110, 0.9],
        [12, 14, 62, 112, 0.8],
        [10, 12, 58, 108, 0.7],
        [200, 40, 320, 100, 0.6],
    ],
    np.float32,
)
boxes, scores = detections[:, :4], detections[:, 4]
labels = np.array([0, 0, 1, 1])

# As torchvision's batched_nms: box 0 suppresses box 1, but not box 2, whose label differs.
keep = geomops.nms(boxes, scores, 0.5, labels=labels)
print("kept boxes:", keep.tolist())

# As ONNX's NonMaxSuppression: boxes are (batches, N, 4) and scores are (batches, classes, N).
selected = geomops.non_max_suppression(boxes[None], scores[None, None], 100, iou_threshold=0.5, score_threshold=0.25)
print("[batch, class, box]:", selected.tolist())

truth = np.array([[10, 10, 60, 110], [200, 40, 320, 120]], np.float32)
print("IoU with the best true box:", [f"{value:.2f}" for value in geomops.iou(boxes[keep], truth).max(axis=1)])

# Two clouds, stacked: three points and two points, with one centre each. The operator takes points as (3, N).
points = np.array([[0, 0, 0], [5, 0, 0], [0.5, 0, 0], [9, 9, 9], [1, 1, 1]], np.float32)
centers = np.array([[0, 0, 0], [1, 1, 1]], np.float32)
neighbours = geomops.stack_ball_query(points.T, centers, [3, 2], [1, 1], max_radius=1.0, sample_num=3)
print("neighbours:", neighbours.tolist())

"""A detector's post-processing: from a YOLO-style head to detections, and from those to recall.

Usage: python examples/torch_detector.py [cpu | npu]
"""

import sys

import torch
from geomops.torch import batched_nms, box_iou  # was: from torchvision.ops import batched_nms, box_iou


def postprocess(head: torch.Tensor) -> torch.Tensor:
    """Rows of [x0, y0, x1, y1, one score per class] become rows of [x0, y0, x1, y1, score, class]."""
    scores, classes = head[:, 4:].max(dim=1)
    candidates = torch.column_stack([head[:, :4], scores, classes])[scores > 0.25]
    keep = batched_nms(candidates[:, :4], candidates[:, 4], candidates[:, 5], 0.5, max_output=300)
    return candidates[keep]


def main(device: str = "cpu") -> None:
    # A rider on a bicycle, and a car. The stand-in for a network sees each of them 100 times, slightly moved.
    torch.manual_seed(0)
    objects = torch.tensor([[100.0, 80, 200, 300], [95, 110, 205, 310], [400, 200, 620, 330]])
    boxes = objects.repeat(100, 1) + 3 * torch.randn(300, 4)
    scores = torch.eye(3).repeat(100, 1) * torch.rand(300, 1)

    detections = postprocess(torch.cat([boxes, scores], dim=1).to(device))
    found = box_iou(objects.to(device), detections[:, :4]).amax(dim=1) > 0.5
    print(f"{len(boxes)} boxes became {len(detections)} detections, which find {int(found.sum())} of 3 objects")


if __name__ == "__main__":
    main(*sys.argv[1:])

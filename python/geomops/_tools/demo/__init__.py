"""`geomops demo`: the operators on a made-up street, compared with NumPy and drawn."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Callable

import numpy as np
from numpy.random import Generator

import geomops
from geomops._runtime.aclnn import UnsupportedError
from geomops._runtime.arrays import Array
from geomops._tools.bench.workload import arrays_of
from geomops._tools.chips import division_ulps
from geomops._tools.compare import first_difference
from geomops._tools.demo import picture, street

RADIUS, SAMPLES = 2.0, 48
REACH, PILLAR = 16, 0.5  # of the picture and of a pillar, in metres
Compared = Callable[..., Any]  # calls an operator, and reports how its result compares


def run(backend: str, output: Path) -> bool:
    """Writes the picture, and says whether every result agrees with NumPy's."""
    differences = []

    def compared(operator: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        expected = operator(*arguments, **options, backend="numpy")
        try:
            result = operator(*arguments, **options, backend=backend)
        except UnsupportedError:
            print(f"  {operator.__name__:21} is not supported on the chip, so NumPy's result is drawn")
            return expected
        differences.append(first_difference(result, expected, division_ulps(backend)))
        inputs = ", ".join(str(np.shape(each) or each) for each in arguments[:2])
        shapes = f"{inputs} -> {arrays_of(result)[0].shape}"
        print(f"  {operator.__name__:21} {shapes:42} {differences[-1] or 'same as NumPy'}")
        return result

    rng = np.random.default_rng(1)
    image, points = _image_boxes(compared, rng), street.scan(rng)
    columns = image, _scan_boxes(compared, rng, points), _scan_points(compared, points), _scan_grid(compared, points)
    output.write_text(picture.document([*columns]))
    print(f"wrote {output}")
    return not any(differences)


def _image_boxes(compared: Compared, rng: Generator) -> dict[str, str]:
    boxes, scores = street.image_detections(rng)
    limits = {"score_threshold": 0.25, "iou_threshold": 0.4, "max_output": 100}
    found = compared(geomops.multiclass_nms, boxes[None], scores[None], **limits)
    kept, labels = found.boxes[0, : found.counts[0]], found.labels[0]
    overlaps = compared(geomops.iou, kept, street.OBJECTS).max(axis=1)

    scene = picture.street(street.OBJECTS, street.KINDS)
    return {
        f"{len(boxes)} detections": scene + picture.detections(boxes, scores.argmax(axis=0), scores.max(axis=0)),
        f"NMS keeps {len(kept)}, shown with their IoU": scene + picture.selections(kept, labels, overlaps),
    }


def _scan_boxes(compared: Compared, rng: Generator, points: Array) -> dict[str, str]:
    boxes, scores = street.scan_detections(rng)
    kept = boxes[compared(geomops.rotated_nms, boxes, scores, 0.1)]
    overlaps = compared(geomops.rotated_iou, kept, street.CARS).max(axis=1)
    owners = compared(geomops.points_in_boxes, points[None], kept[None])[0]
    return {
        f"{len(boxes)} rotated detections in a LiDAR scan": picture.cloud(points) + picture.proposals(boxes, scores),
        f"Rotated NMS keeps {len(kept)}; their IoU and points": picture.regions(points, owners)
        + picture.cars(kept, overlaps),
    }


def _scan_points(compared: Compared, points: Array) -> dict[str, str]:
    inside = points[np.linalg.norm(points, axis=1) < 13]  # keeps the balls within the picture
    centers = inside[compared(geomops.farthest_point_sample, inside, 12)]
    _, nearest = compared(geomops.nearest_neighbors, centers, points, 1)
    balls = compared(geomops.stack_ball_query, points.T, centers, [len(points)], [len(centers)], RADIUS, SAMPLES)
    return {
        f"{len(centers)} farthest samples, and each point's nearest": picture.regions(points, nearest[:, 0])
        + picture.samples(centers),
        f"Ball query: the first {SAMPLES} points within {RADIUS:g} m": picture.balls(points, centers, balls, RADIUS),
    }


def _scan_grid(compared: Compared, points: Array) -> dict[str, str]:
    bounds = -REACH, -REACH, -1, REACH, REACH, 3
    cells, members, _ = compared(geomops.voxelize, points, (PILLAR, PILLAR, 4), bounds, 32, 4096)
    side = round(2 * REACH / PILLAR)
    heights = np.zeros((side, side), np.float32)
    heights[cells[:, 2], cells[:, 3]] = np.where(members >= 0, points[members, 2], 0).max(axis=1) + 0.2
    regions = np.array([[0, x + REACH, y + REACH, 6, 3, heading] for x, y, *_, heading in street.CARS], np.float32)
    bins = compared(geomops.roi_align, heights[None, None], regions, (6, 12), spatial_scale=1 / PILLAR)[:, 0]
    return {
        f"{len(cells)} voxels, shaded by height": picture.grid(heights, 0, 0, 400 / side),
        "RoIAlign cuts out each car, straightened": picture.cutouts(bins),
    }

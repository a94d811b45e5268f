"""Points in boxes on real scans, in scan order and shuffled."""

import pytest

from geomops._tools.cases.points_in_boxes.scenes import CAR, boxes_at
from points_in_boxes.reference import check
from support.shipped_data import motorcycle

pytestmark = [pytest.mark.usefixtures("backend"), pytest.mark.parametrize("shuffled", [False, True])]
SCANS = {
    "points_kitti_000001": CAR,
    "points_nuscenes_sweep": CAR,
    "points_pcl_room_scan1": (1, 0.7, 0.8),
    "points_isprs_samp12": (20, 12, 8),
}


def check_scan(rng, points, shuffled, count, size):
    points = rng.permutation(points) if shuffled else points
    assert check(points[None], boxes_at(rng, rng.choice(points, count), size)[None]).any()


@pytest.mark.parametrize("name", SCANS)
@pytest.mark.parametrize(("step", "count"), [(16, 12), pytest.param(1, 600, marks=pytest.mark.exhaustive)])
def test_scans(load_data, rng, shuffled, name, step, count):
    check_scan(rng, load_data(name)["xyz"][::step], shuffled, count, SCANS[name])


def test_a_depth_map(rng, shuffled):
    check_scan(rng, motorcycle(), shuffled, 12, (0.6, 0.3, 0.4))

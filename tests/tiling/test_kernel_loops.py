"""The IoU and ball query kernels on few cores, where small inputs already take every loop through several turns."""

import numpy as np
import pytest

import geomops
import reference
from geomops._ops.iou import ENTRY
from geomops._runtime import backends
from geomops._runtime.acl import ACL_MEMCPY_HOST_TO_DEVICE
from geomops._runtime.aclnn import ACL_TYPES
from geomops._tools.scenes import cloud, random_boxes
from support import FLOAT_TYPES, STRIDED_LAYOUTS, assert_same, cast, each

each_type = pytest.mark.parametrize("dtype", FLOAT_TYPES)
each_layout = each("layout", {"contiguous": np.array, **STRIDED_LAYOUTS})


@pytest.fixture(autouse=True)
def two_simulated_cores(monkeypatch):
    monkeypatch.setenv("GEOMOPS_BACKEND", "sim")
    monkeypatch.setenv("GEOMOPS_SIM_CORES", "2")


def check_balls(*query):
    assert_same(geomops.stack_ball_query(*query), reference.stack_ball_query(*query))


@each_type
@pytest.mark.parametrize("mode", ["iou", "iof"])
@pytest.mark.parametrize(("m", "n"), [(1031, 3), (515, 256), (515, 257), (7, 2049), (1, 5121), (3, 33 * 1024 + 1)])
def test_bands_and_strips(rng, m, n, mode, dtype):
    bboxes, gtboxes = cast(random_boxes(rng, m), dtype), cast(random_boxes(rng, n), dtype)
    assert_same(geomops.iou(bboxes, gtboxes, mode, 0.5), reference.iou(bboxes, gtboxes, mode, 0.5))


@each_type
@each_layout
@pytest.mark.parametrize(("m", "n", "aligned"), [(515, 5, False), (3, 2047, False), (6147, 6147, True)])
def test_boxes_that_travel_in_pieces(rng, m, n, aligned, layout, dtype):
    bboxes, gtboxes = cast(random_boxes(rng, m), dtype), cast(random_boxes(rng, n), dtype)
    expected = reference.iou(bboxes, gtboxes, aligned=aligned)
    assert_same(geomops.iou(layout(bboxes), layout(gtboxes), aligned=aligned), expected)


@each_type
@each_layout
def test_points_that_travel_in_pieces(rng, layout, dtype):
    xyz, centers = cast(cloud(rng, 8200).T.copy(), dtype), cast(cloud(rng, 6), dtype)
    rest = [8193, 7], [4, 2], 0.1, 40
    assert_same(
        geomops.stack_ball_query(layout(xyz), layout(centers), *rest), reference.stack_ball_query(xyz, centers, *rest)
    )


@pytest.mark.parametrize("radius", [0.001, 0.05, 2], ids=["empty", "mixed", "full_at_once"])
def test_groups_that_cross_batches(rng, radius):
    point_counts, center_counts = [8193, 0, 4096, 0, 70, 4097], [70, 3, 9, 2, 180, 5]
    check_balls(cloud(rng, sum(point_counts)).T, cloud(rng, sum(center_counts)), point_counts, center_counts, radius, 3)


@pytest.mark.parametrize("radius", [0.1, 0.8, 3])
def test_runs_whose_box_is_within_ulps_of_the_sphere(rng, radius):
    """Each point fills a run, so the test of the boxes must decide exactly as the test of the points would."""
    center = np.float32([[0.3, -0.2, 0.1]]) * np.float32(radius)
    for direction in rng.normal(size=(40, 3, 1)):
        point = (center.T + radius * direction / np.linalg.norm(direction)).astype(np.float32)
        check_balls(point.repeat(64, axis=1), center, [64], [1], radius, 2)


@pytest.mark.parametrize("odd", [0.5, np.nan, np.inf, -np.inf, 3e38])
def test_a_scan_in_order_with_odd_points(rng, odd):
    """Each ball meets a few runs of the spiral. An odd point must not hide the rest of its run."""
    turn = np.linspace(0, 20, 8300)
    xyz = np.float32([np.cos(turn), np.sin(turn), turn / 400])
    xyz[rng.integers(3, size=40), rng.integers(8300, size=40)] = odd
    centers = np.vstack([xyz.T[::31], [[odd, 0, 0], [odd, odd, odd]]]).astype(np.float32)
    check_balls(xyz, centers, [8300], [len(centers)], 0.03, 50)


@pytest.mark.exhaustive
def test_rows_further_apart_than_one_copy_can_step(rng):
    """Needs 9 GB of memory."""
    stride = 2**30 + 64
    bboxes, gtboxes = random_boxes(rng, 2, extent=5), random_boxes(rng, 3, extent=5)
    overlap = np.empty((2, 3), np.float32)
    runtime, matrix = backends.runtime("sim"), (ACL_TYPES["float32"], 2)
    with runtime.session() as session:
        source, target = session.allocate(4 * stride + 16), session.allocate(4 * stride + 12)
        for row, box in enumerate(bboxes):
            runtime.memcpy(source + 4 * stride * row, 16, box.ctypes.data, 16, ACL_MEMCPY_HOST_TO_DEVICE)
        truths = session.upload(gtboxes.ctypes.data, gtboxes.nbytes)
        inputs = (source, *matrix, 2, 4, 4 * stride, 4), (truths, *matrix, 3, 4, 16, 4)
        frame = ENTRY.frame(tuple, inputs, ("iou", 0, False), [(target, *matrix, 2, 3, 4 * stride, 4)])
        backends.host_place("sim").launch(session, ENTRY, frame)
        for row in range(2):
            session.download(overlap[row].ctypes.data, target + 4 * stride * row, 12)
    assert_same(overlap, reference.iou(bboxes, gtboxes))

"""The IoU and ball query kernels on few cores, where small inputs already take every loop through several turns."""

import numpy as np
import pytest

import geomops
import reference
from geomops._scenes import cloud, random_boxes
from support import FLOAT_TYPES, STRIDED_LAYOUTS, assert_same, cast, each

each_type = pytest.mark.parametrize("dtype", FLOAT_TYPES)
each_layout = each("layout", {"contiguous": np.array, **STRIDED_LAYOUTS})


@pytest.fixture(autouse=True)
def two_simulated_cores(monkeypatch):
    monkeypatch.setenv("GEOMOPS_BACKEND", "sim")
    monkeypatch.setenv("GEOMOPS_SIM_CORES", "2")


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
    out = layout(np.zeros_like(expected))
    assert_same(geomops.iou(layout(bboxes), layout(gtboxes), aligned=aligned, out=out), expected)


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
    query = cloud(rng, sum(point_counts)).T, cloud(rng, sum(center_counts)), point_counts, center_counts, radius, 3
    assert_same(geomops.stack_ball_query(*query), reference.stack_ball_query(*query))

"""The C entries of farthest point sampling on views as they lie in device memory."""

import numpy as np

from farthest_point_sample import reference
from geomops._core.farthest_point_sample import DENSE, STACKED
from geomops._tools.scenes import cloud
from support.common import assert_same, each
from support.device_views import EACH_BACKEND_AND_LAYOUT, assert_nothing_else_was_written, blank, launch

pytestmark = EACH_BACKEND_AND_LAYOUT


def test_dense(backend, rng, layout):
    xyz, indices = cloud(rng, 2200).reshape(2, 1100, 3), blank(layout, (2, 21), np.int32)
    launch(backend, DENSE, [layout(xyz)], (21,), [indices])
    assert_same(indices, reference.farthest_point_sample(xyz, 21))
    assert_nothing_else_was_written(indices)


@each("counts", {"too_many": ([250, 2**31 - 1], [250, 50]), "negative": ([-5, 100], [0, 100])})
def test_counts_are_clamped(backend, rng, layout, counts):
    xyz, indices = cloud(rng, 300), blank(layout, (2, 9), np.int32)
    launch(backend, STACKED, [layout(xyz), layout(np.int32(counts[0]))], (9,), [indices])
    assert_same(indices, reference.farthest_point_sample(xyz, 9, counts[1]))
    assert_nothing_else_was_written(indices)

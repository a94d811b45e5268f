"""Ball query's C entry on views as they lie in device memory."""

import numpy as np

from geomops._core import stack_ball_query
from geomops._tools.scenes import cloud
from stack_ball_query import reference
from support.common import (
    assert_same,
    each,
)
from support.device_views import EACH_BACKEND_AND_LAYOUT, assert_nothing_else_was_written, blank, launch

pytestmark = EACH_BACKEND_AND_LAYOUT


@each(
    "counts",
    {
        "right": ([200, 100], [20, 10], [200, 100], [20, 10]),
        "too_many": ([250, 2**31 - 1], [25, 2**31 - 1], [250, 50], [25, 5]),
        "too_few": ([100, 50], [10, 5], [100, 50, 0], [10, 5, 15]),
        "negative": ([-5, 300], [10, -(2**31)], [0, 300, 0], [10, 0, 20]),
    },
)
def test_stack_ball_query(backend, rng, layout, counts):
    given, meant = counts[:2], counts[2:]
    xyz, centers, indices = cloud(rng, 300).T, cloud(rng, 30), blank(layout, (30, 9), np.int32)
    inputs = xyz.copy(), centers, *map(np.int32, given)
    launch(backend, stack_ball_query.ENTRY, [*map(layout, inputs)], (0, 0.2, 9), [indices])
    assert_same(indices, reference.stack_ball_query(xyz, centers, *meant, 0.2, 9))
    assert_nothing_else_was_written(indices)

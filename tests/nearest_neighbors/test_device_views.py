"""The C entries that find nearest neighbours, on views as they lie in device memory."""

import numpy as np

from geomops._core.nearest_neighbors import DENSE, STACKED
from geomops._tools.scenes import cloud
from nearest_neighbors import reference
from support.common import assert_same, each
from support.device_views import EACH_BACKEND_AND_LAYOUT, assert_nothing_else_was_written, blank, launch

pytestmark = EACH_BACKEND_AND_LAYOUT


def check(backend, layout, entry, inputs, expected):
    results = tuple(blank(layout, part.shape, part.dtype) for part in expected)
    launch(backend, entry, [*map(layout, inputs)], (expected[0].shape[-1], True), results)
    assert_same(results, expected)
    for result in results:
        assert_nothing_else_was_written(result)


def test_dense(backend, rng, layout):
    clouds = cloud(rng, 150).reshape(3, 50, 3), cloud(rng, 75).reshape(3, 25, 3)
    check(backend, layout, DENSE, clouds, reference.nearest_neighbors(*clouds, 3))


@each(
    "counts",
    {
        "too_many": ([250, 2**31 - 1], [25, 2**31 - 1], [250, 50], [25, 5]),
        "negative": ([-5, 300], [10, -(2**31)], [0, 300, 0], [10, 0, 20]),
    },
)
def test_counts_are_clamped(backend, rng, layout, counts):
    clouds = cloud(rng, 300), cloud(rng, 30)
    expected = reference.nearest_neighbors(*clouds, 9, *counts[2:])
    check(backend, layout, STACKED, [*clouds, *map(np.int32, counts[:2])], expected)

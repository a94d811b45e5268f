"""The kernels of RoIAlign on two cores, where small inputs already take every loop through several turns."""

import numpy as np
import pytest

from geomops._tools.cases.roi_align.scenes import feature_map, regions
from roi_align.test_roi_align import KINDS, assert_right
from support.common import FLOAT_TYPES, STRIDED_LAYOUTS

pytestmark = pytest.mark.usefixtures("two_simulated_cores")


@KINDS
@pytest.mark.parametrize("channels", [1, 8, 256])
def test_many_tiles_and_strips(rng, turned, channels):
    rois = np.float32([[1, 20, 9, 40, 18, 0.1] if turned else [1, 0, 0, 40, 18], *regions(rng, 40, 2, 18, 40, turned)])
    assert_right(rng, [feature_map(rng, 2, channels, 18, 40)], rois, (3, 4), tolerance=None)


@KINDS
@pytest.mark.parametrize("channels", [1, 16, 64])
def test_the_largest_tiles(rng, turned, channels):
    """Maps get them only if there are enough for the cores."""
    rois = np.float32([[1, 32, 16, 65, 33, 0.1] if turned else [1, 0, 0, 65, 33], *regions(rng, 9, 2, 33, 65, turned)])
    assert_right(rng, [feature_map(rng, 2, channels, 33, 65)], rois, (3, 4), tolerance=None)


def test_more_regions_than_are_on_chip(rng):
    assert_right(rng, [feature_map(rng, 2, 8, 3, 40)], regions(rng, 1600, 2, 3, 40), (1, 1), True, tolerance=None)


@pytest.mark.parametrize("dtype", FLOAT_TYPES)
@pytest.mark.parametrize("layout", [np.array, STRIDED_LAYOUTS["every_other_element"]], ids=["dense", "strided"])
@pytest.mark.parametrize("last", [False, True])
def test_copies_of_many_tiles(rng, layout, dtype, last):
    maps = [layout(feature_map(rng, 2, 70, 18 // step, 30 // step).astype(dtype)) for step in (1, 3)]
    options = {"spatial_scale": (1, 1 / 3), "levels": np.arange(9) % 2, "tolerance": None}
    assert_right(rng, maps, regions(rng, 9, 2, 18, 30), (3, 4), last, **options)

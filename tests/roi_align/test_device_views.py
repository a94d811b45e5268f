import numpy as np
import pytest

from geomops._core.roi_align import backward_entry, forward_entry
from geomops._tools.cases.roi_align.scenes import feature_map, regions
from support.common import assert_same
from support.device_views import EACH_BACKEND_AND_LAYOUT, assert_nothing_else_was_written, blank, launch

pytestmark = EACH_BACKEND_AND_LAYOUT


@pytest.mark.parametrize(("channels", "dtype"), [(2, np.float32), (8, np.float32), (9, np.float16)])
def test_views(backend, rng, layout, channels, dtype):
    features, gradient = (
        feature_map(rng, *shape).astype(dtype) for shape in ((2, channels, 9, 20), (5, channels, 3, 4))
    )
    rois, levels, options = regions(rng, 5, 2, 9, 20), np.zeros(5, np.int32), (1.0, 0, True)
    for entry, given, like in (forward_entry(1), features, gradient), (backward_entry(1), gradient, features):
        expected, out = np.empty_like(like), blank(layout, like.shape, dtype)
        entry.statement(given, rois, levels, *options, expected)
        launch(backend, entry, [*map(layout, (given, rois, levels))], options, [out])
        assert_same(out, expected)
        assert_nothing_else_was_written(out)

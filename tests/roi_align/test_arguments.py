import numpy as np
import pytest

import geomops
from support.common import assert_refused, assert_same, each_refusal, zeros

MAP, ROIS = np.arange(96, dtype=np.float32).reshape(2, 3, 4, 4), np.float32([[1, 0, 0, 3, 3]])
PYRAMID = {"features": [MAP, MAP], "spatial_scale": (1, 1), "levels": [0]}


@each_refusal(
    ({"features": MAP[0]}, ValueError, "(B, C, H, W), got (3, 4, 4)"),
    ({"features": []}, ValueError, "1 to 8 maps, got 0"),
    ({"features": [MAP] * 9}, ValueError, "1 to 8 maps, got 9"),
    ({**PYRAMID, "features": [MAP, MAP[:, :2]]}, ValueError, "(2, 3, H, W) in every map"),
    ({**PYRAMID, "features": [MAP, MAP.astype(np.float16)]}, TypeError, "one type in every map"),
    ({"features": MAP.astype(complex)}, TypeError, "real numbers"),
    ({"features": zeros(1, 1, 1, 2**24 + 1)}, ValueError, "at most 16777216"),
    ({"rois": ROIS[:, 1:]}, ValueError, "with the image's index first, got (1, 4)"),
    ({"rois": ROIS[0]}, ValueError, "(K, 5) or (K, 6)"),
    ({"output_size": -1}, ValueError, "from 0 to 4096"),
    ({"output_size": (7, 4097)}, ValueError, "from 0 to 4096"),
    ({"output_size": (7, 7, 7)}, ValueError, "one number or two"),
    ({"output_size": 7.5}, TypeError, "an integer"),
    ({"spatial_scale": float("nan")}, ValueError, "finite"),
    ({"spatial_scale": 1, "features": [MAP, MAP], "levels": [0]}, ValueError, "each of 2 maps, got 1"),
    ({"sampling_ratio": 1025}, ValueError, "at most 1024"),
    ({"aligned": 2}, ValueError, "0 or 1"),
    ({"levels": None, "features": [MAP, MAP], "spatial_scale": (1, 1)}, ValueError, "which of the 2 maps"),
    ({"levels": [0, 0]}, ValueError, "(1,) to match rois"),
    ({"levels": [0.5]}, TypeError, "integers"),
)
@pytest.mark.backends("numpy", "cpu", "sim")
def test_refusals(backend, refusal):
    assert_refused(refusal, geomops.roi_align, features=MAP, rois=ROIS, output_size=2)


@each_refusal(
    *(({"rois": [[image, 0, 0, 1, 1]]}, ValueError, f"from 0 to 1, got {image} in row 0") for image in (-1, 2, 0.5)),
    *(({"levels": [level]}, ValueError, f"from 0 to 0, got {level} in row 0") for level in (-1, 1)),
)
@pytest.mark.backends("numpy", "cpu")
def test_the_host_refuses_an_absent_image_or_map(backend, refusal):
    assert_refused(refusal, geomops.roi_align, features=MAP, rois=ROIS, output_size=2)


@pytest.mark.backends("numpy", "cpu", "sim")
def test_the_features_decide_the_type(backend):
    expected = geomops.roi_align(MAP, ROIS, 2)
    for dtype in np.float16, np.float64, np.int64:
        assert_same(geomops.roi_align(MAP, ROIS.astype(dtype), 2), expected)
    for dtype in np.float64, np.uint8:
        assert_same(geomops.roi_align(MAP.astype(dtype), ROIS, 2), expected.astype(np.float64))
    assert_same(geomops.roi_align((MAP,), ROIS, np.array([2, 2]), sampling_ratio=-1, levels=[0]), expected)

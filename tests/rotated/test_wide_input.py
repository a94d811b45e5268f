"""float64 and large integers: the right answer on the host, and a refusal where a device would spoil it."""

import numpy as np

import geomops
from geomops._tools.cases.rotated.scenes import cars
from rotated import reference
from support.common import assert_same, each
from support.wide_input import ON_DEVICE, ON_HOST, refusal_of

PAIR = np.array([[0, 0, 0, 2, 2, 2, 0], [1, 0, 0, 2, 2, 2, 0]])  # their IoU is a third
SPOILED = {
    "degrees": PAIR * 1e-5 + [139.7, 35.6, 0, 0, 0, 0, 0],
    "metres_as_a_list": (PAIR * 0.3 + [512_000, 5_403_000, 0, 0, 0, 0, 0]).tolist(),
    "int64": PAIR + np.array([2**30, 0, 0, 0, 0, 0, 0]),
    "many_turns": PAIR + np.array([0, 0, 0, 0, 0, 0, 1e6 * np.pi]),
    "many_turns_that_float32_holds": PAIR + np.array([0, 0, 0, 0, 0, 0, 5_419_351]),  # 4e-8 from a half turn
    "too_large": PAIR * 2.0**50,
    "too_small": PAIR * 2.0**-40,
}


@ON_HOST
@each("boxes", SPOILED)
def test_on_the_host(backend, boxes):
    overlap = geomops.rotated_iou(boxes, boxes)
    assert overlap.dtype == np.float32
    np.testing.assert_allclose(overlap, [[1, 1 / 3], [1 / 3, 1]], rtol=1e-6)
    assert [geomops.rotated_nms(boxes, [1, 2], threshold).tolist() for threshold in (0.333, 0.334)] == [[1], [1, 0]]


@ON_HOST
def test_cars_on_a_map_and_at_an_altitude(backend, rng):
    for origin in [512_000.1, 5_403_000.1, 0, 0, 0, 0, 0], [0, 0, 6e6 + 0.1, 0, 0, 0, 0]:
        boxes = cars(rng, 15, columns=7) + np.array(origin)
        np.testing.assert_allclose(geomops.rotated_iou(boxes, boxes), reference.pairwise(boxes, boxes), atol=1e-7)


@ON_DEVICE
@each("boxes", SPOILED)
def test_on_a_device(backend, boxes):
    with refusal_of("boxes1"):
        geomops.rotated_iou(boxes, boxes)
    with refusal_of("boxes"):
        geomops.rotated_nms(boxes, [1, 2], 0.5)


@ON_DEVICE
def test_ordinary_input_is_rounded(backend, rng):
    boxes = cars(rng, 60, 30) + rng.random((60, 5)) + [2000, 0, 0, 0, 0]
    boxes[:3, 2] = 0, -1, np.nan
    narrow = boxes.astype(np.float32)
    assert_same(geomops.rotated_iou(boxes, boxes), geomops.rotated_iou(narrow, narrow))
    assert_same(geomops.rotated_nms(boxes, narrow[:, 0], 0.1), geomops.rotated_nms(narrow, narrow[:, 0], 0.1))


def test_an_area_is_never_float16(backend):
    box = np.float16([[500, 500, 300, 300, 0]])
    assert_same(geomops.rotated_iou(box, box, "overlap"), np.float32([[90_000]]))

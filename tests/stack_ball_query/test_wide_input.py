"""Ball query of float64 and large integers: the right answer on the host, and a refusal on a device."""

import geomops
from support.wide_input import ON_DEVICE, ON_HOST, refusal_of

NORTH = 5_403_000.123
# The second point is 0.9 from the centre, and the third 1.1.
BALL = [[0, 0, 0], [NORTH + 5, NORTH + 0.9, NORTH - 1.1], [0, 0, 0]], [[0, NORTH, 0]], [3], [1], 1, 2


@ON_HOST
def test_on_the_host(backend):
    assert geomops.stack_ball_query(*BALL).tolist() == [[1, 1]]
    assert geomops.stack_ball_query([[2**30 + 9, 2**30], [0, 0], [0, 0]], [[2**30, 0, 0]], [2], [1], 1, 1) == [[1]]
    assert geomops.stack_ball_query(*BALL[:4], 900, 2, min_radius=1).tolist() == [[0, 2]]


@ON_DEVICE
def test_on_a_device(backend):
    with refusal_of("xyz"):
        geomops.stack_ball_query(*BALL)


@ON_DEVICE
def test_squares_that_float32_cannot_hold(backend):
    for unit in 2.0**-80, 2.0**80:
        with refusal_of("xyz"):
            geomops.stack_ball_query([[unit], [0], [0]], [[0, 0, 0]], [1], [1], 2 * unit, 1)


@ON_DEVICE
def test_ordinary_input_is_rounded(backend, rng):
    points = rng.random((3, 99)) + NORTH
    assert geomops.stack_ball_query(points, points.T[:1], [99], [1], 500, 2).tolist() == [[0, 1]]

import numpy as np
import pytest

import geomops
from support.float64 import ON_HOST, UTM, each_frame, sites, squared_distances

pytestmark = [ON_HOST, pytest.mark.usefixtures("backend")]


def loop(points, count):
    gaps, samples = np.full(len(points), np.inf), []
    for _ in range(count):
        samples.append(gaps.argmax())
        gaps = np.minimum(gaps, squared_distances(points, points[samples[-1]]))
    return samples


@each_frame
@pytest.mark.parametrize(("clouds", "count", "samples"), [(20, 33, 9), (2, 2100, 100)])
def test_samples_are_a_float64_loop_s_whatever_else_is_in_the_batch(rng, frame, clouds, count, samples):
    points = frame.points(sites(rng, clouds, count))
    assert geomops.farthest_point_sample(points, samples).tolist() == [loop(cloud, samples) for cloud in points]


@pytest.mark.parametrize("spacing", [1, 0.1])
def test_ties_and_near_ties_on_a_lattice(rng, spacing):
    points = rng.integers(9, size=(600, 3)) * spacing + UTM
    assert geomops.farthest_point_sample(points, 200).tolist() == loop(points, 200)

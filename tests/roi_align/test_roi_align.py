"""RoIAlign and its gradient on every back end: near a naive loop in float64, and with the NumPy statement's bits."""

import numpy as np
import pytest

import geomops
from geomops._tools.cases.roi_align.scenes import backward, channels_last, feature_map, regions
from roi_align import reference
from support.common import HALF_TYPES, assert_same, each, remembered

KINDS = each("turned", {"upright": False, "turned": True})
ORDERS = each("last", {"nchw": False, "channels_last": True})
NAN, INF = float("nan"), float("inf")


def both_ways(maps, rois, gradient, last=False, **options):
    maps = [*map(channels_last, maps)] if last else maps
    shapes = [each.shape for each in maps]
    out = geomops.roi_align(maps, rois, gradient.shape[2:], **options)
    return out, *backward(gradient, rois, shapes, last=last, **options)


@remembered
def stated(maps, rois, gradient, **options):
    return both_ways(maps, rois, gradient, backend="numpy", **options)


def assert_right(rng, maps, rois, size, last=False, tolerance=1e-4, **options):
    gradient = feature_map(rng, len(rois), maps[0].shape[1], *size).astype(maps[0].dtype)
    actual = both_ways(maps, rois, gradient, last, **options)
    assert_same(actual, stated(maps, rois, gradient, **options))
    if tolerance is not None:
        out = reference.roi_align(maps, rois, size, **options)
        for ours, exact in zip(actual, [out, *reference.gradients(gradient, [m.shape for m in maps], rois, **options)]):
            np.testing.assert_allclose(ours.astype(float), exact, rtol=0, atol=tolerance * np.abs(exact).max(initial=0))
    return actual


def test_by_hand(backend):
    ramp = np.arange(16, dtype=np.float32).reshape(1, 1, 4, 4)
    assert geomops.roi_align(ramp, [[0, 0, 0, 4, 4]], 2).tolist() == [[[[2.5, 4.5], [10.5, 12.5]]]]
    assert geomops.roi_align(ramp, [[0, 0, 0, 4, 4]], 1, spatial_scale=0.5, aligned=False).item() == 5
    quarter_turn = geomops.roi_align(ramp, [[0, 2, 2, 4, 4, np.pi / 2]], 4)
    np.testing.assert_allclose(quarter_turn[0, 0], np.rot90(ramp[0, 0]), atol=1e-5)


@KINDS
@pytest.mark.parametrize("aligned", [False, True])
@pytest.mark.parametrize("ratio", [0, 1, 3])
def test_options(backend, rng, turned, aligned, ratio):
    rois, options = regions(rng, 12, 2, 26, 40, turned), {"sampling_ratio": ratio, "aligned": aligned}
    for channels in 2, 8:
        assert_right(rng, [feature_map(rng, 2, channels, 13, 20)], rois, (3, 4), spatial_scale=0.5, **options)


@KINDS
@ORDERS
def test_channels(backend, rng, turned, last):
    rois = regions(rng, 3, 2, 9, 10, turned)
    for channels in 1, 3, 4, 7, 8, 9, 16, 17, 63, 64, 65, 136, 255, 256, 257, 528:
        assert_right(rng, [feature_map(rng, 2, channels, 9, 10)], rois, (2, 3), last)


@ORDERS
@pytest.mark.parametrize("channels", [1, 8, 256])
def test_maps_around_the_edges_of_tiles_and_strips(backend, rng, channels, last):
    wide = [(2, 239), (1, 240), (3, 241), (2, 500)] if channels < 256 else []
    for height, width in [(1, 1), (1, 7), (9, 1), (8, 8), (7, 17), (33, 15), (2, 32), (3, 33), (5, 65), *wide]:
        rois = np.float32([[0, 0, 0, width, height], *regions(rng, 2, 1, height, width)])
        assert_right(rng, [feature_map(rng, 1, channels, height, width)], rois, (2, 3), last)


@KINDS
@pytest.mark.parametrize("channels", [1, 8, 256])
def test_output_sizes(backend, rng, turned, channels):
    features, rois = feature_map(rng, 1, channels, 6, 20), regions(rng, 2, 1, 6, 20, turned)
    many = [(1, 65), (2, 257), (1, 513)] if channels < 256 else [(1, 70)]
    for size in (1, 1), (15, 1), (16, 2), (17, 3), (33, 1), (1, 16), (2, 17), *many:
        assert_right(rng, [features], rois, size, last=size[0] % 2 == 0)


@KINDS
@ORDERS
def test_a_pyramid(backend, rng, turned, last):
    maps = [feature_map(rng, 3, 16, 40 // step, 48 // step) for step in (1, 2, 4, 8)]
    rois, levels = regions(rng, 14, 2, 40, 48, turned), rng.choice([0, 1, 3], 14).astype(np.int32 if last else np.int64)
    options = {"spatial_scale": (1, 1 / 2, 1 / 4, 1 / 8), "levels": levels}
    _, *gradients = assert_right(rng, maps, rois, (3, 3), last, **options)
    assert not gradients[2].any() and not any(each[2].any() for each in gradients)  # a map and an image without regions


@pytest.mark.parametrize("sort", [False, True])
def test_more_regions_than_are_on_chip(backend, rng, sort):
    rois = regions(rng, 1700, 2, 3, 2)
    rois[:, [1, 3]] += rng.integers(40, size=(1700, 1))
    rois = rois[np.argsort(rois[:, 0])] if sort else rois
    assert_right(rng, [feature_map(rng, 2, 8, 3, 40)], rois, (1, 1), last=True)


@KINDS
@ORDERS
@pytest.mark.parametrize("dtype", HALF_TYPES)
def test_half_types_are_rounded_once(backend, rng, turned, last, dtype):
    for channels in 1, 70:
        features, rois = feature_map(rng, 2, channels, 11, 13).astype(dtype), regions(rng, 9, 2, 11, 13, turned)
        gradient = feature_map(rng, 9, channels, 3, 3).astype(dtype)
        wide = stated([features.astype(np.float32)], rois, gradient.astype(np.float32))
        assert_same(both_ways([features], rois, gradient, last), tuple(each.astype(dtype) for each in wide))


@KINDS
@ORDERS
@pytest.mark.backends("numpy", "cpu")
def test_float64(backend, rng, turned, last):
    features, rois = rng.normal(size=(2, 9, 11, 13)), regions(rng, 9, 2, 33, 39, turned).astype(float)
    assert_right(rng, [features], rois, (3, 3), last, tolerance=1e-13, spatial_scale=1 / 3)


def test_the_number_of_samples_is_exact(backend):
    """In float32, 21 times 1/7 is above 3. With a pixel for each sample, a bin is its pixels' plain mean."""
    for bins, samples in (7, 3), (7, 6), (3, 5), (14, 3), (28, 7), (11, 13):
        side = bins * samples
        comb = np.float32(np.arange(side) % samples == 0).reshape(1, 1, 1, side)
        exact, longer = geomops.roi_align(comb, np.float32([[0, 0, 0, side, 1], [0, 0, 0, side + 1e-3, 1]]), (1, bins))
        np.testing.assert_allclose(exact, 1 / samples, rtol=1e-4)
        assert abs(longer[0, 0, 1] - 1 / samples) > 1e-3


def test_a_mask_that_covers_half_a_bin_reaches_one_half(backend):
    for samples in range(2, 100, 2):
        mask = np.float32(np.arange(samples) < samples // 2).reshape(1, 1, 1, -1)
        assert 0.5 <= geomops.roi_align(mask, np.float32([[0, 0, 0, samples, 1]]), 1).item() < 0.5 + 1e-7


@pytest.mark.parametrize("ratio", [0, 2])
@pytest.mark.parametrize("channels", [1, 8])
def test_points_inverted_regions_and_the_border(backend, rng, channels, ratio):
    flat, inverted = [[3, 3, 3, 3], [1, 2, 6, 2]], [[7, 1, 2, 6], [1, 9, 6, -3], [9, 9, 0, 0]]
    outside = [[-1, -1, 1, 1], [-1.25, 0, 0.75, 2], [7, 7, 9, 9], [7.25, 0, 9.25, 2], [20, 0, 30, 5], [-9, -9, 17, 17]]
    rois = np.float32([[0, *box] for box in flat + inverted + outside])
    assert_right(rng, [feature_map(rng, 1, channels, 8, 8)], rois, (2, 2), sampling_ratio=ratio)


@KINDS
@pytest.mark.parametrize("channels", [1, 8])
def test_a_huge_region_costs_only_its_samples_on_the_map(backend, rng, turned, channels):
    """There are 10^12 to 10^18 samples. The 9 x 9 or so that are within a pixel of the map have weight."""
    sides = np.float32([1e6, 1e7, 1e9])
    rois = np.float32([[0, 4, 4, side, side, 0.5] if turned else [0, -8, -8, side, side] for side in sides])
    ones = np.ones((1, channels, 8, 8), np.float32)
    out, _ = assert_right(rng, [ones], rois, (3, 3), tolerance=None)
    np.testing.assert_allclose(out[0, 0].sum() * (sides[0] / 3) ** 2, 81, rtol=0.25)


@KINDS
def test_a_region_that_is_not_finite_gives_zeros_and_no_gradient(backend, rng, turned):
    good = np.float32([0, 3, 3, 6, 6, 1][: 5 + turned])
    rois = np.float32([np.where(np.arange(len(good)) == i, bad, good) for i in range(len(good)) for bad in (NAN, -INF)])
    rois = np.float32([*rois, good * 1e30])
    for ratio in 0, 2:
        options = {"sampling_ratio": ratio, "aligned": ratio == 0, "tolerance": None}
        assert not any(
            each.any() for each in assert_right(rng, [feature_map(rng, 1, 8, 9, 9)], rois, (2, 2), **options)
        )


@pytest.mark.backends("sim", "npu")
def test_on_a_device_an_absent_image_or_map_gives_zeros(backend, rng):
    rois = np.float32([[image, 0, 0, 5, 5] for image in (-1, 2, 0.5, 3e9, 0, 0, 0)])
    options = {"levels": np.array([0, 0, 0, 0, -1, 2, 2**32]), "spatial_scale": (1, 1)}
    results = both_ways([feature_map(rng, 2, 8, 6, 6)] * 2, rois, feature_map(rng, 7, 8, 2, 2), **options)
    assert not any(each.any() for each in results)


@KINDS
@pytest.mark.parametrize("channels", [1, 8])
def test_a_nan_spoils_only_the_bins_that_read_it(backend, turned, channels):
    features = np.ones((1, channels, 8, 8), np.float32)
    features[0, 0, 2, 4] = NAN
    rois = np.float32([[0, 4, 4, 8, 8, 0] if turned else [0, 0, 0, 8, 8]])
    assert np.argwhere(np.isnan(geomops.roi_align(features, rois, 4))).tolist() == [[0, 0, 1, 2]]


def test_nothing_to_do(backend, rng):
    features, rois = feature_map(rng, 2, 3, 4, 5), np.float32([[1, 0, 0, 3, 3]])
    assert geomops.roi_align(features, [], 2).shape == (0, 3, 2, 2)
    assert_right(rng, [features], rois[:0], (2, 2))
    assert_right(rng, [features[:, :0]], rois, (2, 2))
    for maps, size in ([features[:, :, :0]], (2, 2)), ([features], (0, 2)):
        assert not any(each.any() for each in assert_right(rng, maps, rois, size, tolerance=None))


@KINDS
@ORDERS
@pytest.mark.backends("cpu")
def test_threads_change_no_bit(backend, rng, turned, last, four_threads):
    arguments = (
        [feature_map(rng, 2, 130, 20, 30)],
        regions(rng, 200, 2, 20, 30, turned),
        feature_map(rng, 200, 130, 7, 7),
    )
    shared = both_ways(*arguments, last)
    geomops.set_num_threads(1)
    assert_same(both_ways(*arguments, last), shared)

"""Every operator takes its input as users hold it. The cases are the sample calls; see sampling.py."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import geomops
from support.common import CONTAINERS, FLOAT_TYPES, LAYOUTS, assert_same, each
from support.sampling import each_sample, makers, parts

NOT_OPERATORS = {"available_backends", "set_num_threads"}
installed = pytest.mark.backends("numpy", "cpu", "sim", "npu")


def coordinate_sets(sample):
    """Scores, which NMS takes beside its boxes, have a type of their own, and so have the features of regions."""
    alone = any(word in sample.call.func.__name__ for word in ("nms", "suppression", "roi"))
    return [] if alone else [array for array in sample.call.args[:2] if getattr(array, "dtype", 0) == np.float32]


def test_every_public_function_has_a_sample():
    functions = {name for name in geomops.__all__ if not isinstance(getattr(geomops, name), type)} - NOT_OPERATORS
    assert functions == {make().call.func.__name__ for make in makers("calls").values()}


@each_sample()
def test_a_sample_depends_on_its_data(make):
    """Or else the suites that compare its results would show nothing."""
    with pytest.raises(AssertionError):
        assert_same(make(seed=1)(), make()())


@each_sample()
@pytest.mark.backends("cpu", "sim")
@pytest.mark.parametrize("dtype", FLOAT_TYPES)
def test_back_ends_agree(backend, make, dtype):
    for n in 0, 1, 70:
        assert_same(make(n).in_type(dtype)(), make(n).in_type(dtype)(backend="numpy"))


@each_sample()
@installed
def test_layouts(backend, make):
    for dtype in np.float32, np.float16:
        expected = make().in_type(dtype)()
        for name, layout in LAYOUTS.items():
            assert_same(make().in_type(dtype).with_inputs(layout)(), expected, name)


@each_sample()
@installed
def test_containers(backend, make):
    expected = make()()
    for name, container in CONTAINERS.items():
        assert_same(make().with_inputs(container)(), expected, name)


@each_sample()
@installed
def test_float64_and_lists_give_what_float32_does_but_for_rounding(backend, make):
    wide = make().in_type(np.float64)()
    for actual, expected in zip(parts(wide), parts(make()())):
        np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=1e-5)
    assert_same(make().with_inputs(np.ndarray.tolist)(), wide)


@pytest.mark.parametrize(
    "make", [pytest.param(make, id=name) for name, make in makers("calls").items() if len(coordinate_sets(make())) == 2]
)
@pytest.mark.backends("numpy", "cpu", "sim")
def test_the_wider_of_two_sets_decides_and_a_list_follows(backend, make):
    def called(*conversions):
        sample = make().in_type(np.float16).converted(lambda a: a.astype(np.float32) if a.dtype == np.float16 else a)
        converters = dict(zip(map(id, coordinate_sets(sample)), conversions))
        return sample.with_inputs(lambda array: converters.get(id(array), np.asarray)(array))()

    narrow, wide = called(np.float32, np.float32), called(np.float64, np.float64)
    for other in np.float16, np.ndarray.tolist:
        assert_same(called(np.float32, other), narrow)
        assert_same(called(other, np.float32), narrow)
        assert_same(called(np.float64, other), wide)
    assert_same(called(np.float16, np.ndarray.tolist), narrow)
    assert_same(called(np.float32, np.float64), wide)


@each_sample()
@pytest.mark.backends("cpu")
@each("wrap", {"array": np.array, "matrix": lambda x: np.array([[x]]), "scalar": lambda x: np.array(x)[()]})
def test_numbers_in_any_form(backend, make, wrap):
    assert_same(make().converted(wrap, (int, float))(), make()())


@each_sample()
@installed
def test_inputs_are_left_alone_and_results_own_their_memory(backend, make):
    """A view of a larger buffer would keep all of it alive."""
    sample = make()
    result = parts(sample())
    for given, fresh in zip(sample.arguments(), make().arguments()):
        if given is not sample.call.keywords.get("out"):
            assert_same(given, fresh)
            assert not any(np.may_share_memory(given, array) for array in result)
    assert all(array.base is None or array.base.nbytes == array.nbytes for array in result)


@installed
def test_calls_from_many_threads(backend):
    def samples():
        return [make(9, seed=seed) for seed in range(4) for make in makers("calls").values()]

    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda sample: sample(), samples()))
    for sample, result in zip(samples(), results):
        assert_same(result, sample())

"""`torch.compile` as users call it, where a graph may break and Dynamo then goes on into whatever is called."""

from pathlib import Path

import numpy as np
import pytest
from torch._dynamo.convert_frame import register_bytecode_hook

import geomops
import torch
from support.common import assert_same
from support.sampling import SIZE, each_sample, makers, parts
from support.tensor_samples import GROUPS, as_arrays, on

PACKAGE = Path(geomops.__file__).parent
SIZES = SIZE, SIZE, 7, 70, 0


def with_listed_counts(sample):
    return sample.converted(lambda array: array.tolist() if array.dtype.kind == "i" and array.size else array)


HOLDERS = {
    "tensors": lambda sample: on("cpu", sample),
    "arrays": lambda sample: sample,
    "lists": lambda sample: on("cpu", with_listed_counts(sample)),
}


@pytest.fixture(autouse=True)
def no_tracer_enters_the_runtime():
    """Dynamo may see only the checks of scalars, and the function that stops it."""
    torch.compiler.reset()
    entered = set()
    with register_bytecode_hook(lambda code, _: entered.add(Path(code.co_filename))):
        yield
    below = {path.name for path in entered if path.parent in (PACKAGE / "_runtime", PACKAGE / "_core")}
    assert below <= {"untraced.py"}


def assert_compiles(make, hold, sizes, **options):
    function = make().call.func

    @torch.compile(**options)
    def compiled(arguments, keywords):
        return function(*arguments, **keywords)

    for seed, n in enumerate(sizes):
        sample = hold(make(n, seed=seed))
        actual, expected = compiled(sample.call.args, sample.call.keywords), hold(make(n, seed=seed))()
        assert type(actual) is type(expected)
        if not isinstance(parts(expected)[0], np.ndarray):
            actual, expected = as_arrays(actual), as_arrays(expected)
        if options or not sample.built_ins:
            assert_same(actual, expected, f"n = {n}")
        else:  # inductor may fuse, and so round, torch's own operations differently
            torch.testing.assert_close(actual, expected)


@each_sample(*GROUPS)
def test_on_tensors(make):
    assert_compiles(make, HOLDERS["tensors"], SIZES, backend="aot_eager")


@each_sample()
def test_on_arrays(make):
    assert_compiles(make, HOLDERS["arrays"], SIZES, backend="eager")


@each_sample(where=lambda sample: {"i", "f"} <= {array.dtype.kind for array in sample.arguments()})
@pytest.mark.parametrize("fullgraph", [False, True])
def test_with_counts_and_labels_as_lists(make, fullgraph):
    assert_compiles(make, HOLDERS["lists"], [9, 9, 7], backend="aot_eager", fullgraph=fullgraph)


def test_on_arrays_that_the_compiled_function_makes():
    def kept(boxes, scores):
        return boxes[geomops.nms(boxes * 2, scores + 1, 0.5)] + 1

    boxes, scores = np.float32([[0, 0, 10, 10], [0, 0, 10, 8], [20, 20, 30, 30]]), np.float32([0.9, 0.8, 0.7])
    assert torch.compile(kept, backend="eager")(boxes, scores).tolist() == [[1, 1, 11, 11], [21, 21, 31, 31]]


ONE_FOR_EACH_FUNCTION = {make().call.func.__name__: make for make in reversed(makers("calls").values())}


@pytest.mark.parametrize("name", ONE_FOR_EACH_FUNCTION)
def test_with_no_arguments_at_all(name):
    assert_compiles(ONE_FOR_EACH_FUNCTION[name], HOLDERS["tensors"], [SIZE, 7])


@each_sample("drop_ins")
@pytest.mark.exhaustive
def test_drop_ins_with_no_arguments_at_all(make):
    assert_compiles(make, HOLDERS["tensors"], [SIZE, 7])

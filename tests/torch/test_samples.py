"""The sample calls on CPU tensors: eager, under opcheck, compiled and exported."""

import inspect

import numpy as np
import pytest
from torch.export import Dim

import geomops
import torch
from support.common import STRIDED_LAYOUTS, assert_same
from support.sampling import SIZE, each_sample, makers, parts
from support.tensor_samples import GROUPS, TYPES, Model, as_arrays, assert_same_tensors, on, operator_calls, tensors_of

SAMPLES = makers(*GROUPS)


def first_callers():
    """For each operator, the first sample that calls it."""
    return {operator: make for make in reversed(SAMPLES.values()) for operator, _ in operator_calls(on("cpu", make()))}


def test_every_drop_in_has_a_sample():
    functions = [make().call.func for make in makers("drop_ins").values()]
    sampled = {function if inspect.isroutine(function) else type(function) for function in functions}
    public = [name for name in geomops.torch.__all__ if not name.startswith(("register", "report"))]
    assert [name for name in public if getattr(geomops.torch, name) not in sampled] == []


def test_every_operator_has_a_sample():
    registered = {name for name in torch._C._dispatch_get_all_op_names() if name.startswith("geomops::")}
    assert registered == {operator.name() for operator in first_callers()}


@each_sample()
@pytest.mark.backends("numpy", "cpu", "sim")
def test_tensors_give_what_arrays_give(backend, make):
    for dtype in *TYPES, np.float64:
        sample = make().in_type(dtype).with_inputs(STRIDED_LAYOUTS["columns"])
        assert_same(as_arrays(on("cpu", sample)()), parts(sample()), dtype)


@each_sample(*GROUPS)
def test_views_give_what_plain_tensors_give(make):
    expected = on("cpu", make())()
    for name, layout in STRIDED_LAYOUTS.items():
        assert_same_tensors(on("cpu", make().with_inputs(layout))(), expected, name)


@each_sample(*GROUPS)
def test_inference_mode_and_the_dispatcher_change_nothing(make):
    """Plain CPU tensors take a short cut, which autocast turns off."""
    expected = on("cpu", make())()
    for mode in torch.inference_mode(), torch.autocast("cpu"):
        with mode:
            assert_same_tensors(on("cpu", make())(), expected, mode)


@pytest.mark.parametrize("n", [0, 9])
@pytest.mark.parametrize(
    ("operator", "make"), [pytest.param(*pair, id=pair[0].name()) for pair in first_callers().items()]
)
def test_opcheck(operator, make, n):
    differentiable = torch._C._dispatch_has_kernel_for_dispatch_key(operator.name(), "Autograd")

    def leaf(value):
        if isinstance(value, list):
            return [*map(leaf, value)]
        wanted = differentiable and torch.is_tensor(value) and value.is_floating_point()
        return value.detach().requires_grad_() if wanted else value

    for called, arguments in operator_calls(on("cpu", make(n))):
        if called is operator:
            names = (argument.name for argument in operator._schema.arguments)
            leaves = tuple(value if name == "rois" else leaf(value) for name, value in zip(names, arguments))
            assert set(torch.library.opcheck(operator, leaves).values()) == {"SUCCESS"}


def assert_serves(function, make, *sizes):
    for n in sizes:
        assert_same_tensors(function(*tensors_of(on("cpu", make(n)))), on("cpu", make(n))(), f"n = {n}")


@each_sample(*GROUPS)
def test_one_compiled_graph_serves_every_size(make):
    torch.compiler.reset()
    compiled = torch.compile(Model(on("cpu", make())), fullgraph=True, dynamic=True, backend="aot_eager")
    with torch._dynamo.config.patch(error_on_recompile=True):
        assert_serves(compiled, make, SIZE, 7, 70)


@each_sample("drop_ins")
def test_drop_ins_compile_for_size_0(make):
    """torch always compiles that size apart. For the operators themselves, opcheck does this."""
    torch.compiler.reset()
    assert_serves(torch.compile(Model(on("cpu", make())), fullgraph=True, backend="eager"), make, 0)


@each_sample(*GROUPS)
@pytest.mark.parametrize("strict", [False, True])
def test_one_exported_program_serves_every_size(make, strict):
    sample = on("cpu", make())
    shapes = tuple(
        [Dim.STATIC if size == other else Dim.DYNAMIC for size, other in zip(tensor.shape, larger.shape)]
        for tensor, larger in zip(tensors_of(sample), make(70).arguments())
    )
    program = torch.export.export(Model(sample), tuple(tensors_of(sample)), dynamic_shapes=(shapes,), strict=strict)
    assert_serves(program.module(), make, 70, 1, 0)

"""The sample calls on NPU tensors, through the `npu` back end, into the simulated kernels."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import torch
from support.common import STRIDED_LAYOUTS
from support.sampling import SIZE, each_sample, parts
from support.tensor_samples import GROUPS, TYPES, assert_same_tensors, on

each_without_built_ins = each_sample(*GROUPS, where=lambda sample: not sample.built_ins)


@each_without_built_ins
@pytest.mark.parametrize("n", [0, SIZE])
def test_the_cpus_answer_without_leaving_the_device(probes, make, n):
    sample = on("npu", make(n))
    probes.reset()
    result = sample()
    reads = probes.synchronizations, probes.bytes_to_host
    assert reads == ((1, 8) if sample.selects else (0, 0)) or (n, reads) == (0, (0, 0))
    assert {tensor.device for tensor in parts(result)} == {torch.device("npu:0")}
    assert_same_tensors(result, on("cpu", make(n))())


@each_sample(where=lambda sample: not sample.built_ins)
@pytest.mark.parametrize("dtype", TYPES)
def test_views_and_half_types_need_no_built_in_kernel(make, dtype):
    expected = on("cpu", make().in_type(dtype))()
    for name in "offset", "columns", "transposed":
        assert_same_tensors(on("npu", make().in_type(dtype).with_inputs(STRIDED_LAYOUTS[name]))(), expected, name)


@each_without_built_ins
def test_a_second_device_from_a_new_thread(make):
    with ThreadPoolExecutor(1) as pool:
        result = pool.submit(on("npu:1", make())).result()
    assert {tensor.device for tensor in parts(result)} == {torch.device("npu:1")}
    assert_same_tensors(result, on("cpu", make())())

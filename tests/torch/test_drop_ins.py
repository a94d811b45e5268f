"""What holds for every drop-in of the detection packages. tests/ports has their values."""

import sys
from types import SimpleNamespace

import pytest
from torch.profiler import profile
from torch.testing import assert_close

import geomops
import torch
from geomops.torch._compat import _gathering, _replacing, _rotated, mmcv, mmdet, mmdet3d, pcdet
from geomops.torch._compat.mmcv import solids
from support.drop_ins import cases, each_drop_in, prepared


def test_every_drop_in_has_a_case(monkeypatch):
    served = {}
    for package in mmcv, mmdet, mmdet3d, pcdet:
        monkeypatch.setattr(package, "replace", served.update)
        for other in (
            "do_without",
            "leave_out",
            "stand_in_for_pcdets_version",
            "register_spconv_if_supported",
            "load_either_layout",
        ):
            monkeypatch.setattr(package, other, lambda *_, **__: None, raising=False)
    monkeypatch.setitem(sys.modules, "mmdet3d.models.layers.spconv", SimpleNamespace(IS_SPCONV2_AVAILABLE=False))
    geomops.torch.register_mmdet3d()
    geomops.torch.register_pcdet()
    known = {case.function for case in cases().values()} | {_rotated.rotate_iou_gpu_eval}  # which takes no tensors
    assert len(served) > 60 and [name for name, function in served.items() if function not in known] == []


@each_drop_in
def test_it_has_a_gradient_just_where_the_original_has(name):
    case = prepared(name, "cpu")
    gradients = case.backward(case.forward())
    assert any(gradient.any() for gradient in gradients) == bool(gradients) == case.gradient


@each_drop_in
@pytest.mark.parametrize(
    ("options", "sizes"),
    [
        pytest.param({"backend": "eager"}, [23], id="traced"),
        pytest.param({}, [23, 23, 14], id="with no arguments", marks=pytest.mark.exhaustive),
    ],
)
def test_compiled_it_gives_the_same(name, options, sizes):
    torch.compiler.reset()
    compiled = torch.compile(_replacing.with_fallback(name, cases()[name].function, original=None), **options)
    for n in sizes:
        case, twin = prepared(name, "cpu", n), prepared(name, "cpu", n)
        results, expected = case.forward(compiled), twin.forward()
        assert_close((results, case.backward(results)), (expected, twin.backward(expected)), rtol=1e-4, atol=1e-4)


def peak_bytes(call):
    """Of torch's tensors, while it runs."""
    with profile(profile_memory=True) as trace:
        result = call()
    events = sorted((event for event in trace.profiler.kineto_results.events()), key=lambda event: event.start_ns())
    changes = [event.nbytes() for event in events if event.name() == "[memory]"]
    return result, int(torch.tensor(changes).cumsum(0).max())


def rows(below, *shape):
    return torch.randint(below, shape, dtype=torch.int32)


LAYERS = {  # of PointRCNN and PV-RCNN
    "grouping": lambda: (_gathering.group, torch.rand(1, 96, 4096), rows(4096, 1, 1024, 32)),
    "stacked grouping": lambda: (
        _gathering.group_stacked,
        torch.rand(16384, 32),
        torch.tensor([16384]),
        rows(16384, 4096, 16),
        torch.tensor([4096]),
    ),
    "interpolation": lambda: (
        _gathering.interpolate,
        torch.rand(1, 256, 4096),
        rows(4096, 1, 16384, 3),
        torch.rand(1, 16384, 3),
    ),
    "pooling": lambda: (
        solids.roipoint_pool3d,
        torch.rand(1, 16384, 3),
        torch.rand(1, 16384, 130),
        torch.rand(1, 128, 7),
    ),
}


@pytest.mark.filterwarnings("ignore:.*Profiler clears events")
@pytest.mark.parametrize("name", LAYERS)
def test_reading_by_index_peaks_below_twice_its_result(name):
    function, *arguments = LAYERS[name]()
    result, peak = peak_bytes(lambda: function(*arguments))
    size = (result[0] if isinstance(result, tuple) else result).nbytes
    assert size <= peak <= 2 * size


@pytest.mark.parametrize("name", [name for name in cases() if name.startswith("_gathering") or "roipoint" in name])
def test_reading_in_parts_changes_no_bit(name, monkeypatch):
    case = prepared(name, "cpu")
    expected = case.forward()
    expected += case.backward(expected)
    monkeypatch.setattr(_gathering, "_SMALL", 1)
    results = case.forward()
    assert_close(results + case.backward(results), expected, rtol=0, atol=0)


def test_reading_by_index_has_all_derivatives():
    features, weight = torch.rand(2, 2, 4, dtype=torch.float64, requires_grad=True), torch.rand(2, 3, 3)
    indices = rows(4, 2, 3, 3)
    for read in lambda x: _gathering.group(x, indices), lambda x: _gathering.interpolate(x, indices, weight):
        assert torch.autograd.gradcheck(read, features, check_forward_ad=True, check_batched_grad=True)
        assert torch.autograd.gradgradcheck(read, features)
        assert_close(torch.vmap(read)(torch.stack([features, -features]))[1], -read(features))

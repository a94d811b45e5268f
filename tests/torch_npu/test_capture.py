"""The sample calls in ACL graphs: `torch.npu.graph`, and `torch.compile(backend="npugraph_ex")`."""

import ctypes

import pytest

import geomops
import torch
from support.sampling import each_sample, parts
from support.tensor_samples import GROUPS, Model, assert_same_tensors, on, peek, tensors_of
from support.torch_references import random_boxes

each_fixed_shape = each_sample(*GROUPS, where=lambda sample: not sample.built_ins and not sample.selects)
each_selection = each_sample(*GROUPS, where=lambda sample: not sample.built_ins and sample.selects)


def fill_graph_memory(byte):
    """All that graphs hold: their results, and the workspaces that their calls have given back."""
    torch.npu.synchronize()
    segments = [segment for segment in torch.npu.memory_snapshot() if tuple(segment["segment_pool_id"]) != (0, 0)]
    assert segments
    for segment in segments:
        address, size = ctypes.c_void_p(segment["address"]), ctypes.c_size_t(segment["total_size"])
        assert ctypes.CDLL("libascendcl.so").aclrtMemset(address, size, byte, size) == 0


@each_fixed_shape
def test_nothing_runs_during_capture_and_replays_take_new_data(make):
    sample, graph = on("npu", make()), torch.npu.NPUGraph()
    with torch.npu.graph(graph):
        result = sample()
        before = [peek(tensor) for tensor in parts(result)]
    torch.npu.synchronize()
    assert [peek(tensor) for tensor in parts(result)] == before

    for seed, dirt in (1, 0xFF), (2, 0x01), (3, None):
        new = on("cpu", make(seed=seed))
        for tensor, values in zip(tensors_of(sample), tensors_of(new)):
            tensor.copy_(values)
        if dirt and "out" not in sample.call.keywords:
            fill_graph_memory(dirt)
        graph.replay()
        assert_same_tensors(result, new(), f"seed {seed}")


@each_fixed_shape
def test_npugraph_ex(probes, make):
    torch.compiler.reset()
    compiled = torch.compile(Model(on("npu", make())), backend="npugraph_ex", fullgraph=True, dynamic=False)
    for seed in range(3):
        replays = probes.replays
        assert_same_tensors(compiled(*tensors_of(on("npu", make(seed=seed)))), on("cpu", make(seed=seed))())
    assert probes.replays == replays + 1


@each_selection
def test_a_selection_is_refused_and_the_capture_goes_on(make):
    sample, graph, boxes = on("npu", make()), torch.npu.NPUGraph(), torch.tensor([[0.0, 0, 1, 1]]).npu()
    with torch.npu.graph(graph):
        with pytest.raises(RuntimeError, match="padded=True"):
            sample()
        overlap = geomops.iou(boxes, boxes)
    graph.replay()
    assert overlap.item() == 1


def test_npugraph_ex_leaves_a_selection_between_graphs(probes):
    def function(boxes, scores):
        return geomops.iou(boxes, boxes), geomops.nms(boxes, scores, 0.3)

    torch.compiler.reset()
    compiled, replays = torch.compile(function, backend="npugraph_ex", dynamic=False), probes.replays
    for seed in range(3):
        boxes, scores = random_boxes(30, seed=seed), torch.arange(30.0)
        assert_same_tensors(compiled(boxes.npu(), scores.npu()), function(boxes, scores))
    assert probes.replays > replays


def test_the_shim_refuses_to_read_a_tensor_during_capture():
    """So the tests above would fail if a call did."""
    count = torch.ones(1).npu()
    with torch.npu.graph(torch.npu.NPUGraph()), pytest.raises(RuntimeError, match="107027"):
        count.item()

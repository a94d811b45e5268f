"""Real torchair converts the sample calls, and a stand-in for GE runs the nodes on the simulator."""

import sys
from functools import partial
from unittest import mock

import pytest

import geomops
import torch
from op_graph import ge
from support.common import each
from support.sampling import Sample, makers, parts
from support.tensor_samples import GROUPS, Model, assert_same_tensors, on, tensors_of

F32 = torch.float32
# The samples whose operators op_graph has.
CONVERTED = [
    *("iou-pairwise", "iou-aligned", "iou-ciou", "iou-distance_box_iou", "iou-box_iou"),
    *("nms-onnx_padded", "nms-labelled_padded", "nms-limited_padded"),
    *("stack_ball_query-two_clouds", "stack_ball_query-hollow"),
]
SAMPLES = makers(*GROUPS)
FIELDS = {"Int": "i", "Float": "f", "Bool": "b", "String": "s", "ListFloat": "list"}


@pytest.fixture(scope="module")
def convert(tmp_path_factory):
    """Gives the one node of ours that torchair makes of a sample. Its native half, which needs GE, is replaced."""
    native = mock.MagicMock(TorchNpuGraphBase=mock.MagicMock)
    native.get_registered_ir_def = lambda kind: ("SUCCESS" if kind in ge.PROTOTYPES else "ERROR", [], [], [])
    native.check_cann_compat.return_value = ""
    for package in "torchair", "torch_npu.dynamo.torchair":
        sys.modules.update({f"{package}.core.{module}": native for module in ("_torchair", "_npu_graph_executor")})
    geomops.torch.register_torchair()
    geomops.torch.register_torchair()

    import torchair
    from torchair._ge_concrete_graph.ge_ir_pb2 import ModelDef

    def convert(sample, dynamic=False):
        folder = tmp_path_factory.mktemp("export")
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(folder)
            torchair.dynamo_export(*tensors_of(sample), model=Model(sample), export_path=str(folder), dynamic=dynamic)
        (graph,) = ModelDef.FromString(native.export.call_args.args[0]).graph
        (node,) = (op for op in graph.op if op.type in ge.PROTOTYPES)
        return node, {f"{op.name}:0": op.attr["index"].i for op in graph.op if op.type == "Data"}

    return convert


def runnable(node, data, sample):
    """The node for the stand-in, and its inputs. It must follow its prototype."""
    prototype = ge.PROTOTYPES[node.type]
    assert [each.name for each in node.input_desc] == prototype.inputs
    assert [each.name for each in node.output_desc] == prototype.outputs
    assert {name for name in node.attr if not name.startswith("_")} == set(prototype.attributes)
    values = {}
    for name, kind in prototype.attributes.items():
        assert node.attr[name].WhichOneof("value") == FIELDS[kind]
        value = getattr(node.attr[name], FIELDS[kind])
        values[name] = value.decode() if kind == "String" else list(value.f) if kind == "ListFloat" else value
    return ge.Node(node.type, **values), [tensors_of(sample)[data[name]] if name else None for name in node.input]


def test_every_prototype_has_a_class():
    assert len(ge.PROTOTYPES) == 4
    assert all(ge.LIBRARY.IsRegistered(kind.encode()) for kind in ge.PROTOTYPES)


@pytest.mark.parametrize("name", CONVERTED)
def test_a_converted_call_runs_by_itself_and_replayed(convert, name):
    make = SAMPLES[name]
    converted = convert(on("cpu", make()))
    for n in 0, 70:  # as in a dynamic graph
        sample, expected = on("npu", make(n)), parts(on("cpu", make(n))())
        node, inputs = runnable(*converted, sample)
        specs = [None if tensor is None else (tensor.shape, tensor.dtype) for tensor in inputs]
        assert node.infer(*specs) == [(tensor.shape, tensor.dtype) for tensor in expected]
        assert_same_tensors(node.execute(*inputs), expected)

    graph = torch.npu.NPUGraph()  # a static graph calls Execute once, when it is loaded
    with torch.npu.graph(graph):
        results = node.execute(*inputs)
    for seed in 1, 2:
        new = on("cpu", make(70, seed=seed))
        for tensor, values in zip(tensors_of(sample), tensors_of(new)):
            tensor.copy_(values)
        graph.replay()
        assert_same_tensors(results, new())


def test_the_threshold_of_nms_stays_a_double(convert):
    """The IoU is float32(0.3), which is above 0.3."""
    boxes, scores = torch.tensor([[0.0, 0, 10, 1], [0, 0, 3, 1]]), torch.tensor([0.9, 0.8])
    sample = Sample(partial(geomops.nms, boxes, scores, 0.3, padded=True))
    node, inputs = runnable(*convert(sample), sample.converted(torch.Tensor.npu, torch.Tensor))
    assert [tensor.tolist() for tensor in node.execute(*inputs)] == [[0, -1], [1]]


def test_sizes_may_be_dynamic(convert):
    make = SAMPLES["nms-labelled_padded"]
    converted = convert(on("cpu", make()), dynamic=True)
    for n in 70, 0, 5:
        node, inputs = runnable(*converted, on("npu", make(n)))
        assert_same_tensors(node.execute(*inputs), parts(on("cpu", make(n))()))


def test_batches_of_boxes_are_not_converted(convert):
    with pytest.raises(RuntimeError, match="no batch dimension"):
        convert(on("cpu", SAMPLES["iou-box_iou_in_batches"]()))


IOU = partial(ge.Node, "GeomIou", mode="iou", eps=0, aligned=False)
BALLS = partial(ge.Node, "GeomStackBallQuery", max_radius=1, sample_num=5, min_radius=0)
NMS = partial(ge.Node, "GeomNms", iou_threshold=0.5, max_output=9)
ONNX = partial(
    ge.Node,
    "GeomNonMaxSuppression",
    max_output_boxes_per_class=9,
    iou_threshold=0.5,
    score_threshold=[],
    center_point_box=0,
)
UNKNOWN_RANK = (-2,)


@each(
    "case",
    {
        "iou": (IOU(), [(-1, 4), (7, 4)], (-1, 7)),
        "aligned": (IOU(aligned=True), [UNKNOWN_RANK, UNKNOWN_RANK], (-1, 1)),
        "balls": (BALLS(), [(3, -1), (7, 3)], (7, 5)),
        "unknown_centres": (BALLS(), [(3, 9), UNKNOWN_RANK], (-1, 5)),
        "nms": (NMS(), [(-1, 4), (-1,)], (-1,)),
        "onnx": (ONNX(), [(-1, -1, 4), (-1, 80, -1)], (-1, 3)),
        "onnx_of_unknown_rank": (ONNX(), [UNKNOWN_RANK, UNKNOWN_RANK], (-1, 3)),
        "onnx_with_a_negative_limit": (ONNX(max_output_boxes_per_class=-1), [(2, 5, 4), (2, 3, 5)], (0, 3)),
    },
)
def test_inference_with_unknown_sizes(case):
    node, shapes, expected = case
    assert node.infer(*[(shape, F32) for shape in shapes])[0][0] == expected


@each(
    "case",
    {
        "mode": (IOU(mode="area"), [(2, 4), (2, 4)], '"area"'),
        "rank": (IOU(), [(), (2, 4)], "bBoxes"),
        "missing_input": (IOU(), [(2, 4), None], "an input is missing"),
        "samples": (BALLS(sample_num=-1), [(3, 2), (2, 3), (1,), (1,)], "sample_num must be at least 1"),
        "threshold": (NMS(iou_threshold=2), [(2, 4), (2,), None], "iouThreshold"),
        "two_floors": (ONNX(score_threshold=[0, 1]), [(1, 2, 4), (1, 1, 2)], "one number, or none"),
        "format": (ONNX(center_point_box=2**32), [(1, 2, 4), (1, 1, 2)], "centerPointBox"),
    },
)
def test_a_bad_node_fails_and_says_why(case, capfd):
    node, shapes, text = case
    with pytest.raises(RuntimeError, match="GRAPH_FAILED"):
        node.execute(*[None if shape is None else torch.ones(shape).npu() for shape in shapes])
    assert text in capfd.readouterr().err


def test_no_memory_for_the_workspace(capfd):
    with pytest.raises(RuntimeError, match="GRAPH_FAILED"):
        NMS().execute(torch.ones(2, 4).npu(), torch.ones(2).npu(), None, no_memory_for=["workspace"])
    assert "workspace" in capfd.readouterr().err


def two_boxes():
    return torch.tensor([[0.0, 0, 2, 2], [0, 0, 2, 1]]).npu()


@pytest.mark.parametrize("label", ["ND", "NCHW", "NHWC", "NCDHW", "NDHWC"])
def test_a_plain_format_is_only_a_label(label):
    (overlap,) = IOU().execute(two_boxes(), two_boxes(), label=label)
    assert overlap.tolist() == [[1, 0.5], [0.5, 1]]


def test_a_blocked_format_is_refused(capfd):
    with pytest.raises(RuntimeError, match="GRAPH_FAILED"):
        IOU().execute(two_boxes(), two_boxes(), label="NC1HWC0")
    assert "got aclFormat 3" in capfd.readouterr().err


@pytest.mark.parametrize("no_memory_for", [[], [0]])
def test_an_empty_output_needs_no_memory(no_memory_for):
    options = {"label": "ND", "no_memory_for": no_memory_for}
    keep, count = NMS(max_output=0).execute(two_boxes(), torch.ones(2).npu(), None, **options)
    assert keep.shape == (0,) and count.tolist() == [0]
    (overlap,) = IOU().execute(two_boxes(), two_boxes()[:0], **options)
    assert overlap.shape == (2, 0)


def test_no_memory_for_an_output(capfd):
    with pytest.raises(RuntimeError, match="GRAPH_FAILED"):
        IOU().execute(two_boxes(), two_boxes(), no_memory_for=[0])
    assert "no memory for an output" in capfd.readouterr().err

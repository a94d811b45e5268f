"""Exported files, run by onnxruntime on other inputs than the traced ones."""

import itertools
import math
import re

import numpy as np
import onnx
import onnxruntime
import pytest
from torch.onnx.errors import UnsupportedOperatorError
from torch.testing import assert_close

import geomops
import torch
from support.sampling import SIZE, each_sample, parts
from support.tensor_samples import GROUPS, Model, on, tensors_of

each_exporter = pytest.mark.parametrize("dynamo", [False, True], ids=["tracing", "dynamo"])
pytestmark = pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning")


class Module(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *inputs):
        results = self.function(*inputs)
        return tuple(results) if isinstance(results, tuple) else (results,)


@pytest.fixture
def export(tmp_path):
    def exported(function, inputs, dynamo, free_axes=None):
        """A check of the file on any inputs. Without `free_axes`, the file must state each result's shape."""
        path, names = tmp_path / "model.onnx", [f"input{index}" for index in range(len(inputs))]
        options = {"verbose": False}
        if free_axes and dynamo:
            options["dynamic_shapes"] = (tuple(dict.fromkeys(axes, torch.export.Dim.DYNAMIC) for axes in free_axes),)
        elif free_axes:
            options["dynamic_axes"] = dict(zip(names, free_axes))
        torch.onnx.export(Module(function).eval(), tuple(inputs), path, input_names=names, dynamo=dynamo, **options)
        onnx.checker.check_model(path, full_check=True)
        assert {node.domain for node in onnx.load(path).graph.node} == {""}
        session = onnxruntime.InferenceSession(path)
        used = [each.name for each in session.get_inputs()]

        def check(*inputs, fixed=False, **tolerances):
            feed = {name: each.numpy() for name, each in zip(names, inputs) if name in used}
            expected = Module(function)(*inputs)
            assert_close([*map(torch.from_numpy, session.run(None, feed))], expected, equal_nan=True, **tolerances)
            if fixed:
                assert [each.shape for each in session.get_outputs()] == [list(each.shape) for each in expected]

        return check

    return exported


def head(seed, images=2, classes=3, anchors=40, per_class=False):
    """Whole coordinates, so that IoUs meet the threshold; tied scores; and boxes and scores that are not proper."""
    rng = np.random.default_rng(seed)
    corners = rng.integers(0, 4, (images, anchors, classes if per_class else 1, 2, 2)).cumsum(3)
    boxes, scores = corners.reshape(*corners.shape[:3], 4) + 0.0, rng.integers(0, 10, (images, classes, anchors)) / 10
    boxes[:, 1::9], boxes[:, 5::17, :, 0] = boxes[:, 1::9, :, ::-1], math.nan
    scores[:, 0, 2::13], scores[:, -1, 3::11] = math.nan, -math.inf
    return torch.from_numpy(boxes if per_class else boxes[:, :, 0]).float(), torch.from_numpy(scores).float()


def frames(**options):
    boxes, scores = head(1, **options)
    apart = torch.arange(40.0).view(1, 40, *[1] * (boxes.dim() - 2)) * 100
    yield boxes, scores
    yield boxes, torch.zeros_like(scores)  # empty
    yield boxes + apart, torch.ones_like(scores)  # full


MULTICLASS = {"score_threshold": 0.2, "iou_threshold": 1 / 3, "max_output": 25}
COMBINATIONS = [
    pytest.param(
        dynamo,
        per_class,
        {"multi_label": multi_label, "class_agnostic": agnostic, **more},
        marks=[pytest.mark.exhaustive] if dynamo and (agnostic or not more or per_class != multi_label) else [],
    )
    for dynamo, per_class, multi_label, agnostic in itertools.product([False, True], repeat=4)
    for more in ({}, {"classes": [0, 2], "max_candidates": 17, "center_point_box": 1})
]


@pytest.mark.parametrize(("dynamo", "per_class", "options"), COMBINATIONS, ids=str)
def test_multiclass_nms(export, dynamo, per_class, options):
    def detect(boxes, scores):
        return geomops.multiclass_nms(boxes, scores, **MULTICLASS, **options)

    check = export(detect, head(0, per_class=per_class), dynamo)
    for frame in frames(per_class=per_class):
        check(*frame, fixed=True, rtol=0, atol=0)


@each_exporter
def test_multiclass_nms_of_any_batch_and_anchors(export, dynamo):
    def detect(boxes, scores):
        return geomops.multiclass_nms(boxes, scores, **MULTICLASS, multi_label=True, max_candidates=100)

    check = export(detect, head(0), dynamo, [[0, 1], [0, 2]])
    for images, anchors in (1, 300), (5, 3), (2, 0):
        check(*head(2, images, anchors=anchors), rtol=0, atol=0)


def selections(boxes, scores, padded):
    labels = torch.arange(boxes.shape[1]) % 3
    results = [
        geomops.nms(boxes[0], scores[0, 0], 1 / 3, padded=padded),
        geomops.nms(boxes[1], scores[1, 2], 0.6, labels=labels, max_output=30, padded=padded),
        geomops.non_max_suppression(boxes.nan_to_num(0), scores, 9, 0.3, padded=padded),
        geomops.non_max_suppression(boxes.nan_to_num(0), scores, 50, 0.3, 0.4, 1, padded=padded),
    ]
    return sum(map(parts, results), ())


@each_exporter
@pytest.mark.parametrize("padded", [False, True])
def test_nms(export, dynamo, padded):
    check = export(lambda *inputs: selections(*inputs, padded), head(0), dynamo)
    for frame in frames():
        check(*frame, fixed=padded)


@each_exporter
def test_padded_nms_of_any_number_of_boxes(export, dynamo):
    check = export(lambda *inputs: selections(*inputs, True), head(0), dynamo, [[1], [2]])
    for anchors in 300, 3:
        check(*head(2, anchors=anchors))


def pyramid(seed, count=30):
    """With regions that are inverted, off the map and not finite."""
    generator = torch.Generator().manual_seed(seed)
    maps = [torch.randn(2, 3, 24 // step, 20 // step, generator=generator) for step in (1, 2)]
    corners = torch.rand(count, 2, 2, generator=generator).mul(60).sub(8).cumsum(1).flatten(1)
    corners[3::11, 2], corners[4::13, 1] = math.nan, -math.inf
    rois = torch.cat([torch.arange(count)[:, None] % 2, corners], 1)
    return *maps, rois, torch.randint(2, (count,), generator=generator)


def pooled(fine, coarse, rois, levels):
    return (
        geomops.roi_align([fine, coarse], rois, (3, 2), spatial_scale=[0.25, 0.125], levels=levels),
        geomops.roi_align(fine, rois, 2, spatial_scale=0.25, sampling_ratio=2),
        geomops.roi_align(fine, rois, 2, spatial_scale=0.25, sampling_ratio=1, aligned=False),
        geomops.torch.roi_align(coarse, [rois[::2, 1:], rois[1::2, 1:]], 4, 0.125),
    )


@each_exporter
def test_roi_align(export, dynamo):
    export(pooled, pyramid(0), dynamo)(*pyramid(1), fixed=True)
    check = export(lambda *inputs: pooled(*inputs)[:3], pyramid(0), dynamo, [[], [], [0], [0]])
    for count in 200, 1, 0:
        check(*pyramid(2, count))


REFUSED = {
    "rotated rois": lambda boxes, scores: geomops.roi_align(scores[None], boxes.view(-1, 8)[:, :6] * 0, 2),
    "boxes is float64": lambda boxes, scores: geomops.nms(boxes[0].double(), scores[0, 0], 0.5),
    "farthest_point_sample": lambda boxes, scores: geomops.farthest_point_sample(boxes[..., :3], 2),
    "iou_threshold must": lambda *head: geomops.multiclass_nms(*head, **MULTICLASS | {"iou_threshold": 2}),
}


@each_exporter
@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_names_its_cause(export, dynamo, cause):
    with pytest.raises(Exception, match=cause):
        export(REFUSED[cause], head(0), dynamo)


@each_sample(*GROUPS, where=lambda sample: "out" not in sample.call.keywords)
def test_a_call_is_exported_or_refused_and_never_a_constant(export, make):
    sample, other = (on("cpu", make(SIZE, seed=seed)) for seed in (0, 1))
    try:
        check = export(Model(sample), tensors_of(sample), dynamo=False)
    except (NotImplementedError, TypeError, UnsupportedOperatorError) as error:
        assert re.search("cannot be exported|namespace geomops::", str(error))
    else:
        check(*tensors_of(other), rtol=1e-4, atol=1e-5)

"""ultralytics after `register_ultralytics`, against itself."""

import contextlib
import copy

import cv2
import numpy as np
import onnxruntime
import pytest
import torchvision  # ultralytics uses its NMS once it is imported, as it is in every model
import ultralytics
from torch.testing import assert_close
from ultralytics.utils import nms

import geomops
import torch
from geomops._tools.cases.multiclass_nms import heads
from ports.porting import Watch, assert_as_upstream, unported

geomops.torch.register_ultralytics()

MODELS = {"detect": "yolo11n.yaml", "segment": "yolo11n-seg.yaml", "pose": "yolo11n-pose.yaml"}
SIDE = 64
VALIDATE = {"conf_thres": 0.001, "multi_label": True, "max_time_img": 1000}


@pytest.fixture
def head(rng):
    """Whole coordinates stay exact under ultralytics' shift by class. The second image is empty."""
    values = heads.trained(rng, 3, 12, 400)
    values[:, :4], values[1, 4:] = values[:, :4].round(), 0
    return torch.from_numpy(values)


@pytest.mark.parametrize(
    "options",
    [
        {},
        VALIDATE,
        {**VALIDATE, "agnostic": True, "iou_thres": 0.1, "max_det": 20},
        {**VALIDATE, "max_nms": 17, "max_det": 2**40, "return_idxs": True},
        {"conf_thres": 0, "nc": 5, "return_idxs": True},
        {"conf_thres": 0.001, "nc": 1, "multi_label": True},
        {"conf_thres": 0.01, "classes": [3, 7.0, 99, -1]},
        {"conf_thres": 0.01, "classes": 4},
        {"classes": []},
        {"max_det": 0},
    ],
    ids=str,
)
def test_options(head, options):
    before = head.clone()
    assert_as_upstream(nms.non_max_suppression, (head, None), **options)
    assert_close(head, before, rtol=0, atol=0)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_scores_are_compared_in_their_own_type(dtype):
    """In either type, 0.3 rounds up."""
    head = torch.tensor([[[5, 25], [5, 25], [10, 10], [10, 10], [0.3, 0.31], [7, 8]]], dtype=dtype)
    assert_as_upstream(nms.non_max_suppression, head, 0.3, nc=1)
    assert nms.non_max_suppression(head, 0.3, nc=1)[0][:, 6].tolist() == [8]


@pytest.mark.parametrize(
    ("change", "options"),
    [
        (lambda head: head.mT, {"end2end": True}),
        (lambda head: head.mT[..., :6], {}),
        (torch.Tensor.double, {}),
        (torch.Tensor.requires_grad_, {}),
    ],
)
def test_the_rest_is_left_to_ultralytics(head, change, options):
    with Watch() as watch:
        result = nms.non_max_suppression(change(head), **options)
    assert len(result) == 3 and not watch.ours


def test_another_device_is_left_to_ultralytics(head):
    with Watch() as watch, pytest.raises((NotImplementedError, RuntimeError), match=r"(?i)meta|nonzero"):
        nms.non_max_suppression([head.to("meta")])
    assert not watch.ours


@pytest.fixture(scope="module")
def nanodet(load_data):
    output = load_data("nms_nanodet_coco")
    return torch.from_numpy(heads.joined(output["boxes"], output["scores"]))


@pytest.mark.parametrize("options", [{}, VALIDATE], ids=["predict", "validate"])
def test_real_data_with_the_usual_settings(nanodet, options):
    assert_as_upstream(nms.non_max_suppression, nanodet, iou_thres=0.7, return_idxs=True, **options)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
@pytest.mark.parametrize("agnostic", [False, True])
@pytest.mark.parametrize(("conf", "multi_label"), [(2**-2, False), (2**-10, False), (2**-5, True)])
def test_real_data_differs_only_by_ultralytics_roundings(nanodet, conf, multi_label, agnostic, dtype):
    """It gets our float32 corners as float64, where neither its corners nor its shift by class are rounded.

    Too few scores pass for `max_nms`, and so for its unstable sort.
    """
    head = nanodet.to(dtype)
    centers, sizes = head[:, :2].float(), head[:, 2:4].float()
    low, high = (centers - sizes / 2).double(), (centers + sizes / 2).double()
    exact = torch.cat([(low + high) / 2, high - low, head[:, 4:]], 1)
    for iou in 0.45, 0.7:
        ours, theirs = (
            nms.non_max_suppression(each, conf, iou, None, agnostic, multi_label, max_time_img=1000, return_idxs=True)
            for each in (head, exact)
        )
        assert_close(ours, theirs, rtol=0, atol=0, check_dtype=False)


def test_the_cost_of_a_batch_of_32(rng, monkeypatch):
    """docs/ports.md has these numbers. Before, only the NMS of each image is ours, and it waits for its count."""
    head = torch.from_numpy(heads.trained(rng, 32, 80, 3549))
    monkeypatch.setenv("GEOMOPS_BACKEND", "sim")
    monkeypatch.setattr(torchvision.ops, "nms", geomops.torch.nms)
    costs = []
    for port in unported(), contextlib.nullcontext():
        with port, Watch() as watch, geomops.sim.profile() as profile:
            nms.non_max_suppression(head, iou_thres=0.7, max_time_img=1000)
        costs.append((len(watch.calls), len(profile.launches), len(watch.waits) + len(watch.ours)))
    assert costs == [(971, 32, 96), (9, 5, 1)]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Four pictures of two rectangles each, with labels for every task."""
    folder, rng = tmp_path_factory.mktemp("data"), np.random.default_rng(0)
    for picture in range(4):
        pixels, rows = rng.integers(64, size=(SIDE, SIDE, 3), dtype=np.uint8), {task: [] for task in MODELS}
        for label in range(2):
            x, y = rng.integers(SIDE // 2, size=2).tolist()
            cv2.rectangle(pixels, (x, y), (x + SIDE // 2, y + SIDE // 2), (255 * label, 255, 0), cv2.FILLED)
            x, y = x / SIDE, y / SIDE
            rows["detect"].append([label, x + 0.25, y + 0.25, 0.5, 0.5])
            rows["segment"].append([label, x, y, x + 0.5, y, x + 0.5, y + 0.5, x, y + 0.5])
            rows["pose"].append([0, x + 0.25, y + 0.25, 0.5, 0.5, *[x + 0.25, y + 0.25, 2] * 17])
        for task in MODELS:
            for part in "images", "labels":
                (folder / task / part).mkdir(parents=True, exist_ok=True)
            cv2.imwrite(str(folder / task / f"images/{picture}.png"), pixels)
            np.savetxt(folder / task / f"labels/{picture}.txt", rows[task], "%g")
    for task in MODELS:
        classes = 1 if task == "pose" else 80
        (folder / f"{task}.yaml").write_text(
            f"path: {folder / task}\ntrain: images\nval: images\nnc: {classes}\nkpt_shape: [17, 3]\n"
        )
    return folder


def pictures(data, task):
    return [cv2.imread(str(path)) for path in sorted((data / task / "images").glob("*.png"))]


@pytest.fixture(scope="module", params=MODELS)
def model(request, data):
    """Random weights. The normalisations see a batch, or the signal dies out and all scores are the same."""
    ultralytics.settings.update(sync=False, runs_dir=str(data / "runs"))
    torch.manual_seed(0)
    model = ultralytics.YOLO(MODELS[request.param])
    for layer in model.model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1
    with torch.no_grad():
        for branch in model.model.model[-1].cv3:  # or no score passes
            branch[-1].bias.fill_(-1)
        model.model.train()(torch.from_numpy(np.stack(pictures(data, model.task))).permute(0, 3, 1, 2) / 255)
    model.model.eval()
    return model


def assert_unchanged(run, monkeypatch, batches):
    """Returns the result."""
    with unported():
        expected = run()
    for backend in "cpu", "sim":
        monkeypatch.setenv("GEOMOPS_BACKEND", backend)
        with Watch() as watch:
            assert_close(run(), expected, rtol=0, atol=0)
        assert [name for name, _ in watch.ours] == ["multiclass_nms"] * batches
    return expected


def test_predict(model, data, monkeypatch):
    def predict(iou=0.7):
        results = model.predict(pictures(data, model.task), imgsz=SIDE, iou=iou)
        return [
            [part.data for part in (each.boxes, each.masks, each.keypoints) if part is not None] for each in results
        ]

    expected = assert_unchanged(predict, monkeypatch, batches=1)
    for parts, unsuppressed in zip(expected, predict(iou=1.0)):
        assert len(parts) == (1 if model.task == "detect" else 2)
        assert 0 < len(parts[0]) < len(unsuppressed[0])


@pytest.mark.parametrize("model", ["detect"], indirect=True)
@pytest.mark.parametrize("dynamo", [False, pytest.param(True, marks=pytest.mark.exhaustive)])
def test_export_with_the_post_processing(model, data, dynamo, tmp_path):
    def detections(head):
        options = {"score_threshold": 0.25, "iou_threshold": 0.7, "max_output": 300, "center_point_box": 1}
        return geomops.multiclass_nms(head[:, :4].transpose(1, 2), head[:, 4:], **options)

    class Deployed(torch.nn.Sequential):
        def forward(self, images):
            head = super().forward(images)[0]
            return head, *detections(head)

    images = torch.from_numpy(np.stack(pictures(data, "detect"))).permute(0, 3, 1, 2) / 255
    deployed, path = Deployed(copy.deepcopy(model.model)).eval(), tmp_path / "yolo.onnx"
    torch.onnx.export(deployed, (torch.zeros_like(images),), path, input_names=["images"], dynamo=dynamo)
    head, *found = map(torch.from_numpy, onnxruntime.InferenceSession(path).run(None, {"images": images.numpy()}))
    # The runtime's convolutions round otherwise, so the detections are those of its own head.
    assert_close(found, list(detections(head)), rtol=0, atol=0)
    assert [len(rows) for rows in nms.non_max_suppression(head, 0.25, 0.7)] == found[-1].tolist()
    assert found[-1].min() > 0


def test_val(model, data, monkeypatch):
    statistics = []
    model.add_callback("on_val_batch_end", lambda validator: statistics.append(copy.deepcopy(validator.metrics.stats)))

    def validate():
        metrics = model.val(data=data / f"{model.task}.yaml", imgsz=SIDE, batch=2, workers=0, plots=False)
        return metrics.results_dict, statistics[-1]

    _, found = assert_unchanged(validate, monkeypatch, batches=2)
    assert len(found["conf"]) == 4 and all(map(len, found["conf"]))

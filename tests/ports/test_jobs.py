"""The packages' own training commands through `geomops run --report`, on generated pictures."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import cv2
import mmcv.utils
import mmdet
import numpy as np
import pytest
from mmengine import Config

from ports.offline import sitecustomize as offline

SIDE, IMAGES = 64, 8
MIM = Path(mmdet.__file__).parent / ".mim"


@pytest.fixture
def pictures(tmp_path):
    """Bright squares on noise, labelled in COCO's format and in YOLO's."""
    random = np.random.default_rng(0)
    coco = {"images": [], "annotations": [], "categories": [{"id": 1, "name": "square"}]}
    for folder in "images", "labels":
        (tmp_path / folder).mkdir()
    for index in range(IMAGES):
        image = random.integers(64, size=(SIDE, SIDE, 3), dtype=np.uint8)
        x, y, side = random.integers([0, 0, 24], 32).tolist()
        image[y : y + side, x : x + side] = 255
        cv2.imwrite(str(tmp_path / f"images/{index}.png"), image)
        coco["images"].append({"id": index, "file_name": f"{index}.png", "width": SIDE, "height": SIDE})
        box = {"bbox": [x, y, side, side], "area": side**2, "iscrowd": 0}
        coco["annotations"].append({"id": index + 1, "image_id": index, "category_id": 1, **box})
        shares = np.array([x + side / 2, y + side / 2, side, side]) / SIDE
        (tmp_path / f"labels/{index}.txt").write_text(" ".join(map(str, [0, *shares])))
    (tmp_path / "coco.json").write_text(json.dumps(coco))
    (tmp_path / "yolo.yaml").write_text(json.dumps({"train": "images", "val": "images", "names": ["square"]}))
    return tmp_path


def run(folder, *command):
    """Returns the job's output, the number of processes that called us, and (served, left) by a function's name."""
    path = os.pathsep.join(filter(None, [os.path.dirname(offline.__file__), os.environ.get("PYTHONPATH")]))
    launched = [sys.executable, "-m", "geomops", "run", "--report", *command]
    environment = {**os.environ, "PYTHONPATH": path}
    done = subprocess.run(launched, cwd=folder, env=environment, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0 and offline.REFUSAL not in done.stderr, done.stderr
    report = done.stderr.rpartition("geomops: calls from ")[2]
    rows = re.findall(r"^(\S+) +(\d+) +(\d+)", report, re.MULTILINE)
    return done.stdout, int(report.split()[0]), {name: (int(served), int(left)) for name, served, left in rows}


def test_mmengine_trains_and_evaluates_in_two_processes(pictures):
    config = Config.fromfile(MIM / "configs/retinanet/retinanet_r18_fpn_1x_coco.py")
    config.merge_from_dict(
        {
            "model.backbone": {"init_cfg": None, "base_channels": 8},
            "model.neck": {"in_channels": [8, 16, 32, 64], "out_channels": 16},
            "model.bbox_head": {"in_channels": 16, "feat_channels": 16, "num_classes": 1},
            "model.test_cfg.score_thr": 0.001,
            "model_wrapper_cfg": {"device_ids": None},  # no card
            "train_cfg.max_epochs": 1,
            "val_evaluator.ann_file": "coco.json",
        }
    )
    for loader in config.train_dataloader, config.val_dataloader:
        loader.num_workers = 1
        loader.dataset.update(data_root="", ann_file="coco.json", data_prefix={"img": "images"})
        loader.dataset.metainfo = {"classes": ["square"]}
        next(step for step in loader.dataset.pipeline if step.type == "Resize").scale = SIDE, SIDE
    config.dump(pictures / "config.py")

    launcher = Path(__file__).with_name("two_processes.py")
    log, processes, calls = run(pictures, sys.executable, launcher, MIM / "tools/train.py", "config.py")
    assert "GPU number: 2" in log and float(re.search(r"coco/bbox_mAP_50: (\S+)", log)[1]) >= 0
    assert processes == 2
    assert calls["mmdet.structures.bbox.bbox_overlaps.bbox_overlaps"] == (IMAGES, 0)
    assert calls["mmcv.ops.nms.batched_nms"] == (IMAGES, 0)


def test_ultralytics_trains_and_validates(pictures):
    options = f"model=yolo11n.yaml data={pictures}/yolo.yaml imgsz={SIDE} batch=2 epochs=1 plots=False amp=False"
    yolo = Path(sys.executable).with_name("yolo")
    _, processes, calls = run(pictures, yolo, "train", *options.split(), f"project={pictures}")
    assert (pictures / "train/weights/best.pt").exists()
    # Validation takes batches of four: after the epoch, and again with the best weights.
    served, left = calls.pop("ultralytics.utils.metrics.bbox_iou")
    assert served >= IMAGES and left == 0  # the assigner's and the loss's, for each batch
    assert (processes, calls) == (1, {"ultralytics.utils.nms.non_max_suppression": (2 * IMAGES // 4, 0)})


def test_mmcv_describes_its_environment():
    described = mmcv.utils.collect_env()
    assert (described["MMCV"], described["MMCV Compiler"]) == (mmcv.__version__, "n/a")

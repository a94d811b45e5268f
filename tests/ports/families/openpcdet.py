"""The adapter of OpenPCDet, whose checkout must be on the path."""

import contextlib
import os
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pcdet
from easydict import EasyDict
from pcdet.config import cfg_from_yaml_file
from pcdet.datasets import DatasetTemplate
from pcdet.models import build_network, load_data_to_gpu, model_fn_decorator

import torch
from ports.families import scenes
from ports.families.scenes import HEIGHT, INTRINSICS, TO_CAMERA, WIDTH

BESIDE = ()
TOOLS = Path(pcdet.__file__).parents[1] / "tools"
# One for each of its detectors, and two backbones that have operators of their own.
FAMILIES = {
    "bevfusion": "nuscenes_models/bevfusion",
    "caddn": "kitti_models/CaDDN",
    "centerpoint": "nuscenes_models/cbgs_voxel01_res3d_centerpoint",
    "dsvt": "waymo_models/dsvt_pillar",
    "focal_sparse_conv": "kitti_models/voxel_rcnn_car_focal_multimodal",
    "mppnet": "waymo_models/mppnet_4frames",
    "mppnet_e2e": "waymo_models/mppnet_e2e_memorybank_inference",
    "parta2": "kitti_models/PartA2",
    "pillarnet": "waymo_models/pillarnet",
    "pointpillars": "kitti_models/pointpillar",
    "pointrcnn": "kitti_models/pointrcnn",
    "pv_rcnn": "kitti_models/pv_rcnn",
    "pv_rcnn_plusplus": "kitti_models/pv_rcnn_plusplus_reproduced_by_community",
    "second": "kitti_models/second",
    "second_iou": "kitti_models/second_iou",
    "transfusion": "nuscenes_models/transfusion_lidar",
    "voxel_rcnn": "kitti_models/voxel_rcnn_car",
    "voxelnext": "nuscenes_models/cbgs_voxel0075_voxelnext",
}
LIMITS = {"NMS_POST_MAXSIZE": 16, "NMS_PRE_MAXSIZE": 500, "ROI_PER_IMAGE": 8, "SCORE_THRESH": 1e-9}
WEIGHTS = "pretrained_path", "IMG_PRETRAIN", "INIT_CFG"

vars(np)["int"] = int  # which OpenPCDet uses, and NumPy 1.24 removed


def configurations(package):
    return {family: f"cfgs/{path}.yaml" for family, path in FAMILIES.items()}


class Model:
    def __init__(self, package, path):
        here = Path.cwd()
        os.chdir(TOOLS)  # configurations name their bases from there
        try:
            self.config = cfg_from_yaml_file(path, EasyDict())
        finally:
            os.chdir(here)
        _shrink(self.config.MODEL)
        self.config.DATA_CONFIG.DATA_AUGMENTOR.AUG_CONFIG_LIST = []  # which would read a database of objects
        with _on_the_cpu():
            self.network = build_network(self.config.MODEL, len(self.config.CLASS_NAMES), self.data(training=True))

    def data(self, training):
        return DatasetTemplate(self.config.DATA_CONFIG, self.config.CLASS_NAMES, training)

    def predict(self):
        batch = self.batch(training=False)
        with _on_the_cpu():
            load_data_to_gpu(batch)
            found, _ = self.network(batch)
        assert found and all("pred_boxes" in frame for frame in found), "nothing was predicted"

    def step(self, optimizer):
        if self.config.MODEL.NAME == "MPPNetE2E":
            return None
        with _on_the_cpu():
            loss = model_fn_decorator()(self.network, self.batch(training=True)).loss
        loss.backward()
        optimizer.step()
        return loss.item()

    def batch(self, training):
        np.random.seed(0)  # with which the package shuffles
        data = self.data(training)
        count = 2 if training and self.config.MODEL.NAME == "CaDDN" else 1  # a batch normalisation needs two values
        return data.collate_batch([data.prepare_data(_frame(self.config)) for _ in range(count)])


def _frame(config):
    data, name = config.DATA_CONFIG, config.MODEL.NAME
    moving = data.DATASET == "NuScenesDataset" or name.startswith("MPPNet")
    boxes, columns = np.pad(scenes.CARS, [(0, 0), (0, 2 * moving)]), len(data.POINT_FEATURE_ENCODING.src_feature_list)
    points = scenes.cloud(scenes.CARS, 16384 if name == "PointRCNN" else 4608, columns, seed=0)[0]
    frame = {"points": points, "gt_boxes": boxes, "gt_names": np.array(config.CLASS_NAMES[:1] * len(boxes))}
    rng = np.random.default_rng(0)
    if "images" in data.get("GET_ITEM_LIST", ()):
        frame |= {
            "images": rng.random((HEIGHT, WIDTH, 3), np.float32),
            "image_shape": np.array([HEIGHT, WIDTH]),
            "depth_maps": rng.random((HEIGHT, WIDTH), np.float32) * 40,
            "gt_boxes2d": scenes.PICTURED,
            "trans_lidar_to_cam": TO_CAMERA,
            "trans_cam_to_img": INTRINSICS[:3],
            "calib": SimpleNamespace(lidar_to_img=_projected),
        }
    if name == "BevFusion":
        cameras = {"camera_intrinsics": INTRINSICS, "camera2lidar": TO_CAMERA.T, "lidar2image": INTRINSICS @ TO_CAMERA}
        frame |= {key: np.stack([value] * 6) for key, value in cameras.items()}
        frame["img_process_infos"] = np.array([[1.0, (0, 0, WIDTH, HEIGHT), False, 0]] * 6, object)  # left as it is
        frame["camera_imgs"] = [rng.integers(256, size=(*config.MODEL.VTRANSFORM.IMAGE_SIZE, 3), dtype=np.uint8)] * 6
    if name.startswith("MPPNet"):  # which refines the boxes of four frames
        points[:, -1] = rng.integers(4, size=len(points)) * 0.1
        ones, poses = np.ones((4, len(boxes))), np.tile(np.eye(4), (4, 1))
        frame |= {"roi_boxes": np.stack([boxes] * 4), "roi_scores": ones, "roi_labels": ones, "poses": poses}
        frame["sample_idx"] = 0
    return frame


def _projected(xyz):
    return xyz @ (INTRINSICS @ TO_CAMERA)[:2, :3].T / xyz[:, :1], xyz[:, 0]


def _shrink(node):
    for key, value in node.items():
        if key in LIMITS and value:
            node[key] = (
                [min(each, LIMITS[key]) for each in value] if isinstance(value, list) else min(value, LIMITS[key])
            )
        elif key in WEIGHTS:
            node[key] = None
        elif key == "LAYER_NUMS":  # of the dense layers behind the voxels
            node[key] = [0] * len(value)
        elif isinstance(value, dict):
            _shrink(value)


@contextlib.contextmanager
def _on_the_cpu():
    """In the place of what `transfer_to_npu` does on a card."""
    with (
        mock.patch.object(torch.Tensor, "cuda", lambda tensor, *_, **__: tensor),
        mock.patch.object(torch.nn.Module, "cuda", lambda module, *_, **__: module),
        mock.patch.multiple(torch.cuda, FloatTensor=torch.FloatTensor, current_device=lambda: "cpu"),
    ):
        yield

"""The adapter of mmdetection3d."""

from contextlib import nullcontext

import numpy as np
from mmdet3d.registry import MODELS
from mmdet3d.structures import (
    Box3DMode,
    CameraInstance3DBoxes,
    DepthInstance3DBoxes,
    Det3DDataSample,
    LiDARInstance3DBoxes,
    PointData,
)
from mmengine import DefaultScope
from mmengine.logging import MMLogger
from mmengine.model import revert_sync_batchnorm
from mmengine.optim import OptimWrapper
from mmengine.structures import InstanceData
from torch.autograd.graph import allow_mutation_on_saved_tensors

import torch
from ports.families import batches, configs, openmmlab, scenes
from ports.families.scenes import HEIGHT, INTRINSICS, TO_CAMERA, WIDTH

BESIDE = openmmlab.BESIDE
# Otherwise a family is represented by its shortest name. MonoFlex has no configuration.
PATTERNS = {
    "centerpoint": "*voxel01*head-dcn_8*",
    "dynamic_voxelization": "pointpillars*",
    "imvotenet": "*stage2*",
    "nuimages": "mask-rcnn_r50*",
    "pgd": "*kitti*",
    "pointpillars": "*kitti*",
}
POINTS = 4608  # enough for the first layer of every model that samples


def configurations(package):
    folders = (configs.root(package) / family for family in configs.families(package) if family != "benchmark")
    names = {
        folder.name: [path.name for path in folder.glob(f"{PATTERNS.get(folder.name, '*')}.py")] for folder in folders
    }
    return {family: f"{family}/{min(its, key=lambda name: (len(name), name))}" for family, its in names.items() if its}


class Model:
    def __init__(self, package, path):
        MMLogger.get_instance("families").setLevel("ERROR")
        self.path, self.config = path, configs.load(package, path)
        _shrink(self.config.model)
        if path.startswith("nuimages"):  # a fault of its own: these are written for mmdetection 2
            del self.config.model.pretrained
            self.config.model.data_preprocessor = {"type": "mmdet.DetDataPreprocessor"}
        with DefaultScope.overwrite_default_scope(package), openmmlab.shallow_resnets():
            network = MODELS.build(self.config.model)
            network.init_weights()
        self.network = revert_sync_batchnorm(network)

    def predict(self):
        with DefaultScope.overwrite_default_scope("mmdet3d"):
            samples = self.network.test_step(self.batch(training=False))
        assert samples and all("pred_" in str(sample.keys()) for sample in samples), "nothing was predicted"
        return samples

    def step(self, optimizer):
        # A fault of H3DNet's own: it adds to a result that the backward pass needs.
        mended = allow_mutation_on_saved_tensors() if self.path.startswith("h3dnet") else nullcontext()
        with DefaultScope.overwrite_default_scope("mmdet3d"), mended:
            return self.network.train_step(self.batch(training=True), OptimWrapper(optimizer))["loss"]

    def batch(self, training):
        if self.path.startswith("nuimages"):
            return batches.batch("mmdet", self.config, training)
        count = 2 if training and "mono3d" in self.path else 1  # a batch normalisation needs two values
        inputs, samples = zip(*(_frame(self.path, self.config, seed, training) for seed in range(count)))
        return {"inputs": {name: [each[name] for each in inputs] for name in inputs[0]}, "data_samples": list(samples)}


def _shrink(node):
    for key, value in node.items():
        if key == "layer_nums":  # of the dense layers behind the voxels
            node[key] = [0] * len(value)
        elif key == "nms_post":  # of PointRCNN's proposals, whose code fails on any threshold
            node.update(nms_post=16, score_thr=None)
        elif key == "n_voxels":  # which are filled from images
            node[key] = [24, 24, value[2]]
        elif key == "voxel_size" and node.get("type") == "MultiViewDfM":
            node[key] = 5, 7.5, value[2]
        elif key == "test_cfg" and value and "block_size" in value:  # rooms are cut into blocks, and here into one
            value.update(block_size=8, sample_rate=1)
        elif isinstance(value, dict):
            _shrink(value)


def _frame(path, config, seed, training):
    indoors, mono = any(name in path for name in ("scannet", "sunrgbd", "s3dis")), "mono3d" in path
    boxes = scenes.FURNITURE if indoors else scenes.CARS
    points, owners = scenes.cloud(boxes, POINTS, _columns(path, training), seed)
    kind = DepthInstance3DBoxes if indoors else LiDARInstance3DBoxes
    rows = np.pad(boxes, [(0, 0), (0, 2 if "_nus" in path else 0)])  # nuScenes has velocities
    solids = kind(rows, rows.shape[1], origin=(0.5, 0.5, 0.5))
    labels = torch.zeros(len(boxes), dtype=torch.int64)
    truth = InstanceData(bboxes_3d=solids, labels_3d=labels)
    if mono:
        kind, centers = CameraInstance3DBoxes, torch.from_numpy(boxes[:, :3] @ (INTRINSICS @ TO_CAMERA)[:3, :3].T)
        truth.bboxes_3d = solids.convert_to(Box3DMode.CAM)
        truth.centers_2d, truth.depths, truth.attr_labels = centers[:, :2] / centers[:, 2:], centers[:, 2], labels

    sample = Det3DDataSample(metainfo={"box_type_3d": kind, **_camera(path)}, gt_instances_3d=truth, eval_ann_info=None)
    sample.gt_instances = InstanceData(bboxes=torch.from_numpy(scenes.PICTURED), labels=labels)
    background = 18 if path.startswith(("groupfree3d", "h3dnet")) else 1  # for detectors, ScanNet's number of classes
    masks = {"pts_instance_mask": owners, "pts_semantic_mask": np.where(owners < len(boxes), 0, background)}
    sample.gt_pts_seg = PointData(**{name: torch.from_numpy(mask) for name, mask in masks.items()})
    image = torch.randint(256, (3, HEIGHT, WIDTH), dtype=torch.uint8, generator=torch.Generator().manual_seed(seed))
    inputs = {"points": torch.from_numpy(points), "img": image[None] if "multiview" in path else image}
    sees = "mean" in (config.model.get("data_preprocessor") or {})
    return {name: value for name, value in inputs.items() if name == "points" or sees}, sample


def _columns(path, training):
    """Of the points, as each data set's pipeline leaves them."""
    if path.startswith(("dgcnn", "paconv", "pointnet2")):
        return 9 if "s3dis" in path and training else 6
    return {"centerpoint": 5, "fcaf3d": 6, "groupfree3d": 3}.get(path.partition("/")[0], 4)


def _camera(path):
    from_room = INTRINSICS[:3, :3] @ np.float32([[1, 0, 0], [0, 0, -1], [0, 1, 0]])
    camera = {"lidar2cam": TO_CAMERA, "ori_cam2img": INTRINSICS, "scale_factor": np.ones(2, np.float32)}
    if "multiview" in path:
        camera = {name: [value] for name, value in camera.items()} | {"num_views": 1, "num_ref_frames": 0}
    return {
        **camera,
        **dict.fromkeys(("img_shape", "ori_shape"), (HEIGHT, WIDTH)),
        "cam2img": INTRINSICS,
        "lidar2img": INTRINSICS @ TO_CAMERA,
        "depth2img": from_room,
        "trans_mat": np.diag(np.float32([0.25, 0.25, 1])),
        "affine_aug": False,
    }

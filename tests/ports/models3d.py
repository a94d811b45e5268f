"""mmdetection3d's models, built from its own configurations, and seeded scenes for them."""

from pathlib import Path

import mmdet3d.models
from mmdet3d.registry import MODELS
from mmdet3d.structures import DepthInstance3DBoxes, Det3DDataSample, LiDARInstance3DBoxes, PointData
from mmengine import Config, DefaultScope
from mmengine.structures import InstanceData

import torch

CONFIGS = {
    "PointPillars": "pointpillars/pointpillars_hv_secfpn_8xb6-160e_kitti-3d-3class.py",
    "SECOND": "second/second_hv_secfpn_8xb6-80e_kitti-3d-3class.py",
    "PointNet++": "pointnet2/pointnet2_ssg_2xb16-cosine-200e_scannet-seg.py",
    "VoteNet": "votenet/votenet_8xb16_sunrgbd-3d.py",
    "PointRCNN": "point_rcnn/point-rcnn_8xb2_kitti-3d-3class.py",
}
STREET, ROOM = [0, -39.68, -3, 69.12, 39.68, 1], [0, 0, 0, 4, 4, 2]


def build(name, options, batch):
    """The model and its configuration. `options` are as for mmdetection3d's `--cfg-options`."""
    config = Config.fromfile(Path(mmdet3d.__file__).parent / ".mim/configs" / CONFIGS[name])
    config.merge_from_dict(options)
    torch.manual_seed(0)
    with DefaultScope.overwrite_default_scope("mmdet3d"):
        model = MODELS.build(config.model).eval()
    # Let the normalisations see a batch, or the signal dies out and all scores are the same.
    for layer in model.modules():
        if hasattr(layer, "track_running_stats"):
            layer.train().momentum = 1
    with torch.no_grad():
        model.test_step(batch)
    return model.eval(), config


def scenes(name, clouds, points, bounds):
    """A batch in which half of the points lie on the ground and the others in eight boxes."""
    generator = torch.Generator().manual_seed(0)
    outdoors = name in ("PointPillars", "PointRCNN", "SECOND")
    kind, size = (LiDARInstance3DBoxes, [3.9, 1.6, 1.5]) if outdoors else (DepthInstance3DBoxes, [0.8, 0.6, 0.9])
    low, high = torch.tensor(bounds).view(2, 3)
    batch = {"inputs": {"points": []}, "data_samples": []}
    for _ in range(clouds):
        cloud = torch.rand(points, 6 if name == "PointNet++" else 4, generator=generator)
        ground = low + (high - low) * cloud[:, :3] * torch.tensor([1, 1, 0.02])
        owners = torch.randint(16, (points,), generator=generator)
        inside = ground[owners % 8] + (cloud[:, :3] - torch.tensor([0.5, 0.5, 0])) * torch.tensor(size)
        cloud[:, :3] = torch.where(owners[:, None] < 8, inside, ground)
        sample = Det3DDataSample(metainfo={"box_type_3d": kind}, gt_pts_seg=PointData())
        boxes = kind(torch.cat([ground[:8], torch.tensor([*size, 0]).expand(8, 4)], dim=1))
        sample.gt_instances_3d = InstanceData(bboxes_3d=boxes, labels_3d=torch.arange(8) % 3)
        batch["inputs"]["points"].append(cloud)
        batch["data_samples"].append(sample)
    return batch

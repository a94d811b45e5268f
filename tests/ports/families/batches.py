"""A generated batch for any of the models, with every kind of label that one of them asks for."""

import re

import numpy as np
from mmdet.structures import DetDataSample, ReIDDataSample, TrackDataSample
from mmdet.structures.mask import BitmapMasks
from mmengine.structures import InstanceData, PixelData

import torch

SIDE = 64
WORDS = "cat", "dog"
BOXES = torch.tensor([[4.0, 6, 50, 58], [30, 10, 55, 35], [10, 35, 26, 52]])
BRANCHES = "sup", "unsup_teacher", "unsup_student"


def batch(package, config, training):
    kind, preprocessor = config.model.type, config.model.get("data_preprocessor") or {}
    if kind == "BaseReID":
        samples = [ReIDDataSample() for _ in range(4)]
        for index, sample in enumerate(samples):
            sample.set_gt_label(index // 2)
        return {"inputs": list(_images(4, 256, 128)), "data_samples": samples}
    if preprocessor.get("type") == "TrackDataPreprocessor" and not (training and preprocessor.get("use_det_processor")):
        video = TrackDataSample(metainfo={"key_frames_inds": [0], "ref_frames_inds": [1]})
        video.video_data_samples = [_sample(package, config, frame_id=frame) for frame in range(2)]
        return {"inputs": [_images(2)], "data_samples": [video]}
    if training and preprocessor.get("type") == "MultiBranchDataPreprocessor":
        samples = {branch: [_sample(package, config)] for branch in BRANCHES}
        return {"inputs": {branch: list(_images(1)) for branch in BRANCHES}, "data_samples": samples}
    count = 2 if training else 1  # a batch normalisation needs two values
    if training and package == "mmyolo":  # rows of image, class and box
        rows = torch.cat([torch.cat([torch.tensor([[image, 0]] * len(BOXES)), BOXES], 1) for image in range(count)])
        images = _images(count, 96, 96).float()  # YOLOv6's assigner takes nine cells of each level
        images = list(images) if preprocessor.get("type") == "PPYOLOEDetDataPreprocessor" else images
        return {"inputs": images, "data_samples": {"bboxes_labels": rows}}
    return {"inputs": list(_images(count)), "data_samples": [_sample(package, config) for _ in range(count)]}


def _images(count, height=SIDE, width=SIDE):
    return torch.randint(256, (count, 3, height, width), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))


def _sample(package, config, **more):
    sample = DetDataSample(
        metainfo={
            **dict.fromkeys(("img_shape", "ori_shape"), (SIDE, SIDE)),
            "scale_factor": (1.0, 1.0),
            "border": np.array([0, SIDE, 0, SIDE], np.float32),
            "homography_matrix": np.eye(3, dtype=np.float32),
            "img_id": 0,
            "text": WORDS,
            "custom_entities": True,
            "ori_video_length": 2,
            **more,
        }
    )
    masks = np.zeros((len(BOXES), SIDE, SIDE), np.uint8)
    for mask, (x0, y0, x1, y1) in zip(masks, BOXES.int().tolist()):
        mask[y0:y1, x0:x1] = 1
    labels, boxes = torch.zeros(len(BOXES), dtype=torch.int64), _boxes(package, config)
    sample.gt_instances = InstanceData(bboxes=boxes, labels=labels, instances_ids=torch.arange(len(BOXES)))
    if package == "mmdet" and config.model.type != "RTMDet":  # its assigner would use masks if there were any
        sample.gt_instances.masks = BitmapMasks(masks, SIDE, SIDE)
        step = 8 if config.model.get("roi_head", {}).get("semantic_head") else 1
        stuff = 80 if config.model.get("panoptic_fusion_head") else 1  # a class that is not a thing
        sample.gt_sem_seg = PixelData(sem_seg=torch.from_numpy(stuff * (1 - masks[:1, ::step, ::step])).long())
    sample.ignored_instances = InstanceData(bboxes=boxes[:0], labels=labels[:0])
    if config.model.type == "FastRCNN":
        sample.proposals = InstanceData(bboxes=BOXES + 2, scores=torch.ones(len(BOXES)))
    return sample


def _boxes(package, config):
    if package != "mmrotate":
        return BOXES.clone()
    from mmrotate.structures import RotatedBoxes

    first, last = BOXES.chunk(2, 1)
    boxes = RotatedBoxes(torch.cat([(first + last) / 2, last - first, torch.full((len(BOXES), 1), 0.2)], 1))
    return boxes.convert_to("qbox") if re.search("RepPoints|CFAHead|GVBBoxHead", str(config.model)) else boxes

"""Picks a configuration for each family of a package, and makes its model cheap without changing its operators."""

import importlib
import re
import tempfile
from functools import cache
from pathlib import Path

from mmengine import Config

from ports.families.batches import WORDS

NOT_FAMILIES = "_base_", "common", "deploy", "razor"  # the last two are for mmdeploy and mmrazor
# A family is represented by its shortest name with the smallest backbone. These also match a pattern, because that
# model would lack what the family is about, or an operator that its others use, or belong to another family.
PATTERNS = {
    "bytetrack": "^bytetrack",
    "carafe": "^mask",
    "cascade_rcnn": "mask",
    "cascade_rpn": "faster",
    "centernet": "dcnv2",
    "dcn": "dconv",
    "dcnv2": "mdpool",
    "detectors": "^detectors_htc",
    "dsdl": "coco_instance",
    "empirical_attention": "1111-dcn",
    "foveabox": "align",
    "fpg": "^mask.*fpg-chn128",
    "gcnet": "gcb",
    "glip": "swin-t_fpn.*funtune",
    "grounding_dino": "scratch",
    "guided_anchoring": "faster",
    "hrnet": "^faster.*w18",
    "kfiou": "retinanet",
    "kld": "retinanet",
    "libra_rcnn": "faster",
    "mask2former": "panoptic",
    "mm_grounding_dino": "swin-t_pretrain_obj365$",
    "nas_fcos": "nashead",
    "nas_fpn": "nasfpn",
    "pisa": "^faster",
    "pvt": "b0",
    "qdtrack": "mot17",
    "regnet": "^faster.*400MF",
    "simple_copy_paste": "scp",
    "sort": "^sort",
    "ssd": "ssdlite",
    "strongsort": "^strongsort",
    "swin": "^mask.*swin-t",
    "v3det": "^faster",
    "yolo": "mobilenet",
    "yolox": "tiny",
}
SMALL_BACKBONES = "r18|tiny|[-_]n[-_]", "r50|s50|swin-t|convnext-t|[-_]s[-_]", ""
# Upper limits, wherever these keys stand. They are numbers of boxes, points and layers.
LIMITS = {
    "deepen_factor": 0.33,
    "max_per_img": 8,
    "nms_pre": 200,
    "num": 8,
    "num_cp": 0,
    "num_dn_queries": 10,
    "num_mask_points": 256,
    "num_proposals": 8,
    "num_queries": 50,
}
# Random weights give low scores, which must still reach NMS.
OPEN_THRESHOLDS = "conf_thr", "score_thr"
WEIGHTS = "checkpoint", "pretrained", "teacher_ckpt"


def root(package):
    return Path(importlib.import_module(package).__file__).parent / ".mim/configs"


def families(package):
    return sorted(path.name for path in root(package).iterdir() if path.is_dir() and path.name not in NOT_FAMILIES)


def chosen(package, family):
    """The path of its configuration, from `root`."""
    pattern = PATTERNS.get(family, "coco" if package == "mmyolo" else "")
    names = [path.stem for path in (root(package) / family).glob("*.py") if re.search(pattern, path.stem)]
    small = next(filter(None, ([name for name in names if re.search(size, name)] for size in SMALL_BACKBONES)))
    return f"{family}/{min(small, key=lambda name: (len(name), name))}.py"


def load(package, path):
    config = Config.fromfile(root(package) / path)
    if teacher := config.model.get("teacher_config"):  # a path from the root of the package's repository
        config.model.teacher_config = {"model": load(package, teacher.removeprefix("configs/")).model}
    _shrink(config.model)
    return config


def _shrink(node):
    if isinstance(node, (list, tuple)):
        for each in node:
            _shrink(each)
    if not isinstance(node, dict):
        return
    if node.get("type") == "ScoreHLRSampler":
        node.setdefault("score_thr", 0.05)  # its default, to be opened below
    for key, value in list(node.items()):
        if key in WEIGHTS and isinstance(value, (str, bool)):
            node[key] = None if isinstance(value, str) else False
        elif key == "init_cfg" and "checkpoint" in str(value):
            node[key] = None
        elif key in LIMITS and isinstance(value, (int, float)):
            node[key] = min(value, LIMITS[key])
        elif key in OPEN_THRESHOLDS:
            node[key] = 1e-9
        elif key in ("depths", "stage_blocks"):  # of Swin's stages, and of Hourglass's
            node[key] = [2 if key == "depths" else 1] * len(value)
        elif key == "batch_augments" and "PPYOLOE" in str(value):  # it also stacks the images
            value[0].random_size_range = 96, 96
        elif key == "batch_augments":  # they scale and pad to the size of real images
            node[key] = None
        elif value == "bert-base-uncased":
            node[key] = _small_bert().name
        else:
            _shrink(value)


@cache
def _small_bert():
    """A folder with a language model of one random layer, in place of the one that would be downloaded."""
    import transformers

    transformers.logging.set_verbosity_error()
    folder = tempfile.TemporaryDirectory()
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ".", "?", *WORDS]
    Path(folder.name, "vocab.txt").write_text("\n".join(words))
    transformers.BertModel(transformers.BertConfig(len(words), num_hidden_layers=1)).save_pretrained(folder.name)
    return folder

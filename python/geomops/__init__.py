"""IoU, non-maximum suppression and stacked ball query for Ascend NPUs, with the same answers on any CPU."""

import importlib
from types import ModuleType

from geomops._backends import available_backends, set_num_threads
from geomops._operators import iou, nms, non_max_suppression, stack_ball_query

__version__ = "0.1.0"
__all__ = ["available_backends", "iou", "nms", "non_max_suppression", "set_num_threads", "stack_ball_query"]


def __getattr__(name: str) -> ModuleType:
    # Loaded on first use, so that `import geomops` never imports torch.
    if name in ("sim", "torch"):
        return importlib.import_module(f"geomops.{name}")
    raise AttributeError(f"module 'geomops' has no attribute {name!r}")

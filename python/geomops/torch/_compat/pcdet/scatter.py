"""What OpenPCDet's dynamic voxel encoders want of torch_scatter. Their indices, from `torch.unique`, have no gaps."""

from __future__ import annotations

from types import ModuleType, SimpleNamespace

from geomops.torch._compat import _voxels
from geomops.torch._compat._replacing import absent, with_fallback
from torch import Tensor


def scatter_mean(src: Tensor, index: Tensor, dim: int = 0) -> Tensor:
    return _voxels.reduce(src, index[:, None], "mean")[0]


def scatter_max(src: Tensor, index: Tensor, dim: int = 0) -> tuple[Tensor]:
    """Without the rows of the maxima."""
    return _voxels.reduce(src, index[:, None], "max")[:1]


def lend_to(encoders: ModuleType) -> None:
    """Only that module sees them, for they do far less than the package."""
    theirs = vars(encoders).get("torch_scatter") or absent("torch_scatter", "it is not installed")
    if not isinstance(theirs, SimpleNamespace):
        functions = {
            ours.__name__: with_fallback(f"torch_scatter.{ours.__name__}", ours, getattr(theirs, ours.__name__))
            for ours in (scatter_mean, scatter_max)
        }
        vars(encoders)["torch_scatter"] = SimpleNamespace(**functions)

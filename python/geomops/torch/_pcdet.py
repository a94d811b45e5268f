"""Models that release 0.1.0 saved with `torch.save` look for their class under this module's name."""

from geomops.torch._compat.pcdet.stacked import QueryAndGroup

__all__ = ["QueryAndGroup"]

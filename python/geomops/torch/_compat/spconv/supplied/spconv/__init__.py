"""As much of spconv as OpenPCDet uses. geomops supplies it where it is not installed."""

from types import SimpleNamespace

__version__ = "2.3.8"
constants = SimpleNamespace()  # OpenPCDet sets one, which only tunes spconv's kernels

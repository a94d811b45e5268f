"""`register_spconv`. The folder `supplied` holds the packages that it supplies."""

import importlib.util
import sys
import warnings
from pathlib import Path

from geomops._jobs.hooks import UnsupportedVersionError
from geomops.torch._compat._replacing import replace
from geomops.torch._compat.spconv import layers


def register_spconv() -> None:
    """Makes the convolutions and the max pooling of spconv 2.3 run on geomops, for CPU and NPU tensors.

    Where spconv is not installed, this supplies as much of it as OpenPCDet uses.
    """
    if not getattr(importlib.util.find_spec("spconv"), "origin", None):  # a mere folder of that name has none
        sys.path.append(str(Path(__file__).with_name("supplied")))
    # Their `forward`, as the builds for CUDA have no common function below it.
    replace(
        {
            "spconv.pytorch.conv:SparseConvolution.forward": layers.convolve,
            "spconv.pytorch.pool:SparseMaxPool.forward": layers.max_pool,
        }
    )


def register_spconv_if_supported() -> None:
    """For the packages that use spconv in only some of their models."""
    try:
        register_spconv()
    except UnsupportedVersionError as error:
        warnings.warn(f"{error}. It is left as it is", stacklevel=3)

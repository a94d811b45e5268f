# mypy checks this file; nothing runs it. An ignored error must be there, or strict mode reports the comment.
from typing import Any

from numpy.typing import NDArray
from typing_extensions import assert_type

import geomops
from torch import Tensor


def calls(array: NDArray[Any], tensor: Tensor) -> None:
    assert_type(geomops.roi_align(array, array, 7, backend="numpy"), NDArray[Any])
    assert_type(geomops.roi_align([tensor, tensor], tensor, (7, 7), spatial_scale=(1, 0.5), levels=tensor), Tensor)

    geomops.roi_align(array, array, 7, 0.25)  # type: ignore[call-overload]

# mypy checks this file; nothing runs it. An ignored error must be there, or strict mode reports the comment.
from typing import Any

from numpy.typing import NDArray
from typing_extensions import assert_type

import geomops
from torch import Tensor


def calls(array: NDArray[Any], tensor: Tensor) -> None:
    assert_type(geomops.points_in_boxes(array, array, "all", backend="numpy"), NDArray[Any])
    assert_type(geomops.points_in_boxes(tensor, tensor, margin=0.01), Tensor)

    geomops.points_in_boxes(array, array, "part")  # type: ignore[call-overload]

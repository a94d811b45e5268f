# mypy checks this file; nothing runs it. An ignored error must be there, or strict mode reports the comment.
from typing import Any

from numpy.typing import NDArray
from typing_extensions import assert_type

import geomops
from torch import Tensor


def calls(array: NDArray[Any], tensor: Tensor) -> None:
    assert_type(geomops.farthest_point_sample(array, 4, backend="numpy"), NDArray[Any])
    assert_type(geomops.farthest_point_sample(tensor, 4, [5]), Tensor)

    geomops.farthest_point_sample(array, 4.0)  # type: ignore[call-overload]

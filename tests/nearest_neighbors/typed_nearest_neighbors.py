# mypy checks this file; nothing runs it. An ignored error must be there, or strict mode reports the comment.
from typing import Any

from numpy.typing import NDArray
from typing_extensions import assert_type

import geomops
from torch import Tensor


def calls(array: NDArray[Any], tensor: Tensor) -> None:
    assert_type(geomops.nearest_neighbors(array, array, 3, squared=True), tuple[NDArray[Any], NDArray[Any]])
    assert_type(geomops.nearest_neighbors(tensor, tensor, 3, tensor, [2]), tuple[Tensor, Tensor])

    geomops.nearest_neighbors(array, array, 3.0)  # type: ignore[call-overload]

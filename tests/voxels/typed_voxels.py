# mypy checks this file; nothing runs it. An ignored error must be there, or strict mode reports the comment.
from typing import Any

from numpy.typing import NDArray
from typing_extensions import assert_type

import geomops
from torch import Tensor


def calls(array: NDArray[Any], tensor: Tensor) -> None:
    assert_type(geomops.voxelize(array, (1, 1, 1), array, 5, 9)[0], NDArray[Any])
    assert_type(geomops.voxel_reduce(tensor, tensor, "max", padded=True)[0], Tensor)
    assert_type(geomops.voxel_neighbors(tensor, (9, 9, 9), 3, stride=(2, 1, 1))[1], Tensor)

    geomops.voxel_reduce(array, array, "min")  # type: ignore[call-overload]

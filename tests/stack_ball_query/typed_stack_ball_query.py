# mypy checks this file; nothing runs it. An ignored error must be there, or strict mode reports the comment.
from typing import Any

from numpy.typing import NDArray
from typing_extensions import assert_type

import geomops
from torch import Tensor


def calls(array: NDArray[Any], tensor: Tensor) -> None:
    assert_type(geomops.stack_ball_query(array, array, [5], [2], 0.5, 4, backend="numpy"), NDArray[Any])
    assert_type(geomops.stack_ball_query(tensor, tensor, tensor, [2], 0.5, 4, min_radius=0.1), Tensor)
    assert_type(geomops.torch.ball_query(0, 0.5, 4, tensor, tensor), Tensor)

    geomops.stack_ball_query(array, array, [5], [2], 0.5, 4.0)  # type: ignore[call-overload]
    geomops.stack_ball_query(array, array, [5], [2], 0.5, 4, backend="cuda")  # type: ignore[call-overload]

from __future__ import annotations

from typing import Any


class Tensor:
    """Holds a NumPy array."""

    def __init__(self, array: Any) -> None:
        self.numpy_view, self.numpy = array.view, array.copy


from_numpy = Tensor

"""The way of a call that has no tensor."""

from __future__ import annotations

import sys
from typing import Any, Callable

import numpy as np

from geomops._runtime.backends import Backend, host_place
from geomops._runtime.untraced import untraced


def any_tensor(*values: object) -> bool:
    torch = sys.modules.get("torch")
    if torch is not None:
        for value in values:
            if type(value) is not np.ndarray and value is not None and isinstance(value, torch.Tensor):
                return True
    return False


def on_arrays(run: Callable[..., Any], backend: Backend, *arguments: Any) -> Any:
    return untraced(_in_host_place, run, backend, arguments)


def _in_host_place(run: Callable[..., Any], backend: Backend, arguments: tuple[Any, ...]) -> Any:
    return run(host_place(backend), *arguments)

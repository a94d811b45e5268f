"""Hides the runtime from `torch.compile`.

Its tracer, Dynamo, rewrites every Python function that is called under it, also after it has given up on the caller. It
would put copies in the place of the arrays whose addresses we have just taken.
"""

from __future__ import annotations

import sys
from typing import Any, Callable

_hidden: Callable[..., Any] | None = None


def untraced(function: Callable[..., Any], *arguments: Any) -> Any:
    global _hidden
    if _hidden is None:
        if "torch._dynamo" not in sys.modules:  # then nothing traces, and importing it would take seconds
            return function(*arguments)
        _hidden = sys.modules["torch"].compiler.disable(_call)
    return _hidden(function, *arguments)


def _call(function: Callable[..., Any], *arguments: Any) -> Any:
    return function(*arguments)

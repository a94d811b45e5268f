"""Whether every call that a released signature took still means the same."""

import importlib
import inspect
from functools import reduce


def find(module, path):
    return reduce(getattr, path.split("."), importlib.import_module(module))


def breaks(released, present):
    """A default of `...` in `released` stands for any default."""
    old, new = (inspect.signature(function).parameters for function in (released, present))
    faults = [f"{name} is new and required" for name in new if name not in old and _is_required(new[name])]
    for position, (name, was) in enumerate(old.items()):
        now = new.get(name)
        if now is None:
            faults.append(f"{name} is gone")
        elif now.kind not in (was.kind, now.POSITIONAL_OR_KEYWORD):
            faults.append(f"{name} is now {now.kind.description}")
        elif was.kind != was.KEYWORD_ONLY and list(new).index(name) != position:
            faults.append(f"{name} has moved")
        elif not _is_required(was) and (_is_required(now) or was.default not in (..., now.default)):
            faults.append(f"{name} has lost its default")
    return faults


def _is_required(parameter):
    return parameter.default is parameter.empty and parameter.kind not in (
        parameter.VAR_POSITIONAL,
        parameter.VAR_KEYWORD,
    )

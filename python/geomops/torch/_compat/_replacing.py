"""Puts our functions in the place of another package's, for the `register_` functions."""

from __future__ import annotations

import functools
import importlib
import pkgutil
import sys
import types
from importlib.machinery import ModuleSpec
from typing import Any, Callable, NoReturn, cast

import torch
from geomops._jobs import tally
from geomops.torch._compat import _versions
from torch import Tensor

Function = Callable[..., Any]

_replacements: set[Function] = set()


class Declined:
    """What a drop-in returns to leave a call to the original. `report()` counts by reason, so it names no sizes."""

    def __init__(self, reason: str) -> None:
        self.reason = reason


_ELSEWHERE = Declined("not on the CPU or an NPU")


def do_without(extension: str, **answers: str) -> None:
    """Lets a package be imported where this compiled module of it does not load.

    Its functions then raise when called, but for those that have a fixed answer.
    """
    package, _, name = extension.rpartition(".")
    _versions.require(extension.partition(".")[0])
    try:
        importlib.import_module(extension)
    except ImportError as error:
        sys.modules[extension] = absent = _AbsentExtension(extension, str(error), answers)
        setattr(_resolve(package), name, absent)  # only now, as its `__init__` may need the module


def leave_out(module: str, reason: str) -> None:
    """Keeps a module from being imported, unless it has been. `replace` can fill what takes its place."""
    sys.modules.setdefault(module, absent(module, reason))


def absent(module: str, reason: str) -> types.ModuleType:
    """Its functions raise when called."""
    return _AbsentExtension(module, reason, {})


def replace(functions: dict[str, Function]) -> None:
    """Imports each "module:function" or "module:Class.method", and rebinds it, in every module that has it too.

    Ours takes the original's arguments. The original still gets the calls with tensors on other devices, and those
    for which ours returns `Declined`. If any function is missing, none is replaced.
    """
    originals = {path: _resolve(path) for path in functions}
    replaced = {}
    for path, original in originals.items():
        if original not in _replacements:
            module, qualified_name = path.split(":")
            owner, _, name = qualified_name.rpartition(".")
            replacement = with_fallback(f"{module}.{qualified_name}", functions[path], original)
            replacement.__module__, replacement.__qualname__ = module, qualified_name  # where pickle looks for it
            setattr(pkgutil.resolve_name(f"{module}:{owner}"), name, replacement)
            _replacements.add(replacement)
            replaced[id(original)] = replacement
    for loaded in list(sys.modules.values()) if replaced else []:
        if issubclass(type(loaded), types.ModuleType):
            names = object.__getattribute__(loaded, "__dict__")  # `vars` would make a lazy module load
            names.update({name: replaced[id(value)] for name, value in list(names.items()) if id(value) in replaced})


def with_fallback(name: str, ours: Function, original: Function) -> Function:
    """A function that calls ours where it can, else the original, and counts its calls under `name`."""

    @functools.wraps(original)
    def replacement(*arguments: Any, **keywords: Any) -> Any:
        result = ours(*arguments, **keywords) if _on_our_devices(*arguments, *keywords.values()) else _ELSEWHERE
        declined = isinstance(result, Declined)
        tally.count(name, result.reason if declined else tally.SERVED)
        return original(*arguments, **keywords) if declined else result

    # torch.compile limits how often it compiles one code object, so each replacement has its own.
    plain = cast(types.FunctionType, replacement)
    plain.__code__ = plain.__code__.replace(co_name=f"geomops_{name.rpartition('.')[2]}")
    # It calls such a function while it traces. A counter in the graph would force a compilation at every call.
    torch.compiler.assume_constant_result(tally.count)  # type: ignore[no-untyped-call]
    tally.enrol(name)
    return replacement


def _resolve(path: str) -> Any:
    module, _, name = path.partition(":")
    package = module.partition(".")[0]
    _versions.require(package)
    try:
        found = importlib.import_module(module)
    except ModuleNotFoundError as error:
        if not f"{module}.".startswith(f"{error.name}."):  # one of the package's own dependencies
            raise
        raise _versions.refusal(package, f"has no {module}") from error
    try:
        return functools.reduce(getattr, filter(None, name.split(".")), found)
    except AttributeError as error:
        raise _versions.refusal(package, f"has no {module}.{name}") from error


def _on_our_devices(*values: Any) -> bool:
    given = (each for value in values for each in (value if isinstance(value, (list, tuple)) else [value]))
    return all(value.device.type in ("cpu", "npu") for value in given if isinstance(value, Tensor))


class _AbsentExtension(types.ModuleType):
    """Has every name, because packages check at import for all that they might call."""

    def __init__(self, name: str, reason: str, answers: dict[str, str]) -> None:
        super().__init__(name)
        self.__spec__ = ModuleSpec(name, loader=None)  # so that a search for the compiled module still finds none
        self._reason, self._answers = reason, answers

    def __getattr__(self, name: str) -> Function:
        if name.startswith("_"):
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")

        if name in self._answers:
            return lambda: self._answers[name]

        def missing(*_: Any, **__: Any) -> NoReturn:
            raise NotImplementedError(
                f"{self.__name__}.{name} was called, but that compiled module did not load ({self._reason}). "
                "geomops stands in only for the functions in its docs/ports.md, on CPU and NPU tensors"
            )

        return missing

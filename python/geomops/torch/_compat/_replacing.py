"""Puts our functions in the place of another package's, for the `register_` functions."""

from __future__ import annotations

import functools
import importlib
import pkgutil
import sys
import types
from importlib.machinery import ModuleSpec
from typing import Any, Callable, NoReturn

from torch import Tensor

Function = Callable[..., Any]

_replacements: set[Function] = set()


def do_without(extension: str) -> None:
    """Lets a package be imported where this compiled module of it does not load. Its functions raise when called."""
    package, _, name = extension.rpartition(".")
    importlib.import_module(extension.partition(".")[0])
    try:
        importlib.import_module(extension)
    except ImportError as error:
        sys.modules[extension] = absent = _AbsentExtension(extension, str(error))
        setattr(importlib.import_module(package), name, absent)  # only now, as its `__init__` may need the module


def replace(functions: dict[str, Function]) -> None:
    """Imports each "module:function" or "module:Class.method", and rebinds it, in every module that has it too.

    Ours takes the original's arguments. The original still gets the calls with tensors on other devices, and those
    for which ours returns NotImplemented.
    """
    replaced = {}
    for path, ours in functions.items():
        original = pkgutil.resolve_name(path)
        if original not in _replacements:
            module, qualified_name = path.split(":")
            owner, _, name = qualified_name.rpartition(".")
            replacement = _with_fallback(ours, original)
            replacement.__module__, replacement.__qualname__ = module, qualified_name  # where pickle looks for it
            setattr(pkgutil.resolve_name(f"{module}:{owner}"), name, replacement)
            _replacements.add(replacement)
            replaced[id(original)] = replacement
    for loaded in list(sys.modules.values()):
        if issubclass(type(loaded), types.ModuleType):
            names = object.__getattribute__(loaded, "__dict__")  # `vars` would make a lazy module load
            names.update({name: replaced[id(value)] for name, value in list(names.items()) if id(value) in replaced})


def _with_fallback(ours: Function, original: Function) -> Function:
    @functools.wraps(original)
    def replacement(*arguments: Any, **keywords: Any) -> Any:
        result = ours(*arguments, **keywords) if _on_our_devices(*arguments, *keywords.values()) else NotImplemented
        return original(*arguments, **keywords) if result is NotImplemented else result

    return replacement


def _on_our_devices(*values: Any) -> bool:
    given = (each for value in values for each in (value if isinstance(value, (list, tuple)) else [value]))
    return all(value.device.type in ("cpu", "npu") for value in given if isinstance(value, Tensor))


class _AbsentExtension(types.ModuleType):
    """Has every name, because packages check at import for all that they might call."""

    def __init__(self, name: str, reason: str) -> None:
        super().__init__(name)
        self.__spec__ = ModuleSpec(name, loader=None)  # so that a search for the compiled module still finds none
        self._reason = reason

    def __getattr__(self, name: str) -> Function:
        if name.startswith("_"):
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")

        def missing(*_: Any, **__: Any) -> NoReturn:
            raise NotImplementedError(
                f"{self.__name__}.{name} was called, but that compiled module did not load ({self._reason}). "
                "geomops stands in only for the functions in its docs/ports.md, on CPU and NPU tensors"
            )

        return missing

"""Registers geomops with each known package when that is imported.

Under `geomops run` every Python process loads this file as it starts, and without the package around it: NumPy, once
imported, would no longer heed a program's own thread settings. So it imports nothing of geomops at the top.
"""

from __future__ import annotations

import functools
import importlib
import importlib.util
import os
import re
import sys
import warnings
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType

import wrapt

CUDA_AS_NPU_VARIABLE = "GEOMOPS_RUN_CUDA_AS_NPU"

# The module that sets off each function of geomops.torch. Each comes with torch, which `pcdet` alone does not.
_REGISTRARS = {
    "mmcv": "register_mmcv",
    "mmdet": "register_mmdet",
    "mmdet3d": "register_mmdet3d",
    "pcdet.ops": "register_pcdet",
    "pcdet.utils": "register_spconv",
    "spconv.pytorch": "register_spconv",
    "torchvision": "register_torchvision",
    "ultralytics": "register_ultralytics",
}


class UnsupportedVersionError(ImportError):
    """The installed version of a package is not one that geomops can serve."""


@functools.cache
def register() -> None:
    """Does what every `register_` function but torchair's does, each when its package is imported, or at once if it
    has been. It imports none of them, and may be called more than once.

    A package of an unsupported version is left as it is, with a warning: the program may not need it ported.
    """
    stand_in_for_pcdets_version()
    for module, registrar in _REGISTRARS.items():
        wrapt.register_post_import_hook(functools.partial(_register, registrar), module)


def start() -> None:
    """What `geomops run` asks of each process."""
    if os.environ.get(CUDA_AS_NPU_VARIABLE):
        _transfer_when_imported()
    register()


@functools.cache
def stand_in_for_pcdets_version() -> None:
    sys.meta_path.append(_PcdetVersion())  # last, so that the real file is found first


class _PcdetVersion:
    """Makes `pcdet.version`, without which a checkout does not import. Its setup.py writes that, but needs CUDA."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if name != "pcdet.version" or not path or not os.path.exists(setup := os.path.join(path[0], "..", "setup.py")):
            return None
        return ModuleSpec(name, self, loader_state=setup)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        with open(spec.loader_state, encoding="utf-8") as setup:
            numbers = re.findall(r"version = '([\d.]+)", setup.read())
        module = ModuleType(spec.name)
        vars(module)["__version__"] = "".join(numbers[:1])
        return module

    def exec_module(self, module: ModuleType) -> None:
        pass


def _register(registrar: str, _: ModuleType) -> None:
    if importlib.util.find_spec("torch"):  # mmcv's image functions do without
        try:
            getattr(importlib.import_module("geomops.torch"), registrar)()
        except UnsupportedVersionError as error:
            warnings.warn(f"{error}. It is left as it is", stacklevel=1)


def _transfer_when_imported() -> None:
    """torch and torch_npu import each other, and `transfer_to_npu` needs both whole."""
    awaited = {"torch", "torch_npu"}

    def arrived(module: ModuleType) -> None:
        awaited.remove(module.__name__)
        if not awaited:
            importlib.import_module("torch_npu.contrib.transfer_to_npu")
        elif "torch_npu" in awaited:
            if not importlib.util.find_spec("torch_npu"):
                raise RuntimeError("geomops run --cuda-as-npu needs torch_npu, which is not installed")
            importlib.import_module("torch_npu")

    for name in sorted(awaited):
        wrapt.register_post_import_hook(arrived, name)

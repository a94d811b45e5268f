"""Which versions of each package the `register_` functions serve."""

from __future__ import annotations

import importlib
import re

from geomops._jobs.hooks import UnsupportedVersionError

# The oldest, and the newest that was tried. A later one is served for as long as it has all that we replace.
SUPPORTED = {
    "mmcv": ("2.0.0", "2.2.0"),
    "mmdet": ("3.0.0", "3.3.0"),
    "mmdet3d": ("1.4.0", "1.4.0"),
    "pcdet": ("0.6.0", "0.6.0"),
    "spconv": ("2.3.0", "2.3.8"),
    "ultralytics": ("8.3.253", "8.4.190"),
}


def require(package: str) -> None:
    """Imports the package, and refuses a version that is too old."""
    installed = _installed(package)
    if installed and _numbers(installed) < _numbers(SUPPORTED[package][0]):
        raise refusal(package, "is too old")


def refusal(package: str, fault: str) -> UnsupportedVersionError:
    versions = " to ".join(dict.fromkeys(SUPPORTED[package]))
    return UnsupportedVersionError(
        f"geomops supports {package} {versions}, but the installed {_installed(package) or 'one'} {fault}", name=package
    )


def _installed(package: str) -> str:
    return str(getattr(importlib.import_module(package), "__version__", ""))


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:3]]

"""What a benchmark runs. Synthetic inputs are seeded; real ones come from a folder, if one is given."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Callable, ClassVar, Optional
from zipfile import BadZipFile
from zlib import error as BadStream

import numpy as np

from geomops._runtime.arrays import Array

Call = Callable[[], Any]
Convert = Callable[[Array], Any]
# Prepares a workload for another package, untimed, and returns the call to time; or None, if it does not apply.
Peer = Callable[[Any], Optional[Call]]


@dataclass(frozen=True)
class Workload(ABC):
    """Its array fields are the inputs."""

    name: str
    map_axes: ClassVar[dict[str, str]] = {}
    """For each field of coordinates, the axes on a map that its first columns lie along."""

    @abstractmethod
    def call(self, backend: Any, convert: Convert = np.asarray) -> Call:
        """Our call, on the inputs as `convert` gives them."""

    @abstractmethod
    def enlarged(self, times: int) -> Workload: ...

    @abstractmethod
    def peers(self) -> dict[str, Peer]: ...

    @abstractmethod
    def disagreement(self, peer: str, theirs: Any, ours: Any) -> str | None:
        """How a peer's answer differs from ours, if it does."""

    def bytes_read(self) -> int:
        """What any way of doing the job must load."""
        return sum(value.nbytes for value in vars(self).values() if isinstance(value, np.ndarray))

    @property
    def has_float64_row(self) -> bool:
        return bool(self.map_axes)

    def in_float64(self, origin: tuple[float, float]) -> Workload:
        """With its scores too, and moved to this place on a map."""
        fields: dict[str, Any] = {
            name: value.astype(np.float64)
            for name, value in vars(self).items()
            if isinstance(value, np.ndarray) and value.dtype.kind == "f"
        }
        for name, axes in self.map_axes.items():
            fields[name][..., : len(axes)] += [origin["xy".index(axis)] for axis in axes]
        return replace(self, **fields)

    def device_peers(self, torch: Any, torch_npu: Any) -> dict[str, Call]:
        """What torch_npu offers on a card."""
        return {}

    def torchvision_call(self, torch: Any, ops: Any) -> Call | None:
        """The job on CPU tensors, done by `ops`, which is `torchvision.ops` or our drop-ins; if it is worth a row."""
        return None

    @property
    def bound_by_writing(self) -> bool:
        """Whether the time to fill the result is worth comparing with."""
        return False


@dataclass(frozen=True)
class Source:
    """Which workloads are wanted, and where the real data is."""

    pattern: str = ""
    folder: Path | None = None

    def wants(self, name: str) -> bool:
        return re.search(self.pattern, name, re.IGNORECASE) is not None

    def load(self, name: str) -> dict[str, Array]:
        """Nothing, without a folder."""
        if self.folder is None:
            return {}
        path = self.folder / f"{name}.npz"
        try:
            with path.open("rb") as file, np.load(file) as archive:
                return dict(archive)
        except (BadZipFile, BadStream, EOFError, TypeError, ValueError) as error:
            raise ValueError(f"{path} is not a whole .npz file: {error}") from None


def arrays_of(result: Any) -> tuple[Array, ...]:
    return result if isinstance(result, tuple) else (result,)


def side_by_side(rows: Array, times: int, step: Array) -> Array:
    """Shifted copies, so that a larger scene has the same density."""
    return np.asarray(np.concatenate([rows + copy * step for copy in range(times)], axis=-2), np.float32)

"""Tells whether the cpu back end used a spatial index, which its results never show."""

import os
from unittest import mock

import numpy as np

from geomops._runtime import backends
from geomops._runtime.aclnn import Library


class _Twice(Library):
    """An index lives in the workspace. So a call that uses one writes bytes there that brute force leaves alone."""

    indexed = False

    def run(self, entry, frame):
        workspace = []

        def allocate(size):
            workspace[:] = workspace or [np.empty(size, np.uint8)]
            workspace[0].fill(0xA5)
            return workspace[0].ctypes.data

        def written(brute_force):
            with mock.patch.dict(os.environ, GEOMOPS_CPU_BRUTE_FORCE=brute_force):
                self.launch(entry, frame, allocate, lambda: None)
            return workspace[0] != 0xA5

        plain = written("1")
        self.indexed |= bool((written("0") & ~plain).any())


def uses_index(call):
    """`call` takes a back end, and must be too small to start threads."""
    library = _Twice(backends.library("cpu").cdll)
    with mock.patch.object(backends.host_place("cpu"), "library", library):
        call(backend="cpu")
    return library.indexed

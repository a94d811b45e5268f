"""Real torch_npu over the acl shim. scripts/test_torch.sh sets the loader path that this needs."""

import ctypes

import pytest

import torch
import torch_npu  # noqa: F401


class Probes(ctypes.Structure):
    """Mirrors ascendcl.cpp."""

    NAMES = "built_in_calls", "synchronizations", "bytes_to_host", "copy_delay_ms", "replays"
    _fields_ = [(name, ctypes.c_int64) for name in NAMES]

    def reset(self):
        self.synchronizations = self.bytes_to_host = self.copy_delay_ms = 0


@pytest.fixture(autouse=True)
def probes():
    """Also holds every test to calling no built-in kernel: over the shim those would leave garbage."""
    probes = Probes.in_dll(ctypes.CDLL("libascendcl.so"), "probes")
    probes.built_in_calls = 0
    yield probes
    probes.reset()
    torch.npu.synchronize()
    assert probes.built_in_calls == 0

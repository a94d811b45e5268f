"""The floating-point modes that a calling thread may be in, set through glibc's <fenv.h>."""

import ctypes
import platform
from contextlib import contextmanager

# Where fenv_t holds the control register; its bits that flush subnormals; and FE_UPWARD and FE_DOWNWARD.
_WORD, _FLUSH, _UP, _DOWN = (
    (7, 0x8040, 0x800, 0x400) if platform.machine() == "x86_64" else (0, 1 << 24, 1 << 22, 1 << 23)
)
_STICKY_FLAGS = 0x3F  # x86-64 keeps them in the same register
MODES = {"flushing": (_FLUSH, 0), "rounding_down": (0, _DOWN), "flushing_and_rounding_up": (_FLUSH, _UP)}

_libm = ctypes.CDLL("libm.so.6")


def _environment():
    words = (ctypes.c_uint32 * 8)()
    _libm.fegetenv(words)
    return words


def current_mode():
    return _environment()[_WORD] & ~_STICKY_FLAGS, _libm.fegetround()


@contextmanager
def float_mode(name):
    """What runs inside must leave the mode as it found it."""
    flush, rounding = MODES[name]
    usual, odd = _environment(), _environment()
    odd[_WORD] |= flush
    _libm.fesetenv(odd)
    _libm.fesetround(rounding)
    before = current_mode()
    try:
        yield
    finally:
        after = current_mode()
        _libm.fesetenv(usual)
        assert after == before

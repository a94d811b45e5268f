"""What torch and C callers can hand to the entries, but the NumPy functions tidy up first.

That is: views that start anywhere in device memory, strided and int32 outputs, and counts that nobody checked.
"""

import numpy as np
import pytest

from geomops._runtime import backends
from geomops._runtime.staged import describe
from support.common import STRIDED_LAYOUTS, each

EACH_BACKEND_AND_LAYOUT = [pytest.mark.backends("cpu", "sim", "npu"), each("layout", STRIDED_LAYOUTS)]


def launch(backend, entry, inputs, scalars, outputs):
    """Calls an entry with the whole buffer behind each view on the device, and brings all the buffers back."""
    if backend == "cpu":
        return backends.library(backend).run(entry, entry.frame_in_place(inputs, scalars, outputs))
    buffers = []
    with backends.runtime(backend).session() as session:

        def upload(view):
            buffer = view if view.base is None else view.base
            placed = session.upload(buffer.ctypes.data, buffer.nbytes)
            buffers.append((buffer.ctypes.data, placed, buffer.nbytes))
            return describe(view, placed + view.ctypes.data - buffer.ctypes.data)

        backends.host_place(backend).launch(session, entry, entry.frame(upload, inputs, scalars, outputs))
        for buffer in buffers:
            session.download(*buffer)


def blank(layout, shape, dtype):
    return layout(np.full(shape, 77, dtype))


def assert_nothing_else_was_written(view):
    view[...] = 77
    assert view.base is None or (view.base == 77).all()

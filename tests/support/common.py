"""What the shared suite sweeps over, and how it compares."""

import copy
import functools
import hashlib
import os
import pickle
import re
import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest

from geomops._tools.chips import division_ulps
from geomops._tools.compare import COMPOUND_SLACK, first_difference

A = [0, 0, 10, 10]
FAR = [20, 20, 30, 30]
BFLOAT16 = ml_dtypes.bfloat16
FLOAT_TYPES = [pytest.param(dtype, id=np.dtype(dtype).name) for dtype in (np.float32, np.float16, BFLOAT16)]
HALF_TYPES = FLOAT_TYPES[1:]


def edges(up_to=8193):
    """Sizes on both sides of every vector, block and tile edge."""
    tiles = [2**power for power in range(1, 14)] + [24, 96, 192, 384, 768, 1536, 3072, 6144]
    return sorted({tile + step for tile in tiles for step in (-1, 0, 1) if tile + step <= up_to})


def assert_same(actual, expected, case="", ulps=0):
    """Bit for bit, for an array or a tuple of them."""
    __tracebackhide__ = True
    difference = first_difference(actual, expected, ulps)
    assert difference is None, f"{case} {difference}"


def assert_same_quotients(actual, expected):
    """For results of a vector division, which may be 1 ULP off on a back end that divides as the chip does."""
    __tracebackhide__ = True
    assert_same(actual, expected, ulps=division_ulps(os.environ.get("GEOMOPS_BACKEND")))


def assert_same_compounds(actual, expected):
    """For results that are made of several such quotients."""
    __tracebackhide__ = True
    ulps = division_ulps(os.environ.get("GEOMOPS_BACKEND"))
    assert first_difference(actual, expected, ulps, ulps * COMPOUND_SLACK) is None


def each_refusal(*refusals):
    """Each is the arguments to replace, the exception, and a part of its message."""
    return pytest.mark.parametrize("refusal", refusals, ids=[next(iter(changes)) for changes, _, _ in refusals])


def assert_refused(refusal, function, **good):
    """The message must also name the first of the replaced arguments."""
    changes, exception, text = refusal
    with pytest.raises(exception, match=re.escape(text)) as raised:
        function(**{**good, **changes})
    assert next(iter(changes)) in str(raised.value)


def zeros(*shape, dtype=np.float32):
    """Read-only, and as large as one likes: it takes no memory."""
    return np.broadcast_to(np.zeros((), dtype), shape)


def remembered(reference):
    """For a slow reference, which every back end and every chip then asks the same question."""
    answers = {}

    @functools.wraps(reference)
    def recall(*arguments, **options):
        question = hashlib.sha1(pickle.dumps((arguments, options))).digest()
        if question not in answers:
            if len(answers) == 256:  # more than one test has cases
                del answers[next(iter(answers))]
            answers[question] = reference(*arguments, **options)
        return copy.deepcopy(answers[question])

    return recall


def cast(array, dtype):
    with np.errstate(all="ignore"):
        return np.asarray(array).astype(dtype)


def _inside(array, shape, where):
    """`array`, as a part of a larger one that is otherwise filled with a value that would spoil a result."""
    whole = np.full(shape, 77, array.dtype)
    whole[where] = array
    return whole[where]


def _read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def _unaligned(array):
    return np.frombuffer(bytearray(b"\0" + array.tobytes()), array.dtype, offset=1).reshape(array.shape)


def _record_field(array):
    records = np.zeros(array.shape, [("value", array.dtype), ("flag", np.uint8)])
    records["value"] = array
    return records["value"]


# Each gives the same values in another layout. An aclTensor can describe these as they lie.
STRIDED_LAYOUTS = {
    "offset": lambda a: _inside(a.ravel(), a.size + 3, np.s_[3:]).reshape(a.shape),
    "columns": lambda a: _inside(a, (*a.shape[:-1], a.shape[-1] + 2), np.s_[..., 1:-1]),
    "every_third_row": lambda a: _inside(a, (3 * len(a), *a.shape[1:]), np.s_[1::3]),
    "every_other_element": lambda a: _inside(a, (*a.shape[:-1], 2 * a.shape[-1]), np.s_[..., ::2]),
    "one_of_85_channels": lambda a: _inside(a, (*a.shape, 85), np.s_[..., 4]),
    "transposed": np.asfortranarray,
    "transposed_columns": lambda a: _inside(a.T, (*a.T.shape[:-1], len(a) + 1), np.s_[..., :-1]).T,
}
WRITABLE_LAYOUTS = {
    **STRIDED_LAYOUTS,
    "reversed": lambda a: np.flip(np.flip(a).copy()),
    "unaligned": _unaligned,
    "record_field": _record_field,
}
LAYOUTS = {**WRITABLE_LAYOUTS, "read_only": _read_only}

# Other ways to hold float32 or int64 values.
CONTAINERS = {
    "byte_swapped": lambda a: a.astype(a.dtype.newbyteorder()),
    "buffer": lambda a: memoryview(np.ascontiguousarray(a)),
}


def each(name, table):
    """Parametrises a test over the values of a table, named by its keys."""
    return pytest.mark.parametrize(name, table.values(), ids=table.keys())


def run_python(*arguments, cwd=None, timeout=300, **environment):
    """Runs a fresh interpreter, which sees only the GEOMOPS_ variables given here."""
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("GEOMOPS_")}
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(
        command, cwd=cwd, env={**inherited, **environment}, capture_output=True, text=True, timeout=timeout
    )


def output_of(*arguments, **options):
    """The standard output of a run_python that must succeed."""
    result = run_python(*arguments, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout

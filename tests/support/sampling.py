"""The sample calls of every operator, from which the shared suites take their cases.

Each tests/<operator>/samples.py has functions that return Samples by name:

    calls(rng, n)     of the operator's public functions, on float32 and integer arrays
    drop_ins(rng, n)  of its functions in geomops.torch, if it has any; the arrays become tensors
    threaded(rng)     large enough that the cpu back end starts threads, if it ever does

The sizes of the arrays follow n, which may be 0. Nothing else may depend on n or on rng.
"""

import importlib
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from support.common import cast

FOLDERS = sorted(path.parent for path in Path(__file__).parents[1].glob("*/samples.py"))
SIZE = 46  # no simple fraction of it is a number of columns, which torch.compile would take for the same size


@dataclass(frozen=True)
class Sample:
    call: partial
    selects: bool = False
    """Whether the result's shape depends on the data, so that a device is waited for."""
    built_ins: bool = False
    """Whether it also needs torch's own kernels, which the shim lacks."""
    constants: tuple = ()
    """The positions of float arguments whose gradient it refuses."""

    def __call__(self, **options):
        return self.call(**options)

    def arguments(self, kind=np.ndarray):
        return [value for value in (*self.call.args, *self.call.keywords.values()) if isinstance(value, kind)]

    def converted(self, convert, kind=np.ndarray):
        """With `convert` applied to each argument of that kind."""

        def new(value):
            return convert(value) if isinstance(value, kind) else value

        keywords = {name: new(value) for name, value in self.call.keywords.items()}
        return replace(self, call=partial(self.call.func, *map(new, self.call.args), **keywords))

    def with_inputs(self, convert):
        """With `convert` applied to each array but `out`."""
        out = self.call.keywords.get("out")
        return self.converted(lambda array: array if array is out else convert(array))

    def in_type(self, dtype):
        """The result for float64 is float32, and so is `out`."""
        apply = self.with_inputs if dtype == np.float64 else self.converted
        return apply(lambda array: cast(array, dtype) if array.dtype == np.float32 else array)


def _makers(group, *sizes):
    def make(function, name, *given, seed=0):
        return function(np.random.default_rng(seed), *(given or sizes))[name]

    modules = {folder.name: importlib.import_module(f"{folder.name}.samples") for folder in FOLDERS}
    functions = {operator: getattr(module, group) for operator, module in modules.items() if hasattr(module, group)}
    return {
        f"{operator}-{name}": partial(make, function, name)
        for operator, function in functions.items()
        for name in function(np.random.default_rng(0), *sizes)
    }


def makers(*groups):
    """For each sample a function `make(n=SIZE, seed=0)`, which gives it with new arrays."""
    tables = (_makers(group) if group == "threaded" else _makers(group, SIZE) for group in groups)
    return {name: make for table in tables for name, make in table.items()}


def each_sample(*groups, where=lambda sample: True):
    """Parametrises a test's argument `make`."""
    chosen = [pytest.param(make, id=name) for name, make in makers(*groups or ["calls"]).items() if where(make())]
    return pytest.mark.parametrize("make", chosen)


def parts(result):
    return tuple(result) if isinstance(result, tuple) else (result,)

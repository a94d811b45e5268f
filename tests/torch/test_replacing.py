"""What the `register_` functions share, on a small package of our own. tests/ports has the real ones."""

import importlib
import importlib.util
import sys

import pytest

import torch
from geomops.torch._compat._replacing import do_without, replace

OPS = """
from . import compiled
assert hasattr(compiled, "first") and hasattr(compiled, "second")

def first(x, decline=False):
    "Its own words."
    return compiled.first(x)

def second(x):
    return compiled.second(x)

class Layer:
    def forward(self, x):
        return "theirs"
"""
COMPILED = "first = second = lambda x: 'theirs'"
X = torch.ones(1)


@pytest.fixture
def toy(tmp_path, monkeypatch):
    """The package's folder, without its extension."""
    folder = tmp_path / "toy"
    folder.mkdir()
    files = {"__init__": "", "ops": OPS, "user": "from toy.ops import first as renamed", "lazy": "raise SystemExit"}
    for name, text in files.items():
        (folder / f"{name}.py").write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    yield folder
    for name in [name for name in sys.modules if name.split(".")[0] == "toy"]:
        del sys.modules[name]


def register():
    do_without("toy.compiled")
    replace(
        {
            "toy.ops:first": lambda x, decline=False: NotImplemented if decline else "ours",
            "toy.ops:Layer.forward": lambda self, x: self,
        }
    )
    return importlib.import_module("toy.ops")


@pytest.mark.parametrize("imported", [False, True])
def test_with_the_extension(toy, imported):
    (toy / "compiled.py").write_text(COMPILED)
    if imported:
        importlib.import_module("toy.user")
    ops = register()
    assert importlib.import_module("toy.user").renamed is ops.first
    assert (ops.first(X), ops.first(x=[1]), ops.first.__doc__) == ("ours", "ours", "Its own words.")
    assert {ops.second(X), ops.first(X, decline=True), ops.first(X.to("meta")), ops.first(x=X.to("meta"))} == {"theirs"}
    layer = ops.Layer()
    assert layer.forward(X) is layer


@pytest.mark.parametrize("reason", ["No module named", "undefined symbol"])
def test_without_the_extension(toy, reason):
    if reason == "undefined symbol":
        (toy / "compiled.py").write_text(f"raise ImportError({reason!r})")
    with pytest.raises(ImportError):
        importlib.import_module("toy.user")
    ops = register()
    assert importlib.import_module("toy.user").renamed(X) == "ours"
    with pytest.raises(NotImplementedError, match=rf"toy\.compiled\.second was called.*{reason}"):
        ops.second(X)
    assert not hasattr(ops.compiled, "__file__")


def test_a_second_call_changes_nothing(toy):
    ops = register()
    before = ops.first, ops.Layer.forward, sys.modules["toy.compiled"]
    register()
    assert (ops.first, ops.Layer.forward, sys.modules["toy.compiled"]) == before


def test_a_lazy_module_stays_unloaded(toy):
    spec = importlib.util.find_spec("toy.lazy")
    sys.modules[spec.name] = lazy = importlib.util.module_from_spec(spec)
    importlib.util.LazyLoader(spec.loader).exec_module(lazy)
    register()
    with pytest.raises(SystemExit):
        vars(lazy)


def test_a_package_that_is_not_installed_is_named():
    with pytest.raises(ModuleNotFoundError, match="No module named 'toy'"):
        register()
    assert "toy.compiled" not in sys.modules

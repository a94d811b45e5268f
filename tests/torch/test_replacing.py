"""What the `register_` functions share, on a small package of our own. tests/ports has the real ones."""

import importlib
import importlib.util
import sys

import pytest
from torch._dynamo.testing import CompileCounter

import torch
from geomops._jobs import tally
from geomops.torch import report
from geomops.torch._compat import _versions
from geomops.torch._compat._replacing import Declined, do_without, replace, with_fallback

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
    files = {
        "__init__": "__version__ = '1.10.0'",
        "ops": OPS,
        "user": "from toy.ops import first as renamed",
        "lazy": "raise SystemExit",
    }
    for name, text in files.items():
        (folder / f"{name}.py").write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(_versions.SUPPORTED, "toy", ("1.9.0", "1.9.5"))
    monkeypatch.setattr(tally, "_tally", tally._Tally())
    yield folder
    for name in [name for name in sys.modules if name.split(".")[0] == "toy"]:
        del sys.modules[name]


def register():
    do_without("toy.compiled")
    replace(
        {
            "toy.ops:first": lambda x, decline=False: Declined("asked to") if decline else "ours",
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


@pytest.mark.parametrize(
    ("file", "text", "fault"),
    [
        ("__init__", "__version__ = '1.8.12+abc'", r"1\.8\.12\+abc is too old"),
        ("ops", None, r"1\.10\.0 has no toy\.ops"),
        ("ops", "first = len", r"1\.10\.0 has no toy\.ops\.Layer\.forward"),
    ],
)
def test_an_unsupported_version_is_refused_whole(toy, file, text, fault):
    path = toy / f"{file}.py"
    path.write_text(text) if text else path.unlink()
    with pytest.raises(ImportError, match=rf"geomops supports toy 1\.9\.0 to 1\.9\.5, but the installed {fault}"):
        register()
    assert not report()


def test_a_missing_dependency_is_not_blamed_on_the_version(toy):
    (toy / "ops.py").write_text("import to")
    with pytest.raises(ModuleNotFoundError, match="No module named 'to'"):
        register()


def test_report(toy):
    assert str(report()) == "no function was replaced"
    (toy / "compiled.py").write_text(COMPILED)
    ops = register()
    for arguments in [X], [X], [X], [X, True], [X, True], [X.to("meta")]:
        ops.first(*arguments)
    left = {"asked to": 2, "not on the CPU or an NPU": 1}
    assert report() == {"toy.ops.first": (3, left), "toy.ops.Layer.forward": (0, {})}
    assert str(report()).splitlines() == [
        "function         served      left  why left",
        "toy.ops.first         3         3  asked to (2); not on the CPU or an NPU (1)",
        "never called: toy.ops.Layer.forward",
    ]


@pytest.mark.parametrize("fullgraph", [False, True])
def test_a_compiled_call_is_traced_and_counted_once(toy, fullgraph):
    either = with_fallback("either", lambda x, decline: Declined("asked to") if decline else x + 1, lambda x, _: x * 5)
    counter = CompileCounter()
    compiled = torch.compile(lambda x: either(either(x, False), True), backend=counter, fullgraph=fullgraph)
    for _ in range(3):
        assert (compiled(X), either(X, False)) == (10, 2)
    assert (counter.frame_count, counter.op_count, report()) == (1, 2, {"either": (4, {"asked to": 1})})


def test_many_functions_that_break_the_graph_are_each_compiled_once(toy):
    def breaking(x):
        torch._dynamo.graph_break()
        return x + 1

    functions = [with_fallback(f"toy.f{number}", breaking, len) for number in range(12)]
    compiled = [torch.compile(function, backend="eager") for function in functions]
    with torch._dynamo.config.patch(fail_on_recompile_limit_hit=True):
        assert [function(X) for function in compiled] == [2] * 12
    with torch._dynamo.config.patch(error_on_recompile=True):
        assert [function(X) for function in compiled] == [2] * 12
    assert all(calls.served for calls in report().values())

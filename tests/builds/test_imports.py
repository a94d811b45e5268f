"""Python's imports go one way, also those inside functions and under TYPE_CHECKING."""

import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name

import pytest

from support.builds import REPO

SOURCE = REPO / "python"
FILES = {
    ".".join(path.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__"): path
    for path in (SOURCE / "geomops").rglob("*.py")
}
# From the bottom. A module belongs to the longest name that it starts with.
LAYERS = [
    "geomops._jobs",
    "geomops._runtime",
    "geomops._core",
    "geomops.torch._",
    "geomops.torch._ops",
    "geomops._ops",
    "geomops.torch._compat",
]


def imports_of(module):
    found = set()
    for node in ast.walk(ast.parse(FILES[module].read_text())):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0 or ".supplied." in module  # which is imported under another name
            source = resolve_name(
                "." * node.level + node.module, ".".join(FILES[module].relative_to(SOURCE).parts[:-1])
            )
            parts = (f"{source}.{alias.name}" for alias in node.names)
            found |= {part if part in FILES else source for part in parts}
    return found & FILES.keys()


IMPORTS = {module: imports_of(module) for module in FILES}


def layer_of(module):
    """What is in no layer, such as the tools, is above them all."""
    names = [name for name in LAYERS if module.startswith(name)]
    return LAYERS.index(max(names, key=len)) if names else len(LAYERS)


def test_no_module_imports_one_that_leads_back_to_it():
    assert len([*TopologicalSorter(IMPORTS).static_order()]) == len(FILES)


def test_no_module_imports_from_a_layer_above_it():
    pairs = [(module, other) for module in FILES for other in IMPORTS[module]]
    assert [pair for pair in pairs if layer_of(pair[0]) < layer_of(pair[1])] == []


@pytest.mark.parametrize("package", ["geomops._core", "geomops._ops"])
def test_no_operator_imports_another(package):
    """What they share has a name that starts with an underscore. The losses are a part of IoU."""
    operators = {module for module in FILES if module.rpartition(".")[0] == package and FILES[module].name[0] != "_"}
    pairs = {(module, other) for module in FILES if module.startswith(package) for other in IMPORTS[module] & operators}
    assert operators and pairs <= {("geomops._core.iou_loss", "geomops._core.iou")}

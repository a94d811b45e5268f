"""Which folders' headers each folder may include."""

import re

import pytest

LAYERS = {
    "op_common": set(),
    "op_sim": set(),
    "acl_shim": {"op_sim"},
    "op_kernel": {"op_common"},
    "op_host": {"op_common", "op_kernel"},
    "op_cpu": {"op_common", "op_host"},
}


def reached(repo, files):
    """The files of ours that these include, directly or not."""
    found, waiting = set(), list(files)
    while waiting:
        for name in set(re.findall(r'#include "((?:op_|acl_shim)[^"]+)"', waiting.pop().read_text())) - found:
            found.add(name)
            waiting += [repo / name] if (repo / name).exists() else []
    return found


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_reaches_only_those_below_it(repo, layer):
    files = [path for path in (repo / layer).rglob("*") if path.suffix in (".h", ".cpp", ".asc")]
    assert files
    assert {name.split("/")[0] for name in reached(repo, files)} <= {layer, *LAYERS[layer]}


@pytest.mark.parametrize("layer", ["op_kernel", "op_host", "op_cpu"])
def test_an_operator_reaches_no_other_and_a_library_none(repo, layer):
    operators = {path.parent.name for path in repo.glob("op_host/*/aclnn.cpp")}
    assert "nms" in operators
    for path in (repo / layer).rglob("*"):
        if path.suffix in (".h", ".cpp", ".asc") and path.name != "dispatch.cpp":  # which lists the CPU's operators
            known = {name.split("/")[1] for name in reached(repo, [path])} & operators
            assert known <= {path.relative_to(repo / layer).parts[0]}, path.relative_to(repo)

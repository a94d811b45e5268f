"""What torch saved under each release opens, and computes what it did. The releases' code comes from git."""

import pickle
import re
import subprocess
from functools import partial

import pytest
from torch.testing import assert_close

import geomops
import geomops.torch
import torch
from released.saved_models import outcome
from support.builds import REPO
from support.common import each, output_of

RELEASES = {"0.1.0": "bcef0d1", "0.2.0": "b336400"}
LOADERS = {
    "scripted.pt": torch.jit.load,
    "traced.pt": torch.jit.load,
    "exported.pt2": lambda path: torch.export.load(path).module(),
    "pickled.pt": partial(torch.load, weights_only=False),
}


@pytest.fixture(scope="module", params=RELEASES)
def saved(request, tmp_path_factory):
    archive = subprocess.run(["git", "archive", RELEASES[request.param], "python"], cwd=REPO, capture_output=True)
    if archive.returncode:
        pytest.skip(f"this checkout lacks the history back to {request.param}")
    folder = tmp_path_factory.mktemp("saved")
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)
    script = (
        f"import runpy, sys; sys.path.append({str(REPO / 'tests')!r});"  # last, since it has a folder named torch
        "runpy.run_module('released.saved_models', run_name='__main__')"
    )
    output_of("-c", script, folder, cwd=folder, PYTHONPATH=str(folder / "python"))
    return folder


@pytest.mark.parametrize("name", LOADERS)
def test_a_saved_model_gives_the_results_and_gradients_that_it_gave(saved, name):
    expected = torch.load(saved / "outcomes.pt")[name.partition(".")[0]]
    assert_close(outcome(LOADERS[name](saved / name)), expected)


def test_the_exported_program_has_every_operator_of_its_release(saved):
    used = re.findall(r"geomops\.(\w+)\.default", str(torch.export.load(saved / "exported.pt2").graph))
    assert set((saved / "operators.txt").read_text().split()) - set(used) <= {"iou_backward", "name"}


@each("module", {"geomops": geomops, "geomops.torch": geomops.torch})
def test_new_pickles_name_nothing_private(module):
    assert b"._" not in pickle.dumps([getattr(module, name) for name in module.__all__])

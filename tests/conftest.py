"""Options and fixtures for every suite. Select with -k, as in `pytest -k "sim and ball"`."""

import gc
import importlib.util
import os
import sys

import numpy as np
import pytest

import geomops
from geomops._runtime import backends
from geomops._runtime.aclnn import UnsupportedError
from support.builds import BUILD_DIR, DATA, REPO
from support.chips import SOC_NAMES, simulate, skip_unless_the_chip_was_reached
from support.float_modes import float_mode

pytest.register_assert_rewrite(
    "ports.porting", *(f"support.{name}" for name in ("common", "device_views", "tensor_samples", "wide_input"))
)


# tests/ is on the path for its helpers. Its folders must not pass for packages that are not installed.
for package in "torch", "torch_npu":
    spec = importlib.util.find_spec(package)
    if spec is not None and spec.origin is None:
        sys.modules[package] = None


def variant(name, backend, *marks, mode=None, family=None, **environment):
    """`mode` is the floating-point mode that the thread is in while the back end works."""
    return pytest.param((backend, mode, family, environment), id=name, marks=marks)


# A back end that did not get built fails its tests. Only `npu`, which needs a card, is left out when missing.
BACKENDS = [variant(name, name) for name in ("numpy", "cpu", "sim")]
if "npu" in geomops.available_backends():
    BACKENDS.append(variant("npu", "npu"))

VARIANTS = [
    variant("cpu_odd_mode", "cpu", pytest.mark.slow, mode="flushing_and_rounding_up"),
    variant("sim_perturbed_40", "sim", pytest.mark.slow, GEOMOPS_SIM_DIV="perturbed", GEOMOPS_SIM_CORES="40"),
    variant("sim_exact_1", "sim", pytest.mark.slow, mode="flushing_and_rounding_up", GEOMOPS_SIM_CORES="1"),
    variant("sim_exact_40", "sim", pytest.mark.exhaustive, mode="rounding_down", GEOMOPS_SIM_CORES="40"),
    variant("sim_perturbed_1", "sim", pytest.mark.exhaustive, GEOMOPS_SIM_DIV="perturbed", GEOMOPS_SIM_CORES="1"),
    variant("sim_perturbed_48", "sim", pytest.mark.exhaustive, GEOMOPS_SIM_DIV="perturbed", GEOMOPS_SIM_CORES="48"),
]
# A test that is limited to `sim` also runs on these.
CHIPS = [variant(f"sim_{family}", "sim", pytest.mark.chips, family=family) for family in SOC_NAMES]


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="add the slow tests, as CI does")
    parser.addoption("--chips", action="store_true", help="repeat the simulator's tests on every other chip")
    parser.addoption("--exhaustive", action="store_true", help="add the slow tests and the sweeps that CI leaves out")


def unwanted_marks(config):
    if config.getoption("--exhaustive"):
        return []
    return [mark for mark in ("exhaustive", "slow", "chips") if not config.getoption(f"--{mark}")]


def pytest_generate_tests(metafunc):
    own = any("backend" in str(mark.args[0]) for mark in metafunc.definition.iter_markers("parametrize"))
    if "backend" in metafunc.fixturenames and not own:
        only = metafunc.definition.get_closest_marker("backends")
        chosen = [case for case in BACKENDS + VARIANTS if only is None or case.id in only.args]
        chosen += CHIPS if only is None or "sim" in only.args else []
        # Collecting the cases of a variant only to deselect them would take seconds.
        unwanted = unwanted_marks(metafunc.config)
        wanted = [case for case in chosen if not any(mark.name in unwanted for mark in case.marks)]
        metafunc.parametrize("backend", wanted or chosen, indirect=True)


def pytest_collection_modifyitems(config, items):
    unwanted = unwanted_marks(config)
    left_out = {item for item in items if any(item.get_closest_marker(mark) for mark in unwanted)}
    config.hook.pytest_deselected(items=list(left_out))
    items[:] = [item for item in items if item not in left_out]
    gc.freeze()  # or else every full collection would look through all the tests


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    try:
        result = yield
    except UnsupportedError as error:
        if item.get_closest_marker("chips"):  # test_chips.py holds refusals to docs/chips.md
            pytest.skip(str(error).partition("GetWorkspaceSize: ")[2])
        raise
    skip_unless_the_chip_was_reached()
    return result


@pytest.fixture
def backend(request, monkeypatch):
    """The name of each back end in turn, also set as GEOMOPS_BACKEND so that plain calls use it."""
    name, mode, family, environment = request.param
    for variable, value in {"GEOMOPS_BACKEND": name, **environment}.items():
        monkeypatch.setenv(variable, value)
    if family:
        simulate(family, monkeypatch)
    if mode:
        place = backends.host_place(name)
        for method in "call", "select", "call_counted":
            monkeypatch.setattr(place, method, float_mode(mode)(getattr(place, method)))
    return name


@pytest.fixture(params=[variant("sim", "sim"), *CHIPS])
def each_simulated_chip(request, monkeypatch):
    if family := request.param[2]:
        simulate(family, monkeypatch)
    monkeypatch.setenv("GEOMOPS_BACKEND", "sim")


@pytest.fixture
def two_simulated_cores(each_simulated_chip, monkeypatch):
    monkeypatch.setenv("GEOMOPS_SIM_CORES", "2")


@pytest.fixture
def four_threads():
    geomops.set_num_threads(4)
    yield
    geomops.set_num_threads(len(os.sched_getaffinity(0)))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def repo():
    return REPO


@pytest.fixture(scope="session")
def build_dir():
    """The CMake build with the native test programs."""
    return BUILD_DIR


@pytest.fixture(scope="session")
def load_data():
    """Loads real data by file name. Much of it is non-commercial, so it is kept outside the repository."""

    def load(name):
        path = (DATA / name).with_suffix(".npz")
        if not path.exists():
            pytest.skip(f"{path} is absent")
        with np.load(path) as archive:
            return dict(archive)

    return load

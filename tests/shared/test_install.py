"""Each way to install, into a clean environment outside the checkout. Those that compile again are left out of CI."""

import os
import subprocess
import sys
import sysconfig
import tarfile
import zipfile

import pytest

import geomops
from support.builds import simulator_manual

pytestmark = pytest.mark.slow


class Environment:
    def __init__(self, folder, python=sys.executable):
        self.folder = folder
        self.variables = {key: value for key, value in os.environ.items() if not key.startswith(("GEOMOPS_", "PYTHON"))}
        self.run(python, "-m", "venv", "a venv")
        self.bin = folder / "a venv" / "bin"

    def run(self, *command):
        result = subprocess.run(command, cwd=self.folder, env=self.variables, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def pip(self, *arguments):
        self.run(self.bin / "python", "-m", "pip", *arguments)

    def geomops(self, *arguments):
        return self.run(self.bin / "geomops", *arguments)

    def assert_it_works(self, *backends):
        assert self.geomops("demo").startswith(f"{backends[0]}: ")
        assert (self.folder / "demo.svg").stat().st_size > 10_000
        report = self.geomops("check")
        assert all(f"\n{backend}: " in report for backend in backends)


@pytest.fixture(scope="module")
def sdist(repo, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sdist")
    script = "import sys, scikit_build_core.build as backend; backend.build_sdist(sys.argv[1])"
    subprocess.run([sys.executable, "-c", script, folder], cwd=repo, check=True)
    return folder / f"geomops-{geomops.__version__}.tar.gz"


def test_the_wheel(build_dir, tmp_path):
    """The one that scripts/install.sh made."""
    platform = sysconfig.get_platform().replace("-", "_")
    wheel = build_dir.resolve() / f"wheel/geomops-{geomops.__version__}-py3-none-{platform}.whl"
    with zipfile.ZipFile(wheel) as archive:
        assert {"geomops/py.typed", "geomops/include/aclnnop/aclnn_iou.h"} <= set(archive.namelist())
    environment = Environment(tmp_path)
    # The other tests run on NumPy 2.
    environment.pip("install", wheel, *(["numpy<2"] if sys.version_info < (3, 13) else []))
    environment.assert_it_works("sim", "cpu")

    blocks = simulator_manual()
    (tmp_path / "double.asc").write_text(blocks["cpp"])
    environment.variables["PATH"] = f"{environment.bin}{os.pathsep}{os.environ['PATH']}"
    # The flags quote the space in the environment's path, which takes an eval.
    script = "".join(f'eval "{line}"\n' for line in blocks["sh"].splitlines())
    assert environment.run("sh", "-ec", script) == "42\n"


def test_the_sdist_has_every_source_and_nothing_built(sdist, repo):
    with tarfile.open(sdist) as archive:
        packed = {name.partition("/")[2] for name in archive.getnames()}
    tracked = subprocess.check_output(["git", "ls-files"], cwd=repo, text=True).splitlines()
    assert packed >= set(tracked)
    assert not [name for name in packed if name.startswith((".venv", "build/", "python/geomops/lib/"))]


def test_without_a_compiler(sdist, tmp_path):
    environment = Environment(tmp_path)
    environment.variables.pop("CXX", None)
    environment.variables["PATH"] = str(environment.bin)
    environment.pip("install", sdist)
    assert environment.geomops("info").count("missing: it was not built, for want of a C++17 compiler") == 2
    environment.assert_it_works("numpy")


@pytest.mark.exhaustive
def test_from_a_git_url(repo, tmp_path):
    environment = Environment(tmp_path)
    environment.pip("install", f"git+{repo.as_uri()}")
    environment.assert_it_works("sim", "cpu")


@pytest.mark.exhaustive
def test_from_the_sdist(sdist, tmp_path):
    """Set GEOMOPS_OLDEST_PYTHON to a Python 3.9 to try the oldest versions of everything."""
    python = os.environ.get("GEOMOPS_OLDEST_PYTHON")
    environment = Environment(tmp_path, python or sys.executable)
    environment.pip("install", sdist, *(["numpy==1.21.*", "ml_dtypes==0.2.*", "wrapt==1.15.*"] if python else []))
    if python:
        assert "Python 3.9" in environment.geomops("info")
    environment.assert_it_works("sim", "cpu")


@pytest.mark.exhaustive
def test_with_the_oldest_torch(repo, tmp_path):
    """We use a few of torch's private names. docs/torch.md lists what its compiler and vmap lack."""
    environment = Environment(tmp_path)
    environment.pip("install", "torch==2.4.*", "numpy<2", "ml_dtypes", "wrapt", "pytest", "shapely")
    (tmp_path / "geomops").symlink_to(geomops.__path__[0])
    suites = (repo / f"tests/torch/test_{name}.py" for name in ("functions", "gradients", "no_constants", "examples"))
    environment.variables["PYTHONPATH"] = str(tmp_path)
    touching = "plain_formula and iou-True"  # up to torch 2.13, the reference has a gradient where boxes only touch
    environment.run(environment.bin / "pytest", *suites, "-k", f"not (compile or vmap or export or {touching})")
